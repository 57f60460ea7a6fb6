"""What a survey shows about the building and about how it was walked."""

from __future__ import annotations

import math
from dataclasses import dataclass

ROUGH_WAYPOINT_M = 0.38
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
    def sharpness(self) -> float:
        """From 0 to 1: whether the waypoints are true enough to map the field's detail."""
        return 1 / (1 + (self.waypoint_sigma_m / ROUGH_WAYPOINT_M) ** 2)

    def placed_variance(self, wheeled: bool) -> float:
        """A map lies no truer than its waypoints, and a walker's place is as wide as a body."""
        return self.waypoint_sigma_m**2 + (0.017 if wheeled else 0.17) ** 2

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
    # Near steel, a pass meets ripples that the next one, a little to the side, does not.
    ripple_m: float
    ripple: tuple[float, float]  # µT for each µT/m by which the field is changing there
    usual_change_ut_m: float
    noise_ut: tuple[float, float]
    lever_m: float  # how far ahead of the waypoints' reference the magnetometer is carried

    def fresh(self, walked_m: float) -> tuple[float, float, float]:
        """The share of a pass's own, the fine and the broad variance that is new after a move."""
        fine, broad = ((1 + (walked_m / scale) ** 2) ** -5 for scale in (self.fine_m, self.broad_m))
        return 1 - math.exp(-2 * walked_m / self.pass_m), 1 - fine, 1 - broad

    def white_variance(self, walked_m: float, change_ut_m: float) -> tuple[float, float]:
        """Noise and ripples as an independent error that has the same effect on an average."""
        alike = max(1.0, 4 * self.ripple_m / walked_m)
        level, up = (
            n**2 + alike * (r * change_ut_m) ** 2
            for n, r in zip(self.noise_ut, self.ripple, strict=True)
        )
        return level, up

    def evidence(self, walked_m: float) -> float:
        """The nats by which a perfect map predicts the field after a move better than none does."""
        own, fine, broad = self.fresh(walked_m)
        total = 0.0
        for axis in (0, 0, 1):
            mapped = (
                own * self.pass_ut[axis] ** 2
                + self.white_variance(walked_m + 1e-3, self.usual_change_ut_m)[axis]
            )
            unknown = fine * self.fine_ut[axis] ** 2 + broad * self.broad_ut[axis] ** 2
            total += math.log1p(unknown / mapped) / 2
        return total
