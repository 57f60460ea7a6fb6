"""Checks a survey's recordings, and follows each with the stages that run live."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from magloc_ros.errors import MaglocError
from magloc_ros.motion.levelling import Levelling
from magloc_ros.motion.steps import Steps
from magloc_ros.motion.stretches import Stretch, Stretches
from magloc_ros.pipeline import Pipeline
from magloc_ros.recordings.geographic import in_metres
from magloc_ros.recordings.recording import Recording
from magloc_ros.samples import Stage
from magloc_ros.site.placement import Walk

MOST_MISFIT = 3.0  # between the waypoints' length and the odometry's, over a whole survey


@dataclass(frozen=True)
class Survey:
    recordings: list[Recording]
    walks: list[Walk]
    floors: tuple[str, ...]
    wheeled: bool
    origin: tuple[float, float] | None


def follow(recordings: Sequence[Recording], origin: tuple[float, float] | None = None) -> Survey:
    """A false start among good walks is left out, with a warning."""
    first = recordings[0]
    for recording in recordings:
        _check(recording, first)
    wheeled, usable, faults = bool(len(first.odom)), [], []
    for recording in tqdm(
        recordings, "Following the walks", unit="walk", disable=None, leave=False
    ):
        stretches = stretches_of(recording, wheeled)
        if len(recording.waypoints) < 2:
            faults.append(f"{recording.name}: has one waypoint, and a survey needs two or more")
        elif not any(stretch.move for stretch in stretches):
            faults.append(f"{recording.name}: holds no {'motion' if wheeled else 'steps'}")
        else:
            usable.append((recording, stretches))
    if not usable:
        raise MaglocError(faults[0])
    for fault in faults:
        logging.getLogger(__name__).warning("%s; it is left out", fault)
    longitude, latitude = origin or first.waypoints.rows[0, 1:3].tolist()
    floors = tuple(sorted({floor for each, _ in usable for floor in each.waypoints.floors}))
    walks = []
    for recording, stretches in usable:
        marks = in_metres(recording.waypoints, (longitude, latitude))
        walks.append(Walk.of(stretches, marks.rows, [floors.index(name) for name in marks.floors]))
    _check_lengths(walks, first)
    origin = (longitude, latitude) if first.waypoints.geographic else None
    return Survey([recording for recording, _ in usable], walks, floors, wheeled, origin)


def stretches_of(recording: Recording, wheeled: bool) -> list[Stretch]:
    stages: list[Stage] = [
        Levelling(wheeled),
        *[Steps()] * (not wheeled),
        Stretches(wheeled, recording.lever_m),
    ]
    pipeline = Pipeline(stages, [Stretch])
    return [each for s in recording.samples(pipeline.consumes) for each in pipeline.update(s)]


def _check(recording: Recording, first: Recording) -> None:
    marks = recording.waypoints
    if not marks:
        raise MaglocError(
            f"{recording.name}: has no waypoints, and a survey needs two or more; "
            "add waypoints.csv, or pass --waypoints"
        )
    if marks.geographic != first.waypoints.geographic:
        raise MaglocError(
            f"{recording.name} and {first.name}: one has waypoints in metres, one in degrees"
        )
    if bool(len(recording.odom)) != bool(len(first.odom)):
        raise MaglocError(f"{recording.name} and {first.name}: one is a robot's, one a walker's")
    if len({bool(name) for name in (*marks.floors, first.waypoints.floors[0])}) > 1:
        raise MaglocError(
            f"{recording.name}: some of the survey's waypoints name a floor, and some do not"
        )


def _check_lengths(walks: Sequence[Walk], first: Recording) -> None:
    ratios = []
    for walk in walks:
        stamps, moves = walk.stretches.stamp, abs(walk.stretches.move)
        walked = moves[(stamps > walk.marks[0, 0]) & (stamps <= walk.marks[-1, 0])].sum()
        ratios.append(np.hypot(*np.diff(walk.spaced_marks()[:, 1:3].T)).sum() / max(walked, 0.1))
    ratio = float(np.median(ratios))
    if not 1 / (2 * MOST_MISFIT) < ratio < MOST_MISFIT:
        raise MaglocError(
            f"{first.name}: the survey's waypoints are {ratio:.2g} times as far apart as was "
            "walked between them; they must be in metres, and mark the corners"
        )
