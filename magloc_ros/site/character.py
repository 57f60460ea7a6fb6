"""What a survey shows about the building and about how it was walked."""

from __future__ import annotations

import math
from dataclasses import dataclass

BIAS_WALK = 1.5e-4**2  # (rad/s)² a second
SCALE_WALK = 0.008**2  # a metre


@dataclass(frozen=True)
class Gait:
    """How the odometry compares with the waypoints."""

    scale: float  # true over reported distance
    scale_sigma: float  # between walks, as a share
    waypoint_sigma_m: float
    along_factor: float  # on the odometry's own sigmas
    across_factor: float

    @property
    def scale_prior(self) -> float:
        """The sigma of a newcomer's scale, as a share; one surveyor shows too little spread."""
        return math.hypot(self.scale_sigma, 0.06)


@dataclass(frozen=True)
class Texture:
    """The field's statistics. Pairs are horizontal (an axis) and vertical sigmas, in µT."""

    fine_m: float
    fine_ut: tuple[float, float]
    broad_m: float
    broad_ut: tuple[float, float]
    pass_m: float  # what differs from one pass to the next, and lasts about this far
    pass_ut: tuple[float, float]
    noise_ut: tuple[float, float]
    lever_m: float  # how far ahead of the waypoints' reference the magnetometer is carried
