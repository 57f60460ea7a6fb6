"""Time and memory of a `magloc` command, in a new process."""

from __future__ import annotations

import os
import subprocess
import sys
import time


def timed(label: str, *words: object, data_s: float = 0.0, runs: int = 1) -> None:
    """Print a Markdown row for the best of `runs`. `data_s` is how long the input lasts."""
    wall, cpu, kilobytes = min(_once(label, words) for _ in range(runs))
    pace = f"{data_s:.0f} s, {data_s / wall:.0f} x" if data_s else ""
    print(
        f"| {label} | {wall:.2f} s | {cpu:.2f} s CPU | {kilobytes / 1e3:.0f} MB | {pace} |",
        flush=True,
    )


def _once(label: str, words: tuple[object, ...]) -> tuple[float, float, int]:
    began = time.perf_counter()
    command = [sys.executable, "-m", "magloc_ros", *map(str, words)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{label} failed")
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss
