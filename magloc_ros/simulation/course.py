"""A route as it is really travelled: a rest at each end, and no sharp corners."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from magloc_ros.recordings.recording import Waypoints
from magloc_ros.samples import Array

TICK_S = 0.005
_REST_S = 2.0
_TURN_S = 1.6


@dataclass(frozen=True)
class Course:
    t: Array  # a sample every TICK_S, from zero
    xy: Array
    yaw: Array  # unwrapped
    corner_times: Array  # when each point of the route is passed

    @classmethod
    def along(cls, route: ArrayLike, speed_mps: float) -> Course:
        """Follow straight legs between the rows (x, y) of `route`."""
        corners = np.asarray(route, float)
        legs = np.diff(corners, axis=0)
        distances = np.r_[0, np.cumsum(np.hypot(*legs.T))]
        lead_s = _REST_S + _TURN_S / 2
        times = lead_s + distances / speed_mps
        t = np.arange(0, times[-1] + lead_s, TICK_S, dtype=float)
        bearings = np.unwrap(np.arctan2(legs[:, 1], legs[:, 0]))
        xy = np.column_stack([_smoothed(np.interp(t, times, axis)) for axis in corners.T])
        return cls(t, xy, _smoothed(bearings[np.searchsorted(times[1:-1], t)]), times)

    @classmethod
    def shunting(cls, route: ArrayLike, speed_mps: float, turn_rate: float = 0.8) -> Course:
        """Stop at each corner and turn on the spot. Every second leg is driven backwards."""
        corners = np.asarray(route, float)
        legs = np.diff(corners, axis=0)
        yaws = np.unwrap(np.arctan2(legs[:, 1], legs[:, 0]) + np.pi * (np.arange(len(legs)) % 2))
        turning_s = np.r_[_REST_S, abs(np.diff(yaws)) / turn_rate] + _TURN_S
        times = np.cumsum(np.column_stack([turning_s, np.hypot(*legs.T) / speed_mps]))
        t = np.arange(0, times[-1] + _REST_S + _TURN_S, TICK_S, dtype=float)
        places = corners.repeat(2, axis=0)[1:-1]
        xy = np.column_stack([_smoothed(np.interp(t, times, axis)) for axis in places.T])
        return cls(
            t, xy, _smoothed(np.interp(t, times, yaws.repeat(2))), np.r_[times[0], times[1::2]]
        )

    def at(self, stamps: Array, columns: Array) -> Array:
        """Columns that have a row a tick, interpolated to `stamps`."""
        return np.column_stack([np.interp(stamps, self.t, column) for column in columns.T])

    def poses(self, stamps: Array) -> Array:
        """Rows of t, x, y and yaw."""
        x, y, yaw = self.at(stamps, np.column_stack([self.xy, self.yaw])).T
        return np.column_stack([stamps, x, y, np.angle(np.exp(1j * yaw))])

    def truth(self) -> Array:
        """Rows of t, x, y and yaw at 50 Hz."""
        return self.poses(self.t[::4])

    def stamps(self, rate_hz: float, rng: np.random.Generator) -> Array:
        """When a sensor with a phase and a jitter of its own takes its samples."""
        ticks = np.arange(int(self.t[-1] * rate_hz) - 1) + rng.uniform(0.05, 1)
        return (ticks + rng.uniform(-0.02, 0.02, len(ticks))) / rate_hz


def waypoints(rows: Array) -> Waypoints:
    return Waypoints(rows, ("",) * len(rows))


def _smoothed(values: Array) -> Array:
    half = round(_TURN_S / TICK_S / 2)
    window = np.hanning(2 * half + 1)
    return np.convolve(np.pad(values, half, "edge"), window / window.sum(), "valid")
