"""Time and memory of the commands, each in a new process on one core.

python -m benchmark.speed DATA
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmark import suites
from magloc_ros.recordings.plain import write_plain
from magloc_ros.recordings.recording import Recording
from magloc_ros.simulation import scenario
from magloc_ros.simulation.building import Building
from magloc_ros.simulation.walker import walk

LAPS = 54  # of the simulated building: an hour


def _time(label: str, *words: object, recording: Recording | None = None, runs: int = 1) -> None:
    """The best of `runs`."""
    results = []
    for _ in range(runs):
        began = time.perf_counter()
        command = [sys.executable, "-m", "magloc_ros", *map(str, words)]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"{label} failed")
        results.append(
            (time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
        )
    wall, cpu, kilobytes = min(results)
    pace = f"{_duration(recording):.0f} s, {_duration(recording) / wall:.0f} x" if recording else ""
    print(
        f"| {label} | {wall:.2f} s | {cpu:.2f} s CPU | {kilobytes / 1e3:.0f} MB | {pace} |",
        flush=True,
    )


def _duration(recording: Recording) -> float:
    return float(recording.mag[-1, 0] - recording.mag[0, 0])


def _map(label: str, survey: list[Recording], site: Path) -> None:
    folders = [site.with_name(f"{site.name}-{number}") for number in range(len(survey))]
    for recording, folder in zip(survey, folders, strict=True):
        write_plain(recording, folder)
    _time(f"map: {label}, {len(survey)} walks", "map", *folders, "-o", site)


def _track(label: str, site: Path, recording: Recording, cold: bool = False, runs: int = 1) -> None:
    folder, (_, x, y, _) = site.with_name("walk"), recording.waypoints.rows[0]
    write_plain(recording, folder)
    words = ["track", site, folder, "-o", folder / "track.csv", *[f"--start={x},{y}"] * (not cold)]
    _time(f"track: {label}", *words, recording=recording, runs=runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    _, survey, tests = next(suites.mall(parser.parse_args().data))
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    with tempfile.TemporaryDirectory() as scratch:
        mall, simulated = Path(scratch, "mall"), Path(scratch, "simulated")
        _time("--help", "--help", runs=3)
        _map("simulated building", scenario.survey(), simulated)
        _map("mall floor", survey, mall)
        _track("mall, a short walk", mall, min(tests, key=lambda t: abs(_duration(t) - 30)), runs=3)
        _track("mall, the longest walk", mall, max(tests, key=_duration))
        _track("mall, the same with no start", mall, max(tests, key=_duration), cold=True)
        loop = scenario.SURVEY_ROUTES[0]
        _track("simulated, 100 Hz", simulated, walk(Building(), [*loop[:-1] * LAPS, loop[0]])[0])


if __name__ == "__main__":
    main()
