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
    return [
        read_recording(path, table, args.topic) for path, table in zip(paths, tables, strict=True)
    ]
