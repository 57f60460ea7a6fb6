"""`magloc track`"""

from __future__ import annotations

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from magloc_ros.cli import options
from magloc_ros.evaluation.track_file import write_track
from magloc_ros.localizer import Localizer
from magloc_ros.recordings.reader import read_recording
from magloc_ros.samples import Start
from magloc_ros.settings import Settings
from magloc_ros.site.store import load_site


def add_arguments(parser: ArgumentParser) -> None:
    options.add_site(parser)
    options.add_recording(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="TRACK.csv")
    parser.add_argument(
        "--start",
        type=_pose,
        metavar="X,Y[,YAW]",
        help="metres and radians, written as --start=-1,2; without it, search the site",
    )
    options.add_method(parser)


def run(args: Namespace, settings: Settings) -> None:
    site = load_site(args.site)
    recording = read_recording(args.recording, topics=args.topic)
    start = Start(*args.start) if args.start else None
    write_track(Localizer(site, settings).track(recording, start), args.output)


def _pose(text: str) -> list[float]:
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        numbers = []
    if len(numbers) not in (2, 3) or not math.isfinite(sum(numbers)):
        raise ArgumentTypeError(f"expected X,Y or X,Y,YAW, not {text!r}")
    return numbers
