"""Walks in real time: what the nodes cost, how soon a pose is corrected, and for how many."""

from __future__ import annotations

import os
import subprocess
import sys
from itertools import count
from pathlib import Path

import numpy as np
import psutil

from benchmark.live_driver import Driver, Result, driving
from benchmark.live_rig import MAGLOC, head, prepare, row
from magloc_ros.config import save_settings
from magloc_ros.nodes.children import node_commands, quiet_in
from magloc_ros.settings import Settings

_LIMIT_MS = 20.0
_WALK_S = 118.0  # over 200 steps
_COLUMNS = ("CPU", "Peak memory", "Steps", "p50", "p99", "Worst", "Samples lost")


def latency(scratch: Path) -> None:
    site, config = prepare(scratch)
    head("Live", *_COLUMNS)
    with driving() as driver:
        driver.add("d", {"empty": [sys.executable, "-m", "benchmark.live_empty", *quiet_in("d")]})
        row("An empty subscriber", *_cells(driver.walk(15))[:2], *[""] * 5)
    with driving() as driver:
        _add_runs(driver, 1, site, "--config", config)
        row("`magloc run`", *_cells(driver.walk(_WALK_S)))
    with driving() as driver:
        driver.add("d", node_commands(site, [*quiet_in("d"), "--params-file", str(config)]))
        row("The four nodes", *_cells(driver.walk(_WALK_S)))


def hlstm(scratch: Path) -> None:
    """Briefly trained, which changes no cost. Two walkers make the steps in half the time."""
    (site, config), brief = prepare(scratch), scratch / "live-hlstm.yaml"
    save_settings(Settings(method="hlstm", training_effort=0.03), brief)
    subprocess.run([*MAGLOC, "map", "-o", site, "--config", brief], check=True, capture_output=True)
    head("Live", *_COLUMNS)
    with driving() as driver:
        _add_runs(driver, 2, site, "--config", config, "--method", "hlstm")
        row("`magloc run --method hlstm`", *_cells(driver.walk(_WALK_S / 2 + 2)))


def lost(site: Path) -> None:
    """The dearest state: the walker is in another building, so the search never ends."""
    head("Live", *_COLUMNS[:2], _COLUMNS[-1])
    with driving() as driver:
        _add_runs(driver, 1, site)
        cpu, memory, *_, missed = _cells(driver.walk(_WALK_S / 2))
        row("`magloc run`, searching a mall floor", cpu, memory, missed)


def devices(scratch: Path) -> None:
    """More of `magloc run` until samples are lost or poses are late, then half a stride back."""
    (site, config), stride = prepare(scratch), 4 * len(os.sched_getaffinity(0))
    head("Devices", "CPU, each", "Peak memory, each", *_COLUMNS[2:], "The driver's CPU")

    def keeps_up(number: int) -> bool:
        _add_runs(driver, number, site, "--config", config)
        result = driver.walk(18, number)
        row(number, *_cells(result), f"{result.driver_cpu:.0%}")
        return not result.lost and _percentile(result.delays_ms, 99) <= _LIMIT_MS

    with driving() as driver:
        for number in count(stride, stride):
            if psutil.virtual_memory().available < stride * 300e6:
                return print("There is no memory for more.")
            if not keeps_up(number):
                break
        keeps_up(number - stride // 2)


def _add_runs(driver: Driver, total: int, *words: object) -> None:
    for name in (f"d{number}" for number in range(len(driver.devices), total)):
        hushed = [*quiet_in(name), "--log-level", "error"]  # each would warn of the loop
        driver.add(name, {"run": [*MAGLOC, "run", *map(str, words), *hushed]})


def _percentile(delays: list[float], share: float) -> float:
    return float(np.percentile(delays or [np.nan], share, method="higher"))


def _cells(result: Result) -> list[object]:
    cpu, peak_mb, delays, lost, _ = result
    times = (f"{_percentile(delays, share):.1f} ms" for share in (50, 99, 100))
    return [f"{cpu:.1%}", f"{peak_mb:.0f} MB", len(delays), *times, lost]
