"""Improves a finished track with hindsight."""

from __future__ import annotations

import cmath
from collections.abc import Iterable

import numpy as np

from magloc_ros.ekf import GATE
from magloc_ros.geometry import wrap
from magloc_ros.samples import Pose, State
from magloc_ros.site.character import Gait

MOVE_VARIANCE = {False: 0.17**2, True: 0.02**2}  # m² a metre, by whether it is wheeled
YAW_VARIANCE = 0.02**2  # rad² a metre


def smoothed(poses: Iterable[Pose], gait: Gait, wheeled: bool) -> list[Pose]:
    """A Rauch-Tung-Striebel pass, back along the odometry that each pose carries."""
    track, found = list(poses), False
    for index in range(len(track) - 1, 0, -1):
        found |= track[index].state is State.TRACKING
        if found:
            track[index - 1] = _with_hindsight(track[index - 1], track[index], gait, wheeled)
    return track


def _with_hindsight(pose: Pose, later: Pose, gait: Gait, wheeled: bool) -> Pose:
    turn = wrap(later.odom[2] - pose.odom[2])
    move = complex(later.odom[0] - pose.odom[0], later.odom[1] - pose.odom[1])
    move *= cmath.rect(gait.scale, later.yaw - later.odom[2])
    slip = MOVE_VARIANCE[wheeled] * gait.along_factor**2
    noise = np.diag([slip, slip, YAW_VARIANCE]) * (abs(move) + 1e-3)
    back = np.array([[1, 0, move.imag], [0, 1, -move.real], [0, 0, 1]])
    place = np.array([later.x - move.real, later.y - move.imag, later.yaw - turn])
    covariance = back @ later.covariance @ back.T
    miss = place - pose[1:4]
    miss[2] = wrap(miss[2])
    surprise = miss[:2] @ np.linalg.solve((pose.covariance + covariance)[:2, :2], miss[:2])
    if pose.state is State.TRACKING:
        if pose.floor != later.floor or surprise > GATE:
            return pose  # the odometry does not join the two, so the pass begins again here
        # The survey's own error is in every pose alike, and no hindsight removes it.
        lasting = np.diag([1.0, 1.0, 0.0]) * min(
            gait.placed_variance(wheeled), 0.9 * np.linalg.eigvalsh(pose.covariance[:2, :2])[0]
        )
        own = pose.covariance - lasting
        gain = own @ np.linalg.inv(own + noise)
        place = pose[1:4] + gain @ miss
        covariance = pose.covariance + gain @ (covariance - pose.covariance - noise) @ gain.T
        if covariance[:2, :2].trace() > 1.05 * pose.covariance[:2, :2].trace():
            return pose  # nothing was learned later
    else:  # it was a guess, so it is reckoned back from the find
        covariance += noise
    x, y, yaw = place.tolist()
    return pose._replace(x=x, y=y, yaw=wrap(yaw), covariance=covariance, floor=later.floor)
