"""Step events, as a cumulative pose in `odom`."""

from __future__ import annotations

import cmath

import numpy as np

from magloc_ros.geometry import wrap
from magloc_ros.motion.attitude import Attitude
from magloc_ros.motion.step_detector import WIDTH, StepDetector
from magloc_ros.network import shipped
from magloc_ros.samples import Odometry

HISTORY = 3  # steps that the network sees, newest first; zeros where there were none


class Steps:
    consumes = (Attitude,)
    produces = (Odometry,)

    def __init__(self) -> None:
        self._detector = StepDetector()
        self._network = shipped("steps")
        self._history = np.zeros((HISTORY, WIDTH))
        self._position = 0j

    def update(self, attitude: Attitude) -> list[Odometry]:
        step = self._detector.update(attitude)
        if step is None:
            return []
        self._history = np.vstack([step, self._history[:-1]])
        forward, left, along, across = self._network([self._history])[0].tolist()
        self._position += complex(forward, left) * cmath.rect(1.0, attitude.yaw)
        x, y = self._position.real, self._position.imag
        return [Odometry(attitude.stamp, x, y, wrap(attitude.yaw), along, across)]
