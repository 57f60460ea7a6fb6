"""`magloc check`"""

from __future__ import annotations

import json
import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import numpy as np

from magloc_ros.cli import options
from magloc_ros.errors import MaglocError
from magloc_ros.recordings.correction import as_measured, corrected
from magloc_ros.recordings.reader import read_unchecked
from magloc_ros.recordings.recording import Recording
from magloc_ros.recordings.validation import (
    UPSIDE_DOWN,
    median_magnitude,
    rate_hz,
    uprightness,
    validated,
)
from magloc_ros.settings import Settings

_GAP_S = 1.0
_LINES = {
    "duration": ("duration", "{:.1f} s"),
    "imu_hz": ("IMU", "{:.1f} Hz"),
    "odom_hz": ("odometry", "{:.1f} Hz"),
    "mag_hz": ("magnetometer", "{:.1f} Hz"),
    "gravity": ("mean gravity", "{0[0]:.1f}, {0[1]:.1f}, {0[2]:.1f} m/s2"),
    "field_ut": ("median field", "{:.1f} uT"),
    "waypoints": ("waypoints", "{}"),
}


def add_arguments(parser: ArgumentParser) -> None:
    options.add_recording(parser)
    parser.add_argument(
        "--waypoints", type=Path, metavar="FILE", help="a table of t,x,y, or of name,x,y"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: Namespace, settings: Settings) -> None:
    recording, refusal = Recording(str(args.recording), np.empty((0, 4))), None
    with _warnings() as problems:
        try:
            recording = read_unchecked(args.recording, args.waypoints, args.topic)
            recording = validated(recording)
        except MaglocError as error:
            refusal = error
    problems += [] if refusal else _doubts(corrected(recording, settings))
    figures = _figures(as_measured(recording))
    if args.json:
        print(json.dumps(figures | {"problems": [str(refusal)] * bool(refusal) + problems}))
    elif figures["duration"] is not None:
        print(recording.name)
        for key, (label, form) in _LINES.items():
            if figures[key] is not None:
                print(f"  {label:<14}{form.format(figures[key])}")
        for problem in problems:
            print(f"Problem: {problem.removeprefix(f'{recording.name}: ')}")
        if not refusal:
            print("It can be used." if problems else "No problems found.")
    if refusal:
        raise refusal


@contextmanager
def _warnings() -> Iterator[list[str]]:
    """A list that gets the readers' warnings, in place of the terminal."""
    logger, handler = logging.getLogger("magloc_ros.recordings"), BufferingHandler(10**6)
    sentences: list[str] = []
    logger.addHandler(handler)
    logger.propagate = False
    try:
        yield sentences
    finally:
        logger.propagate = True
        logger.removeHandler(handler)
        sentences += [record.getMessage() for record in handler.buffer]


def _figures(recording: Recording) -> dict[str, Any]:
    """None stands for what the recording does not hold."""
    tables = {"imu_hz": recording.imu, "odom_hz": recording.odom, "mag_hz": recording.mag}
    ends = [stamp for table in tables.values() if len(table) for stamp in table[[0, -1], 0]]
    return {
        "duration": float(np.ptp(ends)) if ends else None,
        **{key: rate_hz(table) if len(table) > 1 else None for key, table in tables.items()},
        "gravity": recording.imu[:, 1:4].mean(axis=0).tolist() if len(recording.imu) else None,
        "field_ut": median_magnitude(recording.mag[:, 1:]) if len(recording.mag) else None,
        "waypoints": len(recording.waypoints),
    }


def _doubts(recording: Recording) -> Iterator[str]:
    """What other commands get through without a word."""
    walker = not len(recording.odom)
    motion = ("IMU", recording.imu) if walker else ("odometry", recording.odom)
    for sensor, table in (motion, ("magnetometer", recording.mag)):
        periods = np.diff(table[:, 0])
        if (longest := periods.max()) > max(_GAP_S, 5 * float(np.median(periods))):
            yield (
                f"{recording.name}: the {sensor}'s longest gap is {longest:.1f} s, "
                f"{table[periods.argmax(), 0] - table[0, 0]:.1f} s after its start"
            )
    if walker and uprightness(recording.imu[:, 1:4]).mean() < UPSIDE_DOWN:
        yield (
            f"{recording.name}: the device is upside down, or its acceleration has the wrong "
            "sign; a phone's screen must face up or towards its user"
        )
