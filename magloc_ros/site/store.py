"""A site on disk: a manifest, the survey's raw samples, and what was derived from them."""

from __future__ import annotations

import json
import logging
import math
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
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
from magloc_ros.site.site import Site

FORMAT = 1
MAPPER = 1  # raise it when what is derived changes its meaning; old sites are then rebuilt
MANIFEST = "manifest.json"
PICTURE = "map.png"
_OURS = {MANIFEST, PICTURE, "survey", "field"}


def check_replaceable(path: Path) -> None:
    """Refuse a folder that is neither empty nor a site."""
    if path.is_dir() and any(path.iterdir()) and not (path / "survey" / "0.npz").is_file():
        raise MaglocError(f"{path}: holds other files and is not a site; name another folder")


def save_site(site: Site, path: Path) -> None:
    """Replace the site at `path` in one step. Files that the user put beside the manifest stay."""
    from magloc_ros.evaluation.picture import draw_site  # Matplotlib takes half a second to load

    check_replaceable(path)
    with replacing_folder(path) as draft:
        if path.is_dir():
            shutil.copytree(
                path,
                draft,
                True,
                lambda at, _: _OURS if Path(at) == path else (),
                dirs_exist_ok=True,
            )
        (draft / "survey").mkdir()
        (draft / "field").mkdir()
        survey = site.read_survey()
        for number, recording in enumerate(survey):
            marks = recording.waypoints
            np.savez_compressed(
                draft / "survey" / f"{number}.npz",
                mag=recording.mag, imu=recording.imu, odom=recording.odom,
                waypoints=marks.rows, floors=np.array(marks.floors), geographic=marks.geographic,
            )  # fmt: skip
        field = site.field
        np.savez(draft / "field" / "map.npz", index=field.index, tiles=field.tiles)
        manifest = {
            "format": FORMAT,
            "motion": "robot" if site.wheeled else "walker",
            "floors": site.floors,
            "origin_lon_lat": site.origin,
            "north": site.north,
            "survey": [Path(recording.name).name for recording in survey],
            "models": _models(),
            "gait": asdict(site.gait),
            "field": {
                "texture": asdict(site.texture),
                "offset_sigma_ut": site.offset_sigma_ut,
                "cell_m": field.cell_m,
                "corner": (field.corner.real, field.corner.imag),
            },
        }
        (draft / MANIFEST).write_text(
            json.dumps(manifest, indent=2, ensure_ascii=False) + "\n", "utf-8"
        )
        draw_site(site, draft / PICTURE)


def load_site(path: Path) -> Site:
    with _reading(path) as manifest:
        if manifest["models"] != _models():
            # The step scale and the placed walks hold only for the network that made them.
            from magloc_ros.site.build import build_site

            logging.getLogger(__name__).warning(
                "%s was built with other models, so it is rebuilt in memory; "
                "`magloc map -o %s` does that once and for all", path, path,
            )  # fmt: skip
            return build_site(load_survey(path), load_origin(path))
        field = manifest["field"]
        with np.load(path / "field" / "map.npz") as grid:
            corner = complex(*map(_number, field["corner"]))
            field_map = FieldMap(_number(field["cell_m"]), corner, grid["index"], grid["tiles"])
        if len(field_map.index) != len(manifest["floors"]):
            raise ValueError("the map and the manifest differ in their floors")
        return Site(
            floors=tuple(map(str, manifest["floors"])),
            wheeled={"walker": False, "robot": True}[manifest["motion"]],
            origin=load_origin(path),
            north=_number(manifest["north"]),
            gait=Gait(**_numbers(manifest["gait"])),
            texture=Texture(**_numbers(field["texture"])),
            offset_sigma_ut=_number(field["offset_sigma_ut"]),
            field=field_map,
            read_survey=lambda: load_survey(path),
        )


def load_survey(path: Path) -> list[Recording]:
    """The recordings that a site was built from; they open even if the rest is damaged."""
    survey = []
    with _reading(path) as manifest:
        for number, name in enumerate(manifest["survey"]):
            with np.load(path / "survey" / f"{number}.npz") as saved:
                floors, geographic = tuple(saved["floors"].tolist()), bool(saved["geographic"])
                marks = Waypoints(saved["waypoints"], floors, geographic)
                survey.append(Recording(name, saved["mag"], saved["imu"], saved["odom"], marks))
    return survey


def load_origin(path: Path) -> tuple[float, float] | None:
    with _reading(path) as manifest:
        origin = manifest["origin_lon_lat"]
        return (_number(origin[0]), _number(origin[1])) if origin else None


@contextmanager
def _reading(path: Path) -> Iterator[dict[str, Any]]:
    if not (path / MANIFEST).is_file():
        cause = f"is not a site: it has no {MANIFEST}" if path.exists() else "no such site"
        raise MaglocError(f"{path}: {cause}; make one with `magloc map`")
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
        if manifest["format"] != FORMAT:
            raise MaglocError(
                f"{path}: has site format version {manifest['format']!r}, and this release "
                f"reads version {FORMAT}; upgrade magloc_ros"
            )
        yield manifest
    except (
        OSError,
        EOFError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        NotImplementedError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise MaglocError(
            f"{path}: the site is damaged ({cause}); restore it, or run `magloc map` again"
        ) from error


def _models() -> dict[str, Any]:
    return {"mapper": MAPPER, "steps": fingerprint("steps")}


def _number(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError(f"the manifest holds {value}")
    return float(value)


def _numbers(values: dict[str, Any]) -> dict[str, Any]:
    return {
        name: tuple(map(_number, value)) if isinstance(value, list) else _number(value)
        for name, value in values.items()
    }
