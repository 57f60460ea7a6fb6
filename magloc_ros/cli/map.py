"""`magloc map`"""

from __future__ import annotations

import math
from argparse import Namespace

from magloc_ros.cli.inputs import read_all
from magloc_ros.settings import Settings
from magloc_ros.site.build import build_site
from magloc_ros.site.store import PICTURE, check_replaceable, load_survey, save_site


def run(args: Namespace, settings: Settings) -> None:
    check_replaceable(args.output)
    survey = read_all(args.recordings, args) or load_survey(args.output)
    print(f"Mapping {len(survey)} recording{'s' * (len(survey) != 1)}", flush=True)
    site = build_site(survey, settings)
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
