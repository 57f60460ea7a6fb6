"""What Sensor Logger's sensors mean, in an export or a push.

From UNITS.md and CROSSPLATFORM.md in github.com/tszheichoi/awesome-sensor-logger. Tables are rows
of t, x, y and z, under the app's names in lower case.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from magloc_ros.errors import MaglocError
from magloc_ros.recordings.tidying import with_gravity
from magloc_ros.recordings.validation import GRAVITY_RANGE, median_magnitude
from magloc_ros.samples import Array

TOTAL, RAW = "totalacceleration", "accelerometeruncalibrated"
_STANDARD_GRAVITY = 9.80665
# For each quantity: the sensors that give it, best first, and what to say when none does.
_CHOICES = (
    (
        ((TOTAL,), ("accelerometer", "gravity"), (RAW,)),
        "acceleration with gravity",
        "both Accelerometer and Gravity",
    ),
    ((("gyroscope",), ("gyroscopeuncalibrated",)), "gyroscope", "Gyroscope"),
    ((("magnetometer",), ("magnetometeruncalibrated",)), "magnetometer", "Magnetometer"),
)
SENSORS = frozenset(name for options, *_ in _CHOICES for option in options for name in option)


class Sources(NamedTuple):
    acceleration: tuple[str, ...]
    gyroscope: str
    magnetometer: str

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.acceleration, self.gyroscope, self.magnetometer)

    def acceleration_in(self, tables: Mapping[str, Array]) -> Array:
        """With gravity, in the app's unit and sign."""
        first, *gravity = (tables[name] for name in self.acceleration)
        return with_gravity(first, *gravity) if gravity else first


def choose_sources(subject: str, has: Callable[[str], bool]) -> Sources:
    chosen, lacking, switches = [], [], []
    for options, quantity, switch in _CHOICES:
        if option := next((each for each in options if all(map(has, each))), None):
            chosen.append(option)
        else:
            lacking.append(quantity)
            switches.append(switch)
    if lacking:
        raise MaglocError(
            f"{subject} has no {' and no '.join(lacking)}; "
            f"switch on {' and '.join(switches)} in the app, and record again"
        )
    return Sources(chosen[0], chosen[1][0], chosen[2][0])


def unit_of(acceleration: Array) -> float:
    """In m/s². Only iOS's uncalibrated accelerometer is in g, and only unstandardised."""
    in_g = len(acceleration) and median_magnitude(acceleration[:, 1:]) < GRAVITY_RANGE[0] / 2
    return _STANDARD_GRAVITY if in_g else 1.0


def evident_sign(tables: Mapping[str, Array]) -> float | None:
    """-1 where acceleration has iOS's sign and 1 for Android's, if the sensors give that away."""
    if len(tables.get(TOTAL, ())):
        return 1.0
    if len(raw := tables.get(RAW, np.empty(0))):
        return 1.0 if unit_of(raw) == 1 else -1.0
    return None
