"""`magloc run`: the four stages in one node."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from magloc_ros.cli import options
from magloc_ros.nodes.__main__ import serve
from magloc_ros.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    options.add_site(parser)
    options.add_method(parser)


def run(args: Namespace, settings: Settings) -> None:
    serve(None, args.ros_args, settings, args.site)
