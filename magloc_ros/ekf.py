"""The extended Kalman filter of the PSO-5DHLSTM-IPDR paper: x, y, heading and step length."""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

import numpy as np

from magloc_ros.geometry import wrap
from magloc_ros.samples import Array, Fix, Heading, Start
from magloc_ros.site.character import SCALE_WALK, Gait, Texture

X, Y, YAW, LENGTH = range(4)
# Steps differ and wheels make none, so a move counts in standard steps, and the state's length is
# how long such a step really is.
STANDARD_STEP_M = 0.7
GATE = 13.8  # chi-squared with two degrees of freedom, at 0.999
YAW_WANDER = 0.06**2  # rad² a metre: wheels drift, and a phone shifts in the hand
HEADING_SHARE = 0.12
HEADING_MEMORY = 0.97  # the correlation of its error from one step to the next
ADRIFT_VARIANCE = 0.3**2  # a yaw this much worse than the heading is replaced by it
UNKNOWN_YAW_VARIANCE = math.pi**2 / 3
# A matcher's error lasts for this many of its own sigmas, or at most of the field's fine scales.
OVERLAP_SIGMAS, OVERLAP_SCALES = 2.0, 4.0
_IDENTITY = np.eye(4)


def step(state: Array, move: complex) -> tuple[Array, Array]:
    """The state after a move given in the walker's own frame, and the Jacobian of that."""
    x, y, yaw, length = state.tolist()
    per_length = move / STANDARD_STEP_M * cmath.rect(1.0, yaw)
    moved = per_length * length
    jacobian = _IDENTITY.copy()
    jacobian[X, YAW], jacobian[X, LENGTH] = -moved.imag, per_length.real
    jacobian[Y, YAW], jacobian[Y, LENGTH] = moved.real, per_length.imag
    return np.array([x + moved.real, y + moved.imag, yaw, length]), jacobian


class Ekf(NamedTuple):
    """Immutable, so that going back to an earlier time is keeping an earlier one."""

    state: Array
    covariance: Array
    gait: Gait
    last_match: Fix | None = None
    reckoned: complex = 0j  # the way made since then

    @classmethod
    def at(cls, fix: Fix, gait: Gait) -> Ekf:
        length = STANDARD_STEP_M * gait.scale
        covariance = np.zeros((4, 4))
        covariance[:3, :3] = fix.covariance
        covariance[LENGTH, LENGTH] = (length * gait.scale_prior) ** 2
        return cls(np.array([fix.x, fix.y, fix.yaw, length]), covariance, gait)

    @classmethod
    def starting(cls, start: Start, gait: Gait) -> Ekf:
        position = (start.position_sigma or gait.waypoint_sigma_m) ** 2
        yaw = UNKNOWN_YAW_VARIANCE if start.yaw is None else start.yaw_sigma**2
        covariance = np.diag([position, position, yaw])
        return cls.at(Fix(0.0, start.x, start.y, start.yaw or 0.0, covariance), gait)

    def fix(self, stamp: float) -> Fix:
        x, y, yaw, _ = self.state.tolist()
        covariance = self.covariance[:3, :3].copy()
        if self.last_match:  # however many agree, the survey lies no truer than its waypoints
            covariance[:2, :2] += self.gait.waypoint_sigma_m**2 * _IDENTITY[:2, :2]
        return Fix(stamp, x, y, wrap(yaw), covariance)

    def turned(self, turn: float, variance: float) -> Ekf:
        state, covariance = self.state.copy(), self.covariance.copy()
        state[YAW] += turn
        covariance[YAW, YAW] += variance
        return Ekf(state, covariance, *self[2:])

    def moved(self, move: complex, along_variance: float, across_variance: float) -> Ekf:
        state, jacobian = step(self.state, move)
        cos, sin = math.cos(state[YAW]), math.sin(state[YAW])
        along = along_variance * self.gait.along_factor**2
        across = across_variance * self.gait.across_factor**2
        covariance = jacobian.dot(self.covariance).dot(jacobian.T)
        covariance[X, X] += along * cos * cos + across * sin * sin
        covariance[Y, Y] += along * sin * sin + across * cos * cos
        covariance[X, Y] = covariance[Y, X] = covariance[X, Y] + (along - across) * cos * sin
        covariance[LENGTH, LENGTH] += SCALE_WALK * STANDARD_STEP_M**2 * abs(move)
        covariance[YAW, YAW] += YAW_WANDER * abs(move)
        reckoned = self.reckoned + complex(state[X] - self.state[X], state[Y] - self.state[Y])
        return Ekf(state, covariance, self.gait, self.last_match, reckoned)

    def heeding(self, heading: Heading, yaw_from_heading: float) -> Ekf:
        """After the heading stage's output, once a step.

        That is itself a filter's estimate, whose error lasts for many steps, so it is mixed in
        without the claim that averaging makes it any better.
        """
        own = self.covariance[YAW, YAW]
        share = 1.0 if own > heading.variance * 2 + ADRIFT_VARIANCE else HEADING_SHARE
        state, covariance = self.state.copy(), self.covariance.copy()
        state[YAW] += share * wrap(heading.yaw + yaw_from_heading - float(state[YAW]))
        keep = 0.0 if share == 1 else HEADING_MEMORY
        covariance[YAW] *= keep
        covariance[:, YAW] *= keep
        covariance[YAW, YAW] += (1 - keep**2) * heading.variance
        return self._replace(state=state, covariance=covariance)

    def surprise(self, fix: Fix) -> float:
        """The squared Mahalanobis distance to a fix's position."""
        miss = (fix.x, fix.y) - self.state[:2]
        return float(miss @ np.linalg.solve(self.covariance[:2, :2] + fix.covariance[:2, :2], miss))

    def measured(self, fix: Fix) -> Ekf:
        """After a measurement of the position; unchanged by one that fails the gate."""
        if self.surprise(fix) > GATE:
            return self
        return self._corrected(slice(2), (fix.x, fix.y) - self.state[:2], fix.covariance[:2, :2])

    def matched(self, fix: Fix, texture: Texture) -> Ekf:
        """After a matcher's fix, which measures the whole state (Eq. 25 and 31).

        Its window overlaps the last one's, so it counts by the way made since. The length, and
        the heading unless the fix has one, come from the line between the two fixes.
        """
        last, reckoned = self.last_match, self.reckoned
        ekf = self._replace(last_match=fix, reckoned=0j)
        if self.covariance[YAW, YAW] > 1 > fix.covariance[YAW, YAW]:
            return ekf.heeding(Heading(fix.stamp, fix.yaw, fix.covariance[YAW, YAW]), 0.0)
        if abs(reckoned) < 1e-6 or self.surprise(fix) > GATE:
            return ekf
        sigma_m = np.linalg.det(fix.covariance[:2, :2]) ** 0.25
        lasts_m = min(OVERLAP_SIGMAS * sigma_m, OVERLAP_SCALES * texture.fine_m)
        # A series whose neighbours correlate by r is worth (1 - r) / (1 + r) independent values.
        worth = math.tanh(abs(reckoned) / (2 * lasts_m))
        miss, noise = np.zeros(4), np.zeros((4, 4))
        miss[:2], noise[:2, :2] = (fix.x, fix.y) - self.state[:2], fix.covariance[:2, :2]
        if last is None:
            return ekf._corrected(slice(2), miss[:2], noise[:2, :2] / worth)
        ratio = complex(fix.x - last.x, fix.y - last.y) / reckoned
        variance = np.trace((fix.covariance + last.covariance)[:2, :2]) / 2 / abs(reckoned) ** 2
        variance = max(variance, abs(ratio - 1) ** 2)  # a leap to another place is not a step
        length = self.state[LENGTH]
        miss[2:] = ratio.imag, (ratio.real - 1) * length
        noise[2:, 2:] = np.diag([variance, variance * length**2])
        if fix.covariance[YAW, YAW] < 1:
            miss[YAW], noise[YAW, YAW] = wrap(fix.yaw - self.state[YAW]), fix.covariance[YAW, YAW]
        return ekf._corrected(slice(4), miss, noise / worth)

    def _corrected(self, seen: slice, miss: Array, noise: Array) -> Ekf:
        cross = self.covariance[:, seen]
        gain = cross @ np.linalg.inv(cross[seen] + noise)
        keep = _IDENTITY.copy()
        keep[:, seen] -= gain
        covariance = keep @ self.covariance @ keep.T + gain @ noise @ gain.T  # Joseph's form
        return self._replace(state=self.state + gain @ miss, covariance=covariance)
