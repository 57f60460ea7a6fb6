"""`magloc convert`"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from magloc_ros.cli import options
from magloc_ros.cli.inputs import read_all
from magloc_ros.recordings.bag_writer import write_bag
from magloc_ros.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    options.add_recording(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="BAG")
    options.add_waypoints(parser)


def run(args: Namespace, settings: Settings) -> None:
    write_bag(read_all([args.recording], args)[0], args.output)
