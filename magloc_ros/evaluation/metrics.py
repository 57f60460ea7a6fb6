"""Errors of a track against waypoints."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from magloc_ros.recordings.recording import Waypoints
from magloc_ros.samples import Array, Pose, State

STALE_S = 2.0
MISSING_M = 100.0  # what a waypoint with no pose, or on another floor, counts as
WRONG_M = 3.0  # a claimed pose further off than this is wrong
ELLIPSE_95 = 5.991  # chi-squared with two degrees of freedom


class Errors(NamedTuple):
    """One entry a waypoint."""

    distance_m: Array
    claimed: NDArray[np.bool_]
    inside: NDArray[np.bool_]


def compare(poses: Sequence[Pose], marks: Waypoints) -> Errors:
    """Each waypoint after the first, which may be the start, against the last pose before it."""
    stamps = np.array([pose.stamp for pose in poses])
    rows = []
    for (stamp, x, y, _), floor in zip(marks.rows[1:].tolist(), marks.floors[1:], strict=True):
        known = int(np.searchsorted(stamps, stamp, "right"))
        pose = poses[known - 1] if known and stamp - stamps[known - 1] <= STALE_S else None
        claimed = pose is not None and pose.state is State.TRACKING
        if pose is None or (floor and pose.floor and floor != pose.floor):
            rows.append((MISSING_M, claimed, False))
        else:
            miss = np.array([pose.x - x, pose.y - y])
            spread = miss @ np.linalg.solve(pose.covariance[:2, :2], miss)
            rows.append((float(np.hypot(*miss)), claimed, bool(spread < ELLIPSE_95)))
    return Errors._make(map(np.array, zip(*rows, strict=True)))


def summarise(walks: Sequence[Errors], wrong_m: float = WRONG_M) -> dict[str, float]:
    distance, claimed, inside = map(np.concatenate, zip(*walks, strict=True))
    return {
        "marks": len(distance),
        "mean": float(distance.mean()),
        "rmse": float(np.sqrt(np.mean(distance**2))),
        "median": float(np.median(distance)),
        "p75": float(np.percentile(distance, 75)),
        "p90": float(np.percentile(distance, 90)),
        "max": float(distance.max()),
        "claimed": float(claimed.mean()),
        "coverage": float(inside[claimed].mean()) if claimed.any() else float("nan"),
        "wrong": float(np.mean(distance[claimed] > wrong_m)) if claimed.any() else 0.0,
    }
