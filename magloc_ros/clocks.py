"""Brings the magnetometer's stamps onto the clock of the IMU or the odometry."""

from __future__ import annotations

import math
from statistics import median

WINDOW_S = 2.0
STEADY_S = 0.25  # a queue that is being worked off lags too, but not by a steady time
APART_S = 0.5  # less than this may well be a delay on the way, with stamps that are right
DRIFT_S = 0.15


class ClockOffset:
    """Judges by which samples arrive together, so it needs no clock of its own."""

    def __init__(self) -> None:
        self.offset_s = 0.0  # to add to the magnetometer's stamps
        self._motion_stamp = self._since = math.nan
        self._lags: list[float] = []

    def update(self, mag_stamp: float, motion_stamp: float) -> None:
        """`motion_stamp` is that of the latest motion sample when this one arrived."""
        if motion_stamp == self._motion_stamp:
            return
        self._motion_stamp, lag = motion_stamp, motion_stamp - mag_stamp
        if not self._lags or abs(lag - self._lags[0]) > STEADY_S:
            self._lags, self._since = [], motion_stamp
        self._lags.append(lag)
        if motion_stamp - self._since >= WINDOW_S:
            lag, self._lags = median(self._lags), []
            if abs(lag - self.offset_s) > (DRIFT_S if self.offset_s else APART_S):
                self.offset_s = lag if abs(lag) > DRIFT_S else 0.0
