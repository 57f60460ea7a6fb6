"""`magloc map`"""

from __future__ import annotations

import math
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from magloc_ros.cli import options
from magloc_ros.cli.inputs import read_all
from magloc_ros.errors import MaglocError
from magloc_ros.evaluation.picture import draw_site
from magloc_ros.evaluation.survey_quality import survey_quality
from magloc_ros.recordings.correction import corrected
from magloc_ros.recordings.recording import Recording
from magloc_ros.settings import Settings
from magloc_ros.settings.methods import FILTERS, NETWORKS
from magloc_ros.site.build import Registration, register, site_of
from magloc_ros.site.site import Site
from magloc_ros.site.store import (
    PICTURE,
    QUALITY,
    basis_of,
    check_replaceable,
    load_origin,
    load_survey,
    load_trained,
    save_site,
)
from magloc_ros.training.extra import require_torch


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
    parser.add_argument(
        "--search",
        action="store_true",
        help="tune the method's network by particle swarm; run it again to resume",
    )
    parser.add_argument(
        "--cluster", metavar="ADDRESS", help="a Dask scheduler that runs the search's trials"
    )
    parser.add_argument(
        "--adapt-heading",
        action="store_true",
        help="fit the heading network to this survey, if that helps on held-out walks",
    )
    options.add_waypoints(parser)
    options.add_topic(parser)


def run(args: Namespace, settings: Settings) -> None:
    check_replaceable(args.output)
    _check_training(args, settings)
    survey = new = [corrected(each, settings) for each in read_all(args.recordings, args)]
    origin = None
    if args.update or args.remove or not survey:
        survey, origin = _updated(args.output, survey, args.remove), load_origin(args.output)
    print(f"Mapping {len(survey)} recording{'s' * (len(survey) != 1)}", flush=True)
    registration = register(survey, origin)
    if survey is not new:  # a retake that is left out must not cost the walk that it replaces
        used = {id(each) for each in registration.survey.recordings}
        if unused := [each.name for each in new if id(each) not in used]:
            raise MaglocError(f"{unused[0]}: cannot be used, so the site is left as it was")
    checkpoint = Path(f"{args.output.resolve()}.search.json") if args.search else None
    site = site_of(registration)
    quality = survey_quality(registration, site)
    site = _trained(site, registration, args, settings, checkpoint)
    save_site(site, args.output, {PICTURE: draw_site(site), QUALITY: quality.png})
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    area = len(site.field.surveyed()[0]) * site.field.cell_m**2
    print(
        f"  floors            {len(site.floors)}\n"
        f"  surveyed ground   {area:.0f} m2\n"
        f"  magnetic north    {math.degrees(site.north):.0f} degrees from the x axis\n"
        f"  field detail      {site.texture.fine_m:.1f} m, in cells of {site.field.cell_m:.2f} m\n"
        f"  waypoint error    {site.gait.waypoint_sigma_m:.2f} m\n"
        f"  odometry scale    {site.gait.scale:.2f}\n"
        f"  methods           {', '.join(site.methods(settings.published))}"
    )
    print(*(f"  {line}" for line in quality.lines), sep="\n")
    print(f"Wrote {args.output}, with the field in {PICTURE} and where to walk again in {QUALITY}")


def _check_training(args: Namespace, settings: Settings) -> None:
    if args.search and settings.method not in NETWORKS:
        raise MaglocError(f"--search tunes a network; give --method {' or '.join(NETWORKS)}")
    if args.cluster is not None and not args.search:
        raise MaglocError("--cluster runs a search's trials; give --search too")
    if settings.method in NETWORKS:
        require_torch(f"training {settings.method}")
    if args.adapt_heading:
        require_torch("adapting the heading")


def _trained(
    site: Site,
    registration: Registration,
    args: Namespace,
    settings: Settings,
    checkpoint: Path | None,
) -> Site:
    earlier, basis = load_trained(args.output)
    if settings.method in FILTERS and not (earlier or args.adapt_heading):
        return site
    # These take a second to load.
    from magloc_ros.training.upkeep import Upkeep
    from magloc_ros.training.workers import workers_at

    same = basis == basis_of(registration.survey.recordings, site.origin)
    with workers_at(args.cluster) as workers:
        upkeep = Upkeep(site, registration, settings, earlier, same, workers)
        return replace(site, trained=upkeep.trained(args.adapt_heading, checkpoint))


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
