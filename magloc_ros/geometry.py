"""Plane geometry. Points are complex numbers wherever that makes a rotation a product."""

from __future__ import annotations

import math
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.complex128]
Angle = TypeVar("Angle", bound=float | NDArray[Any])


def wrap(angle: Angle) -> Angle:
    """The same direction, from -pi to pi."""
    return (angle + math.pi) % math.tau - math.pi  # type: ignore[return-value]
