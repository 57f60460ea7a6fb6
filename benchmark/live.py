"""The nodes and the bridge over DDS, on simulated walks, kept to this computer."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

from benchmark.offline import mall_site
from magloc_ros.nodes.children import isolate


def _run(module: str, part: str, folder: Path) -> None:
    """ROS is imported only by a part that runs."""
    isolate()
    getattr(import_module(f"benchmark.{module}"), part)(folder)


def lost(data: Path, scratch: Path) -> None:
    _run("live_tracking", "lost", mall_site(data, scratch))


PARTS: dict[str, Callable[[Path], None]] = {
    part: partial(_run, module, part)
    for module, parts in (
        ("live_tracking", ("latency", "hlstm", "devices")),
        ("live_bridge", ("bridge",)),
        ("live_hosts", ("hosts",)),
        ("live_replay", ("soak",)),
    )
    for part in parts
}
