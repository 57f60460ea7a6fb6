"""`magloc eval`"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from magloc_ros.cli import options
from magloc_ros.cli.inputs import read_all
from magloc_ros.errors import MaglocError
from magloc_ros.evaluation.metrics import Errors, compare, summarise
from magloc_ros.localizer import Localizer
from magloc_ros.recordings.geographic import in_metres
from magloc_ros.recordings.recording import Recording
from magloc_ros.samples import Start
from magloc_ros.settings import Settings
from magloc_ros.settings.methods import METHODS
from magloc_ros.site.site import Site
from magloc_ros.site.store import load_site


def add_arguments(parser: ArgumentParser) -> None:
    options.add_site(parser)
    parser.add_argument("recordings", type=Path, nargs="+", metavar="RECORDING")
    parser.add_argument(
        "--method",
        dest="methods",
        action="append",
        choices=METHODS,
        help="repeat it to compare; default: all that the site has",
    )
    parser.add_argument("--cold", action="store_true", help="do not start from the first waypoint")
    options.add_waypoints(parser)
    options.add_topic(parser)


def run(args: Namespace, settings: Settings) -> None:
    site = load_site(args.site)
    recordings = [_on_site(each, site) for each in read_all(args.recordings, args)]
    table = {}
    for method in args.methods or METHODS:
        progress = tqdm(recordings, method, unit="walk", disable=None, leave=False)
        chosen = replace(settings, method=method)
        table[method] = summarise([_errors(site, chosen, each, args.cold) for each in progress])
    print(f"{'method':<11}" + "".join(f"{name:>9}" for name in table[method]))
    for method, figures in table.items():
        marks, *rest = figures.values()
        print(f"{method:<11}{marks:>9}" + "".join(f"{value:>9.2f}" for value in rest))
    print("Errors in metres. claimed: share tracking. coverage: share of those in the 95% ellipse.")


def _on_site(recording: Recording, site: Site) -> Recording:
    marks = recording.waypoints
    if len(marks) < 2:
        raise MaglocError(f"{recording.name}: needs two or more waypoints to be scored")
    if not marks.geographic:
        return recording
    if site.origin is None:
        raise MaglocError(f"{recording.name}: has waypoints in degrees, but the site's were metres")
    return replace(recording, waypoints=in_metres(marks, site.origin))


def _errors(site: Site, settings: Settings, recording: Recording, cold: bool) -> Errors:
    marks = recording.waypoints
    if marks.floors[0] in site.floors and not settings.floor:
        settings = replace(settings, floor=marks.floors[0])
    start = None if cold else Start(*marks.rows[0, 1:3].tolist())
    return compare(list(Localizer(site, settings).track(recording, start)), marks)
