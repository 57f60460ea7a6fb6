"""`magloc play`: a recording onto the sensor topics."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from magloc_ros.cli import options
from magloc_ros.errors import MaglocError
from magloc_ros.nodes.process import StopRequest, require_ros
from magloc_ros.recordings.reader import read_recording
from magloc_ros.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    options.add_recording(parser)
    parser.add_argument("--rate", type=float, default=1.0, help="times real time")
    parser.add_argument(
        "--nodes", type=int, default=0, help="first wait for this many magloc nodes"
    )


def run(args: Namespace, settings: Settings) -> None:
    if not args.rate > 0:
        raise MaglocError(f"--rate must be above 0, not {args.rate}")
    require_ros()
    recording = read_recording(args.recording, topics=args.topic)
    stop = StopRequest()
    from magloc_ros.nodes.player import Player
    from magloc_ros.nodes.runtime import running

    with running("player", args.ros_args, stop) as ros:
        player = Player(ros, recording, settings)
        player.wait_for_subscribers(args.nodes)
        player.play(args.rate)
