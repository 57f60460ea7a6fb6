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
    if isinstance(angle, np.ndarray):  # NumPy's remainder is slow
        return angle - math.tau * np.floor(angle / math.tau + 0.5)  # type: ignore[no-any-return]
    return (angle + math.pi) % math.tau - math.pi  # type: ignore[return-value]
