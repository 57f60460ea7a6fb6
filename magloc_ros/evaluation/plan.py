"""A floor plan to draw under the tracks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageOps

from magloc_ros.errors import MaglocError

LONGEST_SIDE = 2000  # pixels


class Plan(NamedTuple):
    image: Image.Image
    extent: tuple[float, float, float, float]  # left, right, bottom and top, in the site's metres
    floor: int


def read_plan(path: Path, edges: Sequence[str], floor: int) -> Plan:
    """`edges` are the image's left, bottom, right and top."""
    try:
        left, bottom, right, top = map(float, edges)
    except ValueError:
        left = bottom = right = top = math.nan
    if not (0 < right - left < math.inf and 0 < top - bottom < math.inf):
        raise MaglocError(
            f"{path}: its edges must be LEFT BOTTOM RIGHT TOP in metres, not {' '.join(edges)}"
        )
    try:
        with Image.open(path, formats=("PNG", "JPEG", "WEBP", "TIFF", "BMP", "PPM")) as opened:
            image = (ImageOps.exif_transpose(opened) or opened).convert("RGBA")
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise MaglocError(f"{path}: cannot be read as a floor plan: {error}") from error
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return Plan(image, (left, right, bottom, top), floor)
