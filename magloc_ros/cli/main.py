"""The `magloc` command. A subcommand's module loads only when it runs, so `--help` is quick."""

from __future__ import annotations

import argparse
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from magloc_ros.config import load_settings
from magloc_ros.errors import MaglocError

# Each is a module here, with `add_arguments(parser)` and `run(args, settings)`.
COMMANDS = {
    "map": "build a site from survey walks",
    "track": "localize a recording",
    "eval": "errors against the recordings' waypoints",
    "check": "what a recording holds, and what is wrong with it",
    "calibrate": "fit a magnetometer's hard and soft iron",
    "convert": "write any recording as a rosbag2",
    "run": "run the four nodes in one process; --ros-args may follow",
    "play": "publish a recording, with /clock; --ros-args may follow",
    "bridge": "a live phone onto the topics, with its web page; --ros-args may follow",
    "demo": "the whole job on a simulated building",
}


def main(argv: Sequence[str] | None = None) -> None:
    # Every matrix here is small, and idle BLAS threads spin on the cores of other processes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(20_000)  # samples come by the million, and form no cycles
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name need not fit the encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="magloc: %(message)s")
    words = list(sys.argv[1:] if argv is None else argv)
    split = words.index("--ros-args") if "--ros-args" in words else len(words)
    parser = _parser(words[0] if words else "")
    args = parser.parse_args(words[:split])
    args.ros_args = words[split:]
    if args.ros_args and "--ros-args" not in COMMANDS[args.command]:
        parser.error(f"{args.command} takes no --ros-args")
    try:
        chosen = {name: vars(args).get(name) for name in ("method", "floor")}
        changes = {name: value for name, value in chosen.items() if value is not None}
        args.run(args, load_settings(args.config).updated(changes))
    except MaglocError as error:
        parser.exit(2, f"magloc {args.command}: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130)
    except BrokenPipeError:
        os._exit(141)  # flushing the closed pipe on the way out would fail again


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "magloc", description="Indoor localization from a building's magnetic field."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, job in COMMANDS.items():
        command = commands.add_parser(name, help=job, description=job)
        if name == chosen:
            module = import_module(f"magloc_ros.cli.{name}")
            module.add_arguments(command)
            command.add_argument(
                "--config", type=Path, metavar="FILE", help="settings, as a ROS parameter file"
            )
            command.set_defaults(run=module.run)
    return parser
