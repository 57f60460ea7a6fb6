"""From the phone's clock to this computer's."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from magloc_ros.bridge.batch import Samples

WINDOW_S = 60.0  # short enough that the clocks do not drift apart within it
_SLEW = 1e-3  # far above a crystal's drift, and far below a gyroscope's scale error
_GAP_S = 1.0


class Offset:
    """This computer's time less the phone's. No batch is early, so the least late says most."""

    def __init__(self) -> None:
        self._rising: deque[tuple[float, float]] = deque()

    def note(self, newest: float, now: float) -> None:
        while self._rising and self._rising[-1][1] >= now - newest:
            self._rising.pop()
        self._rising.append((now, now - newest))
        while self._rising[0][0] < now - WINDOW_S:
            self._rising.popleft()

    @property
    def seconds(self) -> float:
        return self._rising[0][1]


class Restamping:
    """Adds an offset that keeps improving, without bending the time between samples."""

    def __init__(self) -> None:
        self._offset = 0.0
        self._last = -math.inf  # on the phone's clock

    def apply(self, samples: Samples, wanted: float) -> Samples:
        if not (span := samples.span):
            return samples
        begin, end = span
        if not 0 < begin - self._last < _GAP_S or wanted - self._offset > _GAP_S:
            # A gap can be of any length, as long as time goes on.
            self._offset = max(wanted, self._last + self._offset + _GAP_S - begin)
            self._last = begin
        drift = float(np.clip((wanted - self._offset) / max(end - self._last, 1e-9), -_SLEW, _SLEW))
        moved = Samples(*(table.copy() for table in samples))
        for table in moved:
            table[:, 0] += self._offset + drift * (table[:, 0] - self._last)
        self._offset += drift * (end - self._last)
        self._last = end
        return moved
