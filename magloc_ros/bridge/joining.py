"""A phone's separate sensors into IMU and magnetometer tables."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from magloc_ros.bridge.batch import Samples
from magloc_ros.errors import MaglocError
from magloc_ros.recordings import sensor_logger_signals as signals
from magloc_ros.recordings.tidying import beside
from magloc_ros.samples import Array

_CHOOSE_AFTER_S = 1.0  # sensors start at different times
_GIVE_UP_AFTER_S = 4.0
_LAG_S = 2.0  # how long the others wait for a sensor that has stalled
_KEPT_S = 5.0


class Joining:
    """Acceleration comes out in m/s², but with the app's sign."""

    def __init__(self) -> None:
        self.recent: dict[str, Array] = {}
        self.sources: signals.Sources | None = None
        self.evident_sign: float | None = None
        self.lacking = ""
        self._unit = 1.0
        self._begin = math.inf
        self._done = -math.inf

    @property
    def newest(self) -> float:
        return max((rows[-1, 0] for rows in self.recent.values() if len(rows)), default=-math.inf)

    def add(self, tables: Mapping[str, Array]) -> Samples:
        for name, rows in tables.items():
            self.recent[name] = _sorted(np.vstack([self.recent.get(name, rows[:0]), rows]))
            self._begin = min(self._begin, rows[0, 0])
        newest, samples = self.newest, Samples()
        if self.sources is None:
            self._choose(newest - self._begin)
        if self.sources:
            ends = [rows[-1, 0] for name in self.sources.names if len(rows := self.recent[name])]
            until = max(min(ends, default=newest), newest - _LAG_S, self._done)
            fresh = {name: rows[rows[:, 0] > self._done - 1] for name, rows in self.recent.items()}
            samples, self._done = self.joined(fresh).between(self._done, until), until
        self.recent = {n: rows[rows[:, 0] > newest - _KEPT_S] for n, rows in self.recent.items()}
        return samples

    def joined(self, tables: Mapping[str, Array]) -> Samples:
        if self.sources is None:
            return Samples()
        own = {name: _sorted(tables.get(name, np.empty((0, 4)))) for name in self.sources.names}
        imu = beside(self.sources.acceleration_in(own), own[self.sources.gyroscope])
        return Samples(imu, own[self.sources.magnetometer]).scaled(self._unit)

    def _choose(self, heard_s: float) -> None:
        patient = heard_s < _GIVE_UP_AFTER_S
        try:
            sources = signals.choose_sources("The phone", lambda n: len(self.recent.get(n, ())) > 0)
        except MaglocError as error:
            self.lacking = "" if patient else f"{error}."
            return
        if heard_s < _CHOOSE_AFTER_S or (patient and sources.magnetometer != "magnetometer"):
            return
        self.sources, self.lacking = sources, ""
        self.evident_sign = signals.evident_sign(self.recent)
        self._unit = signals.unit_of(sources.acceleration_in(self.recent))


def _sorted(rows: Array) -> Array:
    return rows[np.unique(rows[:, 0], return_index=True)[1]]
