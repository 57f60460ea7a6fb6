"""Keeps samples that would poison a filter away from the stages."""

from __future__ import annotations

import math
from enum import Enum, auto
from typing import Any

from magloc_ros.samples import Fix, Heading, Imu, Mag, Odometry, Start

RESTART_S = 2.0  # further back than this, time has begun again, as when a bag loops
AGREEING = 3  # samples that it takes to believe that
LARGEST = 1e4  # no acceleration, rate or field is near this, in its unit


class Verdict(Enum):
    USE = auto()
    DROP = auto()
    RESTART = auto()


class Screen:
    """Drops what is not finite, late or repeated, and notices when time begins again."""

    def __init__(self) -> None:
        self._latest: dict[type, float] = {}
        self._earlier: dict[type, list[float]] = {}

    def judge(self, sample: Any) -> Verdict:
        kind = type(sample)
        if not _sound(sample):
            return Verdict.DROP
        if kind not in (Imu, Mag, Odometry, Heading):
            return Verdict.USE
        behind = self._latest.get(kind, -math.inf) - sample.stamp
        if behind < 0:
            self._latest[kind] = sample.stamp
            self._earlier.pop(kind, None)
            return Verdict.USE
        if behind > RESTART_S:
            earlier = self._earlier.setdefault(kind, [])
            earlier[:] = [*(stamp for stamp in earlier if stamp < sample.stamp), sample.stamp]
            if len(earlier) >= AGREEING:
                self._latest, self._earlier = {kind: sample.stamp}, {}
                return Verdict.RESTART
        return Verdict.DROP


def _sound(sample: Any) -> bool:
    kind = type(sample)
    if kind is Imu:
        sized = 0 < math.hypot(*sample.acceleration, *sample.rate) < LARGEST
        return sized and math.isfinite(sample.stamp)
    if kind is Mag:
        return 0 < math.hypot(*sample.field_ut) < LARGEST and math.isfinite(sample.stamp)
    if kind is Fix:
        return math.isfinite(sum(sample[:4]) + sample.covariance.sum())
    if kind in (Odometry, Heading, Start):
        return math.isfinite(sum(filter(None, sample)))
    return True
