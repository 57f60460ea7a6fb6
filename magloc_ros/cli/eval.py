"""`magloc eval`"""

from __future__ import annotations

import json
import math
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from magloc_ros.cli import options
from magloc_ros.cli.inputs import read_all
from magloc_ros.errors import MaglocError
from magloc_ros.evaluation.metrics import WRONG_M
from magloc_ros.evaluation.plan import Plan, read_plan
from magloc_ros.evaluation.track_file import write_tum
from magloc_ros.evaluation.trial import Figures, Trial, figures_of, run_trial
from magloc_ros.output import replacing_file
from magloc_ros.recordings.geographic import in_metres
from magloc_ros.recordings.recording import Recording
from magloc_ros.settings import Settings
from magloc_ros.settings.methods import FILTERS, METHODS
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
    parser.add_argument(
        "--wrong",
        type=float,
        default=WRONG_M,
        metavar="METRES",
        help="a claimed pose further off is wrong; default: %(default)g",
    )
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="write a page of charts")
    parser.add_argument(
        "--plan",
        nargs=5,
        metavar=("IMAGE", "LEFT", "BOTTOM", "RIGHT", "TOP"),
        help="a floor plan for the report, and its edges in the site's metres",
    )
    parser.add_argument("--tum", type=Path, metavar="FOLDER", help="write tracks that evo reads")
    options.add_waypoints(parser)
    options.add_topic(parser)


def run(args: Namespace, settings: Settings) -> None:
    _check(args)
    site = load_site(args.site)
    methods = dict.fromkeys(args.methods or site.methods(settings.published))
    for method in methods.keys() - FILTERS:
        site.model(method, settings.published)  # refuses an untrained one before any is run
    plan = _plan(args.plan, site, settings.floor) if args.plan else None
    recordings = [_on_site(each, site) for each in read_all(args.recordings, args)]
    trials = {
        method: [
            run_trial(site, replace(settings, method=method), each, args.cold)
            for each in tqdm(recordings, method, unit="walk", disable=None, leave=False)
        ]
        for method in methods
    }
    figures = figures_of(trials, args.wrong)
    print(_json(figures) if args.json else _text(figures, args.wrong), flush=True)
    if args.tum:
        _write_tracks(trials, args.tum)
    if args.report:
        from magloc_ros.evaluation.report import page  # Matplotlib takes half a second to load

        title = f"{args.site.resolve().name}, from {'cold' if args.cold else 'a known start'}"
        html = page(title, site, trials, figures, args.wrong, plan)
        with replacing_file(args.report) as draft:
            draft.write_text(html, "utf-8", errors="replace")


def _check(args: Namespace) -> None:
    # With its name forgotten, --report would take a recording's, and replace it.
    if args.report and args.report.suffix.lower() not in (".html", ".htm"):
        raise MaglocError(f"{args.report}: a report's name must end in .html")
    if args.tum and args.tum.exists() and not args.tum.is_dir():
        raise MaglocError(f"{args.tum}: is a file; name a folder for the tracks")
    if args.plan and not args.report:
        raise MaglocError("--plan is drawn in the report; give --report too")
    if not 0 < args.wrong < math.inf:
        raise MaglocError(f"--wrong must be a distance above 0, not {args.wrong}")


def _plan(words: Sequence[str], site: Site, floor: str) -> Plan:
    floors = site.floors_named(floor)
    if len(floors) > 1:
        raise MaglocError(f"{words[0]}: the site has several floors; say which with --floor")
    return read_plan(Path(words[0]), words[1:], floors[0])


def _on_site(recording: Recording, site: Site) -> Recording:
    marks = recording.waypoints
    if len(marks) < 2:
        raise MaglocError(f"{recording.name}: needs two or more waypoints to be scored")
    if not marks.geographic:
        return recording
    if site.origin is None:
        raise MaglocError(f"{recording.name}: has waypoints in degrees, but the site's were metres")
    return replace(recording, waypoints=in_metres(marks, site.origin))


def _text(figures: Figures, wrong_m: float) -> str:
    names = next(iter(figures.values()))["fused"]
    lines = [f"{'method':<10}" + "".join(f"{name:>9}" for name in names)]
    for method, stages in figures.items():
        marks, *rest = stages["fused"].values()
        lines.append(f"{method:<10}{marks:>9}" + "".join(f"{value:>9.2f}" for value in rest))
    lines.append("Errors in metres. claimed: share tracking. Of those, coverage: share in the 95%")
    return "\n".join([*lines, f"ellipse, and wrong: share over {wrong_m:g} m off."])


def _json(figures: Figures) -> str:
    """JSON has no NaN, so a figure with no value is null."""
    return json.dumps(json.loads(json.dumps(figures), parse_constant=lambda _: None), indent=2)


def _write_tracks(trials: Mapping[str, Sequence[Trial]], folder: Path) -> None:
    for number, walks in enumerate(zip(*trials.values(), strict=True), start=1):
        stem = f"{number}-{Path(walks[0].name).stem}"  # two recordings may share a name
        truth, legs = walks[0].marks.rows.copy(), np.angle(np.diff(walks[0].truth))
        truth[:, 3] = np.where(np.isnan(truth[:, 3]), np.r_[legs[0], legs], truth[:, 3])
        write_tum(truth, folder / f"{stem}.truth.tum")
        for method, walk in zip(trials, walks, strict=True):
            write_tum(walk.track, folder / f"{stem}.{method}.tum")
