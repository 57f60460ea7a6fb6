"""The speed of the commands that map and track, and of the Python API."""

from __future__ import annotations

import gc
import subprocess
import sys
import time
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmark import suites
from benchmark.timing import one_core, timed
from magloc_ros.config import save_settings
from magloc_ros.localizer import Localizer
from magloc_ros.nodes.rehearsal import rehearse
from magloc_ros.recordings.plain import write_plain
from magloc_ros.recordings.recording import Recording, Waypoints
from magloc_ros.samples import Fix, Start
from magloc_ros.settings import Settings
from magloc_ros.settings.methods import FILTERS, METHODS
from magloc_ros.simulation import scenario
from magloc_ros.simulation.building import Building
from magloc_ros.simulation.robot import drive
from magloc_ros.simulation.walker import walk
from magloc_ros.site.site import Site
from magloc_ros.site.store import load_site

HOUR_LAPS = 54  # of the simulated building, on foot
BESIDE_M, FAR_M = 300.0, 5000.0  # from one copy of the mall's floor to the next


def commands(data: Path, scratch: Path) -> None:
    timed("`--help`", "--help", runs=3)
    loop = scenario.SURVEY_ROUTES[0]
    for who, travel, laps in ("walker", walk, HOUR_LAPS), ("robot", drive, HOUR_LAPS * 2 // 3):
        site = _map(f"a simulated {who}", scenario.survey(robot=who == "robot"), scratch / who)
        hour = travel(Building(), [*loop[:-1] * laps, loop[0]])[0]
        _track(f"a simulated {who}", site, hour)
        _track("the same, `--smooth`", site, hour, "--smooth")
    site, tests = mall_site(data, scratch), _floors(data)[0].tests
    _track("a mall walk", site, min(tests, key=lambda each: abs(_duration(each) - 30)), runs=3)
    _track("the longest mall walk", site, max(tests, key=_duration), runs=3)
    _track("the same with no start", site, max(tests, key=_duration), cold=True, runs=3)
    words = ["eval", site, *_written(tests, scratch / "tests"), "--method", "field"]
    label, data_s = f"`eval --report`, {len(tests)} mall walks", sum(map(_duration, tests))
    timed(label, *words, "--report", scratch / "report.html", data_s=data_s)


def scaling(data: Path, scratch: Path) -> None:
    """Copies of one floor, side by side."""
    survey = _floors(data)[0].survey
    mall_site(data, scratch)
    for label, places in {
        "two mall floors side by side": [(0, 0), (BESIDE_M, 0)],
        "two mall floors 7 km apart": [(0, 0), (FAR_M, FAR_M)],
        "ten mall floors side by side": BESIDE_M * np.argwhere(np.ones((5, 2))),
    }.items():
        copies = [_moved(each, *place) for place in places for each in survey]
        site = _map(label, copies, scratch / label)
        _track("the longest mall walk there", site, max(_floors(data)[0].tests, key=_duration))


def fixes(data: Path, scratch: Path) -> None:
    """A brief training gives a network of the usual cost."""
    path, walks = mall_site(data, scratch), _floors(data)[0].tests
    save_settings(Settings(training_effort=0.01), brief := scratch / "brief.yaml")
    for method in METHODS:
        if method not in FILTERS:
            words = ["map", "-o", path, "--config", brief, "--method", method]
            subprocess.run([sys.executable, "-m", "magloc_ros", *words], check=True, **_QUIET)
        _updates(f"`{method}`", load_site(path), Settings(method=method), walks)


def search(data: Path, scratch: Path) -> None:
    survey = [_moved(each, floor=split.name) for split in _floors(data) for each in split.survey]
    site = _map("three mall floors", survey, scratch / "floors")
    walks = [max(split.tests, key=_duration) for split in _floors(data)]
    _track("three mall floors, no start", site, walks[0], cold=True)
    _updates("`field`, three floors, no start", load_site(site), Settings(), walks, cold=True)


_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@cache
def _floors(data: Path) -> list[suites.Split]:
    return list(islice(suites.mall(data), 0, None, 2))


@cache
def mall_site(data: Path, scratch: Path) -> Path:
    return _map("a mall floor", _floors(data)[0].survey, scratch / "mall")


def _duration(recording: Recording) -> float:
    return float(recording.mag[-1, 0] - recording.mag[0, 0])


def _moved(recording: Recording, x: float = 0, y: float = 0, floor: str = "") -> Recording:
    rows = recording.waypoints.rows + np.array([0, x, y, 0])
    return replace(recording, waypoints=Waypoints(rows, (floor,) * len(rows)))


def _written(recordings: list[Recording], stem: Path) -> list[Path]:
    folders = [stem.with_name(f"{stem.name}-{number}") for number in range(len(recordings))]
    for recording, folder in zip(recordings, folders, strict=True):
        write_plain(recording, folder)
    return folders


def _map(label: str, survey: list[Recording], site: Path) -> Path:
    timed(f"`map`, {label}, {len(survey)} walks", "map", *_written(survey, site), "-o", site)
    return site


def _track(
    label: str, site: Path, recording: Recording, *words: str, cold: bool = False, runs: int = 1
) -> None:
    (folder,) = _written([recording], site.with_name(f"{site.name}-visit"))
    _, x, y, _ = recording.waypoints.rows[0]
    words = ("-o", folder / "track.csv", *words, *[f"--start={x},{y}"] * (not cold))
    timed(
        f"`track`, {label}", "track", site, folder, *words, data_s=_duration(recording), runs=runs
    )


def _updates(
    label: str, site: Site, settings: Settings, walks: Iterable[Recording], cold: bool = False
) -> None:
    """`Localizer.update`, a sample at a time: the calls that give a fix, and the pace of all."""
    fix_ms, spent_s, data_s = [], 0.0, 0.0
    with one_core(), threadpool_limits(1):
        rehearse(site, settings)  # these two as a node does
        gc.freeze()
        for recording in walks:
            localizer, data_s = Localizer(site, settings), data_s + _duration(recording)
            start = [] if cold else [Start(*recording.waypoints.rows[0, 1:3].tolist())]
            for sample in (*start, *recording.samples()):
                began = time.perf_counter()
                done = localizer.update(sample)
                spent_s += (took_s := time.perf_counter() - began)
                fix_ms += [1e3 * took_s] * any(type(each) is Fix for each in done)
    median, p99, worst = np.percentile(fix_ms, [50, 99, 100])
    print(
        f"| `Localizer.update`, {label} | {len(fix_ms)} fixes | median {median:.1f} ms | "
        f"p99 {p99:.1f} ms, worst {worst:.1f} ms | {data_s / spent_s:.0f} x |",
        flush=True,
    )
