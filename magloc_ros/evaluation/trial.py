"""One method run on one recording, and the figures of many such runs."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from magloc_ros.evaluation.metrics import STALE_S, Errors, compare, summarise
from magloc_ros.geometry import Points
from magloc_ros.localizer import Localizer
from magloc_ros.recordings.recording import Recording, Waypoints
from magloc_ros.samples import Array, Fix, Pose, Start, Status
from magloc_ros.settings import Settings
from magloc_ros.site.site import Site
from magloc_ros.site.survey import stretches_of

MOVED_M = 1.0

Figures = dict[str, dict[str, dict[str, float]]]  # by method, then "fused" or "fixes"


class Trial(NamedTuple):
    name: str
    marks: Waypoints
    track: Array  # rows of t, x, y and yaw
    track_floors: Any  # a name a row
    fused: Errors
    fixes: Errors | None  # None if no fix came near a waypoint
    fix_cpu_s: Array  # of all the stages, from each fix to the next

    @property
    def truth(self) -> Points:
        return np.asarray(self.marks.rows[:, 1] + 1j * self.marks.rows[:, 2])


def run_trial(site: Site, settings: Settings, recording: Recording, cold: bool) -> Trial:
    """The localizer is told the first waypoint, or nothing if it starts `cold`."""
    marks = recording.waypoints
    if not (cold or settings.floor) and marks.floors[0] in site.floors:
        settings = replace(settings, floor=marks.floors[0])
    start = None if cold else Start(*marks.rows[0, 1:3].tolist())
    blind = replace(recording, waypoints=Waypoints())
    estimates = Localizer(site, settings).estimates(blind, start, _start_at(site, recording))
    poses, fixes, clock = sorted_out(estimates)
    return Trial(
        Path(recording.name).name,  # a report gets shared, so it holds no folders
        marks,
        np.array([pose[:4] for pose in poses]).reshape(-1, 4),
        np.array([pose.floor for pose in poses], str),
        compare(poses, marks),
        compare_fixes(fixes, marks),
        np.diff(clock),
    )


def _start_at(site: Site, recording: Recording) -> float:
    """At once, as `magloc track` would, unless the device was moved before the first waypoint."""
    stamp = float(recording.waypoints.rows[0, 0])
    imu, odom = (table[table[:, 0] < stamp] for table in (recording.imu, recording.odom))
    before = stretches_of(
        replace(recording, imu=imu, odom=odom, mag=recording.mag[:0]), site.wheeled
    )
    return stamp if sum(abs(stretch.move) for stretch in before) > MOVED_M else -math.inf


def sorted_out(estimates: Iterable[Any]) -> tuple[list[Pose], list[Pose], list[float]]:
    """The poses; the fixes, each with its status; and the CPU time at which each fix came."""
    poses, fixes, clock, status = [], [], [], None
    for each in estimates:
        if isinstance(each, Pose):
            poses.append(each)
        elif isinstance(each, Status):
            status = each
        elif isinstance(each, Fix) and status:
            fixes.append(Pose(*each, status.state, status.floor, (0.0, 0.0, 0.0)))
            clock.append(time.thread_time())
    return poses, fixes, clock


def compare_fixes(fixes: Sequence[Pose], marks: Waypoints) -> Errors | None:
    """The fix nearest in time to each waypoint, against the truth at the fix's own stamp."""
    if not fixes:
        return None
    stamps, times = np.array([fix.stamp for fix in fixes]), marks.rows[:, 0]
    nearest = stamps[np.searchsorted((stamps[1:] + stamps[:-1]) / 2, times)]
    moved = [nearest, *(np.interp(nearest, times, column) for column in marks.rows.T[1:])]
    kept = np.r_[0, 1 + np.flatnonzero(abs(nearest - times)[1:] <= STALE_S)]
    at_fixes = replace(marks, rows=np.column_stack(moved)).take(kept)
    return compare(fixes, at_fixes) if len(kept) > 1 else None


def errors_of(trials: Sequence[Trial], stage: str) -> list[Errors]:
    return [errors for trial in trials if (errors := getattr(trial, stage))]


def figures_of(trials: Mapping[str, Sequence[Trial]], wrong_m: float) -> Figures:
    figures: Figures = {}
    for method, walks in trials.items():
        figures[method] = {"fused": summarise(errors_of(walks, "fused"), wrong_m)}
        if fixes := errors_of(walks, "fixes"):
            cpu_s = np.concatenate([walk.fix_cpu_s for walk in walks])
            cost = {"fix_ms": 1e3 * float(np.median(cpu_s)) if len(cpu_s) else float("nan")}
            figures[method]["fixes"] = summarise(fixes, wrong_m) | cost
    return figures
