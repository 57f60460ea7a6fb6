"""A site on disk: a manifest, the survey's raw samples, and what was derived from them."""

from __future__ import annotations

import hashlib
import json
import logging
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from magloc_ros.errors import MaglocError
from magloc_ros.network import fingerprint
from magloc_ros.output import replacing_folder
from magloc_ros.recordings.recording import Recording, Waypoints
from magloc_ros.site.character import Gait, Texture
from magloc_ros.site.field_map import FieldMap
from magloc_ros.site.manifest import MANIFEST, number, opened, size, sizes, write_manifest
from magloc_ros.site.site import Site
from magloc_ros.site.trained import StoredTrained, Trained, write_trained

MAPPER = 1  # raise it when what is derived changes its meaning; old sites are then rebuilt
PICTURE, QUALITY = "map.png", "survey.png"
_OURS = {MANIFEST, PICTURE, QUALITY, "survey", "field"}


def check_replaceable(path: Path) -> None:
    """Refuse a folder that is neither empty nor a site."""
    if path.is_dir() and any(path.iterdir()) and not (path / "survey" / "0.npz").is_file():
        raise MaglocError(f"{path}: holds other files and is not a site; name another folder")


def save_site(site: Site, path: Path, pictures: Mapping[str, bytes] | None = None) -> None:
    """Replace the site at `path` in one step. Files that the user put beside the manifest stay."""
    check_replaceable(path)
    with replacing_folder(path) as draft:
        if path.is_dir():
            ours = _OURS | set(load_trained(path)[0])
            shutil.copytree(
                path,
                draft,
                True,
                lambda at, _: ours if Path(at) == path else (),
                dirs_exist_ok=True,
            )
        (draft / "survey").mkdir()
        (draft / "field").mkdir()
        survey = site.read_survey()
        for index, recording in enumerate(survey):
            marks = recording.waypoints
            np.savez_compressed(
                draft / "survey" / f"{index}.npz",
                mag=recording.mag, imu=recording.imu, odom=recording.odom,
                waypoints=marks.rows, floors=np.array(marks.floors), geographic=marks.geographic,
                lever_m=recording.lever_m,
            )  # fmt: skip
        field = site.field
        arrays: Any = {name: v for name, v in vars(field).items() if isinstance(v, np.ndarray)}
        np.savez(draft / "field" / "map.npz", **arrays)
        manifest = {
            "motion": "robot" if site.wheeled else "walker",
            "floors": site.floors,
            "origin_lon_lat": site.origin,
            "north": site.north,
            "survey": [Path(recording.name).name for recording in survey],
            "models": _models(),
            "basis": basis_of(survey, site.origin),
            "trained": write_trained(site.trained, draft),
            "gait": asdict(site.gait),
            "field": {
                "texture": asdict(site.texture),
                "offset_sigma_ut": site.offset_sigma_ut,
                "cell_m": field.cell_m,
                "corner": (field.corner.real, field.corner.imag),
            },
        }
        write_manifest(manifest, draft)
        for name, png in (pictures or {}).items():
            (draft / name).write_bytes(png)


def load_site(path: Path) -> Site:
    if site := _as_stored(path):
        return site
    from magloc_ros.site.build import build_site

    logging.getLogger(__name__).warning(
        "%s was built with other models, so it is rebuilt in memory, without what was "
        "trained on it; `magloc map -o %s` rebuilds all of it for good", path, path,
    )  # fmt: skip
    return build_site(load_survey(path), load_origin(path))


def _as_stored(path: Path) -> Site | None:
    with opened(path) as manifest:
        if manifest["models"] != _models():
            # The step scale and the placed walks hold only for the network that made them.
            return None
        field = manifest["field"]
        with np.load(path / "field" / "map.npz") as grid:
            x, y = map(number, field["corner"])
            field_map = FieldMap(size("cell_m", field["cell_m"]), complex(x, y), **grid)
        if len(field_map.index) != len(manifest["floors"]):
            raise ValueError("the map and the manifest differ in their floors")
        return Site(
            floors=tuple(map(str, manifest["floors"])),
            wheeled={"walker": False, "robot": True}[manifest["motion"]],
            origin=load_origin(path),
            north=number(manifest["north"]),
            gait=Gait(**sizes(manifest["gait"])),
            texture=Texture(**sizes(field["texture"])),
            offset_sigma_ut=size("offset_sigma_ut", field["offset_sigma_ut"]),
            field=field_map,
            read_survey=lambda: load_survey(path),
            trained=StoredTrained(path, manifest["trained"]),
        )


def load_trained(path: Path) -> tuple[Trained, str]:
    """What a site has had trained, and on which basis; nothing if there is no readable site."""
    try:
        with opened(path) as manifest:
            return StoredTrained(path, manifest["trained"]), manifest["basis"]
    except MaglocError:
        return {}, ""


def basis_of(survey: Sequence[Recording], origin: tuple[float, float] | None) -> str:
    """A hash of all that training depends on."""
    digest = hashlib.sha256(json.dumps([_models(), origin]).encode())
    for each in survey:
        digest.update(json.dumps(each.waypoints.floors).encode())
        for table in (each.mag, each.imu, each.odom, each.waypoints.rows, complex(each.lever_m)):
            digest.update(np.asarray(table).tobytes())
    return digest.hexdigest()


def load_survey(path: Path) -> list[Recording]:
    """The recordings that a site was built from; they open even if the rest is damaged."""
    survey = []
    with opened(path) as manifest:
        for index, name in enumerate(manifest["survey"]):
            with np.load(path / "survey" / f"{index}.npz") as saved:
                floors, geographic = tuple(saved["floors"].tolist()), bool(saved["geographic"])
                marks = Waypoints(saved["waypoints"], floors, geographic)
                mag, imu, odom = saved["mag"], saved["imu"], saved["odom"]
                lever_m = complex(saved["lever_m"])
                survey.append(Recording(str(name), mag, imu, odom, marks, lever_m, corrected=True))
    return survey


def load_origin(path: Path) -> tuple[float, float] | None:
    with opened(path) as manifest:
        origin = manifest["origin_lon_lat"]
        return (number(origin[0]), number(origin[1])) if origin else None


def _models() -> dict[str, Any]:
    return {"mapper": MAPPER, "steps": fingerprint("steps")}
