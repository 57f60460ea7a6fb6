"""`magloc map`"""

from __future__ import annotations

import math
from argparse import ArgumentParser, Namespace
from pathlib import Path

from magloc_ros.cli import options
from magloc_ros.cli.inputs import read_all
from magloc_ros.errors import MaglocError
from magloc_ros.recordings.recording import Recording
from magloc_ros.settings import Settings
from magloc_ros.site.build import build_site
from magloc_ros.site.store import PICTURE, check_replaceable, load_origin, load_survey, save_site


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "recordings",
        type=Path,
        nargs="*",
        metavar="SURVEY",
        help="none: use the survey that SITE holds",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="SITE")
    parser.add_argument(
        "--update",
        action="store_true",
        help="keep SITE's survey; a recording replaces one of its name",
    )
    parser.add_argument(
        "--remove",
        action="append",
        default=[],
        metavar="NAME",
        help="drop a recording from SITE's survey",
    )
    options.add_method(parser)
    options.add_waypoints(parser)
    options.add_topic(parser)


def run(args: Namespace, settings: Settings) -> None:
    check_replaceable(args.output)
    survey, origin = read_all(args.recordings, args), None
    if args.update or args.remove or not survey:
        survey, origin = _updated(args.output, survey, args.remove), load_origin(args.output)
    print(f"Mapping {len(survey)} recording{'s' * (len(survey) != 1)}", flush=True)
    site = build_site(survey, origin)
    save_site(site, args.output)
    area = len(site.field.surveyed()[0]) * site.field.cell_m**2
    print(
        f"  floors            {len(site.floors)}\n"
        f"  surveyed ground   {area:.0f} m2\n"
        f"  magnetic north    {math.degrees(site.north):.0f} degrees from the x axis\n"
        f"  field detail      {site.texture.fine_m:.1f} m, in cells of {site.field.cell_m:.2f} m\n"
        f"  waypoint error    {site.gait.waypoint_sigma_m:.2f} m\n"
        f"  odometry scale    {site.gait.scale:.2f}\n"
        f"Wrote {args.output}, with a picture in {PICTURE}"
    )


def _updated(site: Path, new: list[Recording], removed: list[str]) -> list[Recording]:
    stored = load_survey(site)
    names = [recording.name for recording in stored]
    dropped = {Path(name).name for name in removed}
    if unknown := sorted(dropped - set(names)):
        raise MaglocError(f"{site}: its survey has no {unknown[0]!r}; the manifest lists the names")
    dropped |= {Path(recording.name).name for recording in new}
    for name in sorted(dropped & set(names)):
        if names.count(name) > 1:
            raise MaglocError(f"{site}: {names.count(name)} of its recordings are named {name!r}")
        print(f"Dropping the stored {name}")
    survey = [recording for recording in stored if recording.name not in dropped] + new
    if not survey:
        raise MaglocError(f"{site}: that would leave no survey")
    return survey
