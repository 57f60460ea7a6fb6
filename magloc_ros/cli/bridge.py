"""`magloc bridge`"""

from __future__ import annotations

import asyncio
import logging
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from ipaddress import ip_address
from pathlib import Path

from magloc_ros.bridge.bridge import Bridge
from magloc_ros.bridge.invitation import invite, token_of
from magloc_ros.bridge.sensor_server import url_of
from magloc_ros.bridge.serving import Job, serving
from magloc_ros.errors import MaglocError
from magloc_ros.nodes.process import StopRequest, has_ros, require_ros
from magloc_ros.recordings.points import read_points
from magloc_ros.settings import Settings

_POLL_S = 0.1


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "folder",
        type=Path,
        nargs="?",
        default=Path("magloc-bridge"),
        metavar="FOLDER",
        help="where plans, walks and the site are kept; default: magloc-bridge",
    )
    add(
        "--listen",
        type=ip_address,
        default="127.0.0.1",
        metavar="ADDRESS",
        help="0.0.0.0 serves the network; default: this computer alone",
    )
    add("--port", type=int, default=8765, help="default: 8765; 0 takes any free one")
    add(
        "--sensorserver",
        action="append",
        default=[],
        metavar="HOST[:PORT]",
        help="connect to a phone that runs SensorServer; may be repeated",
    )
    add("--site", type=Path, help="locate on this site, in place of the folder's own")
    add("--points", metavar="FILE", help="a table of name,x,y, for annotations")
    add("--floor", help="the floor of marks that name none")
    add("--no-ros", action="store_true", help="publish nothing, even if ROS is installed")


def run(args: Namespace, settings: Settings) -> None:
    if not 0 <= args.port < 2**16:
        raise MaglocError(f"--port must be from 0 to 65535, not {args.port}")
    if args.points and not Path(args.points).is_file():
        raise MaglocError(f"{args.points}: no such file")
    if args.ros_args and not args.no_ros:
        require_ros()
    logging.getLogger("magloc_ros.bridge").setLevel(logging.INFO)
    # A launch file passes an option that is not set as an empty one.
    phones = [url_of(address) for address in args.sensorserver if address]
    points = read_points(Path(args.points)) if args.points else {}
    bridge, stop = Bridge(args.folder, settings, args.site, points), StopRequest()
    token, listen = token_of(args.folder), str(args.listen)
    jobs: list[Job] = []

    async def serve() -> None:
        async with serving(bridge, token, listen, args.port, phones, jobs) as port:
            print("Publishing on ROS 2." if jobs else "Running without ROS.")
            invite(listen, port, token)
            while not stop.made:
                await asyncio.sleep(_POLL_S)

    with ExitStack() as stack:
        if has_ros() and not args.no_ros:
            from magloc_ros.nodes.bridge import BridgeNode
            from magloc_ros.nodes.runtime import running

            ros = stack.enter_context(running("bridge", args.ros_args))
            jobs.append(BridgeNode(ros, bridge).run)
        asyncio.run(serve())
