"""The public data sets, split into surveys and test walks, and the figures that judge a method."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import convolve1d

from magloc_ros.evaluation.metrics import compare
from magloc_ros.geometry import wrap
from magloc_ros.recordings.geographic import in_metres
from magloc_ros.recordings.reader import read_recording
from magloc_ros.recordings.recording import Recording, Waypoints
from magloc_ros.samples import Pose

WRONG_M = {"museum": 3.0, "mall": 8.0, "robot": 0.75}
DENSE_FLOOR = 80  # walks; the mall's other floors were walked about once
LONG_LEG_M = 6.0


class Split(NamedTuple):
    name: str
    survey: list[Recording]
    tests: list[Recording]


def between(recording: Recording, begin: float, end: float = np.inf) -> Recording:
    """The samples within two stamps."""
    tables = {name: getattr(recording, name) for name in ("mag", "imu", "odom")}
    kept = {name: t[(t[:, 0] >= begin) & (t[:, 0] <= end)] for name, t in tables.items()}
    return replace(recording, **kept)


def museum(root: Path, lead_s: float = 20.0) -> Iterator[Split]:
    """Each phone against the other's map. Earlier than `lead_s` before a walk, phones are waved."""
    phones: dict[str, list[Recording]] = {}
    origin = None
    for file in sorted((root / "museum").glob("*.txt")):
        walk = read_recording(file)
        origin = origin or tuple(walk.waypoints.rows[0, 1:3])
        walk = replace(walk, waypoints=in_metres(walk.waypoints, origin))
        phone = file.read_bytes().partition(b"Model:")[2].split(maxsplit=1)[0].decode()
        phones.setdefault(phone, []).append(between(walk, walk.waypoints.rows[0, 0] - lead_s))
    for phone, tests in phones.items():
        others = [walk for other in phones if other != phone for walk in phones[other]]
        yield Split(phone, others, tests)


def mall(root: Path) -> Iterator[Split]:
    """On each dense floor, a fifth of the walks against the rest's map; two such folds."""
    for folder in sorted((root / "mall").glob("*/*/path_data_files")):
        if len(files := sorted(folder.glob("*.txt"))) >= DENSE_FLOOR:
            walks = [read_recording(file) for file in files]
            for fold in range(2):
                survey = [walk for number, walk in enumerate(walks) if number % 5 != fold]
                yield Split(f"{folder.parent.name}-{fold}", survey, walks[fold::5])


def robot(root: Path) -> Iterator[Split]:
    """Each run from the third on, against the others' map. Heading and odometry are simulated."""
    for folder in sorted(path for path in (root / "robot").iterdir() if path.is_dir()):
        runs = [_driven(file) for file in sorted(folder.glob("?-loc.csv"))]
        for run in runs[2:]:
            yield Split(run.name, [other for other in runs if other is not run], [run])


def _driven(positions: Path) -> Recording:
    """Wheels that read 3% long, with a yaw that drifts 0.3 degrees/s and walks 0.5 degrees/√s."""
    number, period = positions.name[0], 0.05
    stamps, xy, field = (
        np.loadtxt(positions.with_name(f"{number}-{part}.csv"), delimiter=",")
        for part in ("time", "loc", "mag")
    )
    t = np.arange(stamps[0], stamps[-1], period)
    path = np.interp(t, stamps, xy[:, 0] + 1j * xy[:, 1])
    moves = np.diff(path, prepend=path[0])
    course = convolve1d(moves, np.hanning(21) / 10, mode="constant")
    under_way = abs(course) > 0.002
    yaw = np.interp(t, t[under_way], np.unwrap(np.angle(course[under_way])))
    wander = np.random.default_rng(int(number)).normal(0, 0.5 * period**0.5, len(t))
    error = np.radians(np.cumsum(0.3 * period + wander)) - yaw[0]
    wheels = 1.03 * np.cumsum(moves * np.exp(1j * error))
    level = (field[:, 0] + 1j * field[:, 1]) / np.exp(1j * np.interp(stamps, t, yaw))
    marks = np.c_[t, path.real, path.imag, t * np.nan][::4]
    return Recording(
        f"{positions.parent.name}-{number}",
        mag=np.c_[stamps, level.real, level.imag, field[:, 2]],
        odom=np.c_[t, wheels.real, wheels.imag, yaw + error],
        waypoints=Waypoints(marks, ("",) * len(marks)),
    )


def figures(
    walks: Sequence[tuple[Sequence[Pose], Recording]], wrong_m: float = 3.0
) -> dict[str, float]:
    """Defined in docs/benchmarks.md."""
    compared = [compare(poses, recording.waypoints) for poses, recording in walks]
    distance, claimed, inside = (
        np.concatenate([getattr(each, name) for each in compared])
        for name in ("distance_m", "claimed", "inside")
    )
    right = [each.claimed & (each.distance_m <= wrong_m) for each in compared]
    midway, yaw, sigma = map(np.concatenate, zip(*(_by_leg(*walk) for walk in walks), strict=True))
    return {
        "mean": distance.mean(),
        "median": np.median(distance),
        "p90": np.percentile(distance, 90),
        "between": np.median(midway),
        "yaw": np.median(yaw) if len(yaw) else np.nan,
        "sigma": np.median(sigma),
        "claimed": claimed.mean(),
        "coverage": inside[claimed].mean() if claimed.any() else np.nan,
        "wrong": np.mean(distance[claimed] > wrong_m) if claimed.any() else 0.0,
        "found": np.mean([marks[len(marks) * 3 // 4 :].mean() > 0.8 for marks in right]),
    }


def _by_leg(poses: Sequence[Pose], recording: Recording) -> tuple[np.ndarray, ...]:
    """The error and the yaw's error in the middle of each leg, and the sigma at its end."""
    t, x, y, _ = recording.waypoints.rows.T
    stamps, legs = [pose.stamp for pose in poses], np.diff(x + 1j * y)

    def known(times: np.ndarray) -> list[Pose]:
        return [poses[max(i - 1, 0)] for i in np.searchsorted(stamps, times, "right")]

    middle = known((t[1:] + t[:-1]) / 2)
    miss = np.array([complex(pose.x, pose.y) for pose in middle]) - (x + 1j * y)[1:] + legs / 2
    turn = wrap(np.array([pose.yaw for pose in middle]) - np.angle(legs))
    sigma = np.linalg.det([pose.covariance[:2, :2] for pose in known(t[1:])]) ** 0.25
    return abs(miss), np.degrees(abs(turn))[abs(legs) >= LONG_LEG_M], sigma
