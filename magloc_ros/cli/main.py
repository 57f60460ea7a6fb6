"""The `magloc` command. Each subcommand's module loads only when it runs, so `--help` is quick."""

from __future__ import annotations

import argparse
import logging
import math
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from magloc_ros.config import load_settings
from magloc_ros.errors import MaglocError
from magloc_ros.settings import METHODS


def main(argv: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if argv is None else argv)
    split = words.index("--ros-args") if "--ros-args" in words else len(words)
    parser = _parser()
    args = parser.parse_args(words[:split])
    args.ros_args = words[split:]
    if args.ros_args and args.command not in ("run", "play"):
        parser.error(f"{args.command} takes no --ros-args")
    logging.basicConfig(format="magloc: %(message)s")
    # Every matrix here is small, and idle BLAS threads spin on the cores of other processes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        chosen = {name: vars(args).get(name) for name in ("method", "floor")}
        settings = load_settings(args.config).updated(
            {k: v for k, v in chosen.items() if v is not None}
        )
        import_module(f"magloc_ros.cli.{args.command}").run(args, settings)
    except MaglocError as error:
        parser.exit(2, f"magloc {args.command}: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130)
    except BrokenPipeError:
        os._exit(141)  # flushing the closed pipe on the way out would fail again


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "magloc", description="Indoor localization from a building's magnetic field."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, job: str, *shared: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=job, description=job)
        sub.add_argument(
            "--config", type=Path, metavar="FILE", help="settings, as a ROS parameter file"
        )
        if "site" in shared:
            sub.add_argument("site", type=Path, metavar="SITE", help="a folder made by magloc map")
            sub.add_argument("--floor", help="the floor that the start is on")
        if "method" in shared:
            sub.add_argument("--method", choices=METHODS, help="default: field")
        if "recording" in shared:
            sub.add_argument("recording", type=Path, metavar="RECORDING")
        if "recording" in shared or "recordings" in shared:
            sub.add_argument(
                "--topic",
                action="append",
                default=[],
                help="a bag's topic to use where there are several",
            )
        if "waypoints" in shared:
            sub.add_argument(
                "--waypoints",
                type=Path,
                action="append",
                default=[],
                metavar="FILE",
                help="a table of t,x,y; give one for each recording, in their order",
            )
        return sub

    sub = command("map", "build a site from survey walks", "method", "recordings", "waypoints")
    sub.add_argument(
        "recordings",
        type=Path,
        nargs="*",
        metavar="SURVEY",
        help="none: use the survey that SITE holds",
    )
    sub.add_argument("-o", "--output", type=Path, required=True, metavar="SITE")

    sub = command("track", "localize a recording", "site", "method", "recording")
    sub.add_argument("-o", "--output", type=Path, required=True, metavar="TRACK.csv")
    sub.add_argument(
        "--start",
        type=_pose,
        metavar="X,Y[,YAW]",
        help="metres and radians, written as --start=-1,2; without it, search the site",
    )

    sub = command(
        "eval", "errors against the recordings' waypoints", "site", "recordings", "waypoints"
    )
    sub.add_argument("recordings", type=Path, nargs="+", metavar="RECORDING")
    sub.add_argument(
        "--method",
        dest="methods",
        action="append",
        choices=METHODS,
        help="repeat it to compare; default: all that the site has",
    )
    sub.add_argument("--cold", action="store_true", help="do not start from the first waypoint")

    sub = command("convert", "write any recording as a rosbag2", "recording", "waypoints")
    sub.add_argument("-o", "--output", type=Path, required=True, metavar="BAG")

    command("run", "run the four nodes in one process; --ros-args may follow", "site", "method")

    sub = command("play", "publish a recording, with /clock; --ros-args may follow", "recording")
    sub.add_argument("--rate", type=float, default=1.0, help="times real time")
    sub.add_argument("--nodes", type=int, default=0, help="first wait for this many magloc nodes")

    sub = command("demo", "the whole job on a simulated building")
    sub.add_argument("-o", "--output", type=Path, default=Path("magloc-demo"), metavar="FOLDER")
    return parser


def _pose(text: str) -> list[float]:
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        numbers = []
    if len(numbers) not in (2, 3) or not math.isfinite(sum(numbers)):
        raise argparse.ArgumentTypeError(f"expected X,Y or X,Y,YAW, not {text!r}")
    return numbers
