"""Runs a method once before a node listens.

Its first use loads or compiles code, which would hold up the first fix and overflow the queues.
"""

from __future__ import annotations

import math

from magloc_ros.localizer import Localizer
from magloc_ros.samples import Imu, Mag, Odometry, Start
from magloc_ros.settings import Settings
from magloc_ros.site.site import Site

_SECONDS, _HZ = 12, 50  # long enough to fill any matcher's window


def rehearse(site: Site, settings: Settings) -> None:
    localizer, place = Localizer(site, settings, ["locator"]), site.field.surveyed()[0][0]
    localizer.update(Start(place.real, place.imag))
    for tick in range(_SECONDS * _HZ):
        t = tick / _HZ
        localizer.update(Imu(t, (0.0, 0.0, 9.8), (0.0, 0.0, 0.0)))
        localizer.update(Mag(t, (0.0, 20.0, 5 * math.sin(t) - 40)))
        if tick % (_HZ // 2) == 0:
            localizer.update(Odometry(t, t, 0.0, 0.0))
