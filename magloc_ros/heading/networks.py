"""Finds north with a network on the paper's eight features: a field, three angles, their sizes."""

from __future__ import annotations

import cmath
import math
from collections import deque

import numpy as np

from magloc_ros.geometry import wrap
from magloc_ros.heading.compass import North, Reading
from magloc_ros.heading.filters import FieldSplitter, QuaternionFilter
from magloc_ros.network import Network
from magloc_ros.samples import Array

WINDOW = 24  # readings, ending at the present
FEATURES = 8
EVERY = 2  # readings from one run of the network to the next
GAP_S = 2.0  # a window does not reach across a longer silence


def _eight(rows: Array) -> Array:
    """From rows of a field and three angles (Eqs. 20-22); zeros before the first."""
    triples = rows.reshape(-1, 2, 3)
    window = np.zeros((WINDOW, 2, 4))
    window[-len(rows) :, :, :3] = triples
    window[-len(rows) :, :, 3] = np.sqrt((triples * triples).sum(axis=2))
    return window.reshape(WINDOW, FEATURES)


class PublishedWindows:
    """The field in the device's axes, with pitch, roll and the quaternion filter's azimuth."""

    length = WINDOW

    def __init__(self) -> None:
        self._filter = QuaternionFilter()
        self._rows: deque[tuple[float, ...]] = deque(maxlen=WINDOW)

    def update(self, reading: Reading) -> North:
        north = self._filter.update(reading)
        level = reading.horizontal_ut * cmath.rect(1.0, -cmath.phase(reading.facing))
        up_and_right = complex(reading.vertical_ut, -level.imag) * cmath.rect(1.0, -reading.roll)
        top_and_screen = complex(level.real, up_and_right.real) * cmath.rect(1.0, -reading.pitch)
        field = (up_and_right.imag, top_and_screen.real, top_and_screen.imag)
        self._rows.append((*field, reading.pitch, reading.roll, wrap(reading.yaw + north.offset)))
        return north

    def window(self) -> Array:
        return _eight(np.array(self._rows))


class SplitWindows:
    """The same features after the field is split, and seen from the present estimate of north.

    The field is east, north and up, without the magnetometer's offset and in units of the Earth's
    horizontal part. Standing takes one row however long it lasts. A last row holds the filter's
    variance.
    """

    length = WINDOW + 1

    def __init__(self) -> None:
        self._filter = FieldSplitter()
        self._rows: deque[tuple[complex | float, ...]] = deque(maxlen=WINDOW)
        self._last: Reading | None = None
        self._north = North(0.0, 0.0, 0.0)
        self._drift = 0.0

    def update(self, reading: Reading) -> North:
        last, self._last = self._last or reading, reading
        if reading.stamp - last.stamp > GAP_S:
            self._rows.clear()
        elif self._rows and not (reading.walking or last.walking):
            self._rows.pop()
        self._north = self._filter.update(reading)
        self._drift += self._north.bias * (reading.stamp - last.stamp)
        self._rows.append((*reading[1:6], reading.yaw, self._drift))
        return self._north

    def window(self) -> Array:
        field, up, facing, pitch, roll, yaw, drift = np.array(self._rows).T
        offset = self._north.offset + (self._drift - drift.real)
        scale = 1 / max(abs(self._filter.earth_ut), 5.0)
        level = (field - self._filter.offset_ut * facing) * np.exp(1j * offset) * scale
        heading = wrap(yaw.real + offset)
        rows = np.array([level.real, level.imag, up.real * scale, pitch.real, roll.real, heading])
        return np.vstack([_eight(rows.T), np.full(FEATURES, self._north.variance)])


WINDOWS: dict[str, type[SplitWindows | PublishedWindows]] = {
    "learned": SplitWindows,
    "bilstm": PublishedWindows,
    "lstm": PublishedWindows,
}


class NetworkFinder:
    """The network gives an angle as cosine and sine, and its variance.

    The `learned` form's angle corrects its filter. A published form's is the heading itself.
    """

    def __init__(self, form: str, network: Network) -> None:
        self._windows, self._network = WINDOWS[form](), network
        self._count = 0
        self._correction = self._variance = 0.0

    def update(self, reading: Reading) -> North:
        north = self._windows.update(reading)
        if self._count % EVERY == 0:
            cos, sin, self._variance = self._network([self._windows.window()])[0].tolist()
            self._correction = math.atan2(sin, cos)
            if isinstance(self._windows, PublishedWindows):
                self._correction -= reading.yaw + north.offset
        self._count += 1
        return North(north.offset + self._correction, north.bias, self._variance)
