"""Time and memory of a `magloc` command, in a new process on one core."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# A child's peak memory begins at its parent's, so a small process starts it.
_METER = """
import os, resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
wall, usage = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
print(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def timed(label: str, *words: object, data_s: float = 0.0, runs: int = 1) -> None:
    """Print a Markdown row for the best of `runs`. `data_s` is how long the input lasts."""
    command = [sys.executable, "-Sc", _METER, sys.executable, "-m", "magloc_ros", *map(str, words)]
    with one_core():
        found = [subprocess.check_output(command).split() for _ in range(runs)]
    wall, cpu, kilobytes = min(list(map(float, each)) for each in found)
    pace = f"{data_s:.0f} s, {data_s / wall:.0f} x" if data_s else ""
    print(
        f"| {label} | {wall:.2f} s | {cpu:.2f} s CPU | {kilobytes / 1e3:.0f} MB | {pace} |",
        flush=True,
    )


@contextmanager
def one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [max(cores)])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
