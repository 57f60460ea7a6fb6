"""`magloc track`"""

from __future__ import annotations

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable
from pathlib import Path

from magloc_ros.cli import options
from magloc_ros.errors import MaglocError
from magloc_ros.evaluation.track_file import is_track, write_track
from magloc_ros.localizer import Localizer
from magloc_ros.recordings.reader import read_recording
from magloc_ros.samples import Pose, Start
from magloc_ros.settings import Settings
from magloc_ros.site.site import Site
from magloc_ros.site.store import load_site
from magloc_ros.site.transfer import site_for
from magloc_ros.smoothing import smoothed

FURTHEST_START_M = 100.0  # beyond this it is in another frame or unit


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
    parser.add_argument("--smooth", action="store_true", help="let each row use later samples too")
    options.add_method(parser)


def run(args: Namespace, settings: Settings) -> None:
    site = load_site(args.site)
    recording = read_recording(args.recording, topics=args.topic)
    start = Start(*args.start) if args.start else None
    _check(args, site)
    localizer = Localizer(site, settings)
    poses: Iterable[Pose] = localizer.track(recording, start)
    if args.smooth:
        poses = smoothed(poses, site_for(site, settings).gait, localizer.wheeled)
    write_track(poses, args.output)


def _check(args: Namespace, site: Site) -> None:
    for given in (args.recording, args.site):
        inside = args.output.resolve().is_relative_to(given.resolve())
        if inside and args.output.is_file() and not is_track(args.output):
            raise MaglocError(f"{args.output}: is part of {given}; name another file")
    if args.start:
        away = site.field.distance_to_survey(complex(*args.start[:2]))
        if away > FURTHEST_START_M:
            raise MaglocError(f"{args.site}: --start is {away:.0f} m from its surveyed ground")


def _pose(text: str) -> list[float]:
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        numbers = []
    if len(numbers) not in (2, 3) or not math.isfinite(sum(numbers)):
        raise ArgumentTypeError(f"expected X,Y or X,Y,YAW, not {text!r}")
    return numbers
