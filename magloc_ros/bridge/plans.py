"""A picture of each floor, and where it lies in the site's frame."""

from __future__ import annotations

import hashlib
import io
import json
import re
import warnings
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import yaml
from PIL import Image, ImageOps

from magloc_ros.bridge.inputs import JSON_FAULTS, number
from magloc_ros.bridge.limits import MAX_FLOORS, MAX_PICTURE_PIXELS
from magloc_ros.errors import MaglocError
from magloc_ros.output import replacing_file

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "PPM")
_LONGEST_SIDE = 4096  # phones' browsers draw nothing larger reliably
_WIDTHS_M = (1.0, 5000.0)
_LEAST_APART = 0.02  # of the picture's width


@dataclass(frozen=True)
class Plan:
    picture: str  # a file's name, made from its content
    width_m: float | None = None  # None until the scale is known
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)  # x, y and yaw of the lower left corner


class Plans:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.floors: dict[str, Plan] = {}
        if (index := folder / "plans.json").exists():
            try:
                saved = json.loads(index.read_bytes())
                self.floors = {floor: _stored(**plan) for floor, plan in saved.items()}
            except (OSError, *JSON_FAULTS, MaglocError) as error:
                raise MaglocError(f"{index}: is damaged ({error}); restore or delete it") from error

    def put(self, floor: str, plan: Plan, png: bytes | None = None) -> None:
        floors = self.floors | {floor: plan}
        if len(floors) > MAX_FLOORS:
            raise MaglocError(f"there can be at most {MAX_FLOORS} floors")
        if png:
            with replacing_file(self.folder / plan.picture) as draft:
                draft.write_bytes(png)
        with replacing_file(self.folder / "plans.json") as draft:
            saved = {name: asdict(each) for name, each in floors.items()}
            draft.write_text(json.dumps(saved, indent=2) + "\n", "utf-8")
        replaced, self.floors = self.floors.get(floor), floors
        if replaced and replaced.picture not in self.pictures():
            (self.folder / replaced.picture).unlink(missing_ok=True)

    def scale(self, floor: str, apart: float, metres: float) -> None:
        """Two points are `metres` apart, and in the picture `apart` times its width."""
        if floor not in self.floors:
            raise MaglocError("load a picture of this floor first")
        if apart < _LEAST_APART:
            raise MaglocError("the two points are too close together; choose ones far apart")
        self.put(floor, replace(self.floors[floor], width_m=_checked_width(metres / apart)))

    def pictures(self) -> set[str]:
        return {plan.picture for plan in self.floors.values()}


def read_plan(picture: bytes, map_yaml: str | None) -> tuple[Plan, bytes]:
    """The plan, and its picture as a PNG that holds nothing else, such as where it was taken."""
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            opened = Image.open(io.BytesIO(picture), formats=_FORMATS)
        if opened.width * opened.height > MAX_PICTURE_PIXELS:
            raise Image.DecompressionBombError
        image = ImageOps.exif_transpose(opened).convert("RGBA")
    except Image.DecompressionBombError:
        limit = MAX_PICTURE_PIXELS / 1e6
        raise MaglocError(f"the picture is over the limit of {limit:g} megapixels") from None
    except Exception as error:  # of six decoders and of EXIF, with no common base
        raise MaglocError(
            "that is not a PNG, JPEG, WebP, GIF, BMP or PGM picture; of a PDF, take a screenshot"
        ) from error
    width_px = image.width
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    paper, png = Image.new("RGB", image.size, "white"), io.BytesIO()
    paper.paste(image, mask=image)
    paper.save(png, "PNG", compress_level=3)
    plan = Plan(f"{hashlib.sha256(png.getvalue()).hexdigest()[:16]}.png")
    return plan if map_yaml is None else _placed(plan, width_px, map_yaml), png.getvalue()


def _placed(plan: Plan, width_px: int, map_yaml: str) -> Plan:
    """As map_server reads it. Its `image` names a file on another machine, and is not opened."""
    try:
        settings = yaml.load(map_yaml, yaml.BaseLoader)  # it makes nothing but text and lists
        resolution = float(settings["resolution"])
        x, y, yaw = (number(float(value), "origin") for value in settings["origin"])
    except (yaml.YAMLError, *JSON_FAULTS):
        raise MaglocError("a ROS map's YAML needs a resolution and an origin [x, y, yaw]") from None
    return replace(plan, width_m=_checked_width(resolution * width_px), origin=(x, y, yaw))


def _stored(picture: str, width_m: float | None, origin: list[float]) -> Plan:
    if not re.fullmatch(r"\w[\w .-]*", picture):
        raise ValueError(f"{picture!r} is not a file's name")
    x, y, yaw = (number(value, "origin") for value in origin)
    return Plan(picture, None if width_m is None else _checked_width(width_m), (x, y, yaw))


def _checked_width(width_m: float) -> float:
    if not _WIDTHS_M[0] <= width_m <= _WIDTHS_M[1]:
        raise MaglocError(f"that makes the plan {width_m:.3g} m wide; distances are in metres")
    return width_m
