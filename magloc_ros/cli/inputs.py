"""The recordings that a command line names."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from magloc_ros.errors import MaglocError
from magloc_ros.recordings.points import is_points_table
from magloc_ros.recordings.reader import read_recording
from magloc_ros.recordings.recording import Recording


def read_all(paths: Sequence[Path], args: Namespace) -> list[Recording]:
    tables = args.waypoints or [None] * len(paths)
    if len(paths) > 1 == len(args.waypoints) and tables[0].is_file() and is_points_table(tables[0]):
        tables = tables * len(paths)
    if len(tables) != len(paths):
        raise MaglocError(
            f"{len(paths)} recordings, but {len(tables)} --waypoints; give one for each"
        )
    recordings = [
        read_recording(path, table, args.topic) for path, table in zip(paths, tables, strict=True)
    ]
    _check_floors(recordings)
    return recordings


def _check_floors(recordings: Sequence[Recording]) -> None:
    """Some programs save floor 1 as 1.0, which would make two floors of one."""
    holders = {floor: each.name for each in recordings for floor in each.waypoints.floors}
    for floor, name in holders.items():
        if (whole := floor.removesuffix(".0")) != floor and whole in holders:
            raise MaglocError(
                f"{name}: has a floor {floor!r}, and {holders[whole]} a floor {whole!r}; "
                "spell them alike"
            )
