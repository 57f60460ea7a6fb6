"""One building, a survey of it, and a visit that the survey has not seen."""

from __future__ import annotations

from typing import Any

import numpy as np

from magloc_ros.recordings.recording import Recording
from magloc_ros.samples import Array
from magloc_ros.simulation.building import Building
from magloc_ros.simulation.robot import drive
from magloc_ros.simulation.walker import walk

_LOOPS = (
    ((2, 2), (28, 2), (28, 18), (2, 18), (2, 2)),
    ((2, 10), (28, 10), (28, 18), (15, 18), (15, 2)),
    ((15, 18), (2, 18), (2, 10), (15, 10), (15, 2), (28, 2)),
)
SURVEY_ROUTES = (*_LOOPS, *(route[::-1] for route in _LOOPS))
VISIT_ROUTE = ((5, 2), (15, 2), (15, 10), (28, 10), (28, 18), (22, 18))


def survey(*, robot: bool = False, **options: Any) -> list[Recording]:
    """Every corridor both ways, each time a little to one side and with another field offset."""
    building, rng = Building(), np.random.default_rng(0)
    recordings = []
    for seed, corners in enumerate(SURVEY_ROUTES, start=1000):
        route = np.add(corners, rng.uniform(-0.4, 0.4, (len(corners), 2)))
        x, y, z = rng.normal(0, 1.5, 3).tolist()
        travel = drive if robot else walk
        recording, _ = travel(building, route, seed, mag_offset_ut=(x, y, z), **options)
        recordings.append(recording)
    return recordings


def visit(seed: int = 0, *, robot: bool = False, **options: Any) -> tuple[Recording, Array]:
    """About 40 s on foot, and the true t, x, y and yaw. `options` go to `walk` or `drive`."""
    return (drive if robot else walk)(Building(), VISIT_ROUTE, seed, **options)
