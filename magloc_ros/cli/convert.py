"""`magloc convert`"""

from __future__ import annotations

from argparse import Namespace

from magloc_ros.cli.inputs import read_all
from magloc_ros.recordings.bag_writer import write_bag
from magloc_ros.settings import Settings


def run(args: Namespace, settings: Settings) -> None:
    write_bag(read_all([args.recording], args)[0], args.output)
