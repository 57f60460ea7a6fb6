"""Arguments that several commands take."""

from __future__ import annotations

from argparse import ArgumentParser
from pathlib import Path

from magloc_ros.settings.methods import METHODS


def add_site(parser: ArgumentParser) -> None:
    parser.add_argument("site", type=Path, metavar="SITE", help="a folder made by magloc map")
    parser.add_argument("--floor", help="the floor that the start is on")


def add_method(parser: ArgumentParser) -> None:
    parser.add_argument("--method", choices=METHODS, help="default: field")


def add_recording(parser: ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, metavar="RECORDING")
    add_topic(parser)


def add_topic(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--topic", action="append", default=[], help="a bag's topic to use where there are several"
    )


def add_waypoints(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--waypoints",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a table of t,x,y; give one for each recording, in their order",
    )
