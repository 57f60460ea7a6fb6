"""The default method's accuracy, and the worth of each of its parts.

python -m benchmark.field DATA [accuracy] [cold] [stress] [parts]
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmark import suites
from benchmark.stresses import STRESSES, recalibration
from magloc_ros.localizer import Localizer
from magloc_ros.motion.step_detector import BOUNCE, YAW
from magloc_ros.recordings.recording import Recording, Waypoints
from magloc_ros.samples import Start
from magloc_ros.site.build import build_site
from magloc_ros.site.site import Site
from magloc_ros.smoothing import smoothed

COLD_WALK_M = 30.0  # shorter walks in the mall are not searched for


def _formula(history: Any) -> Any:
    step = history[0][0]
    move = 0.45 * step[BOUNCE] ** 0.25 * min(1, step[BOUNCE] / 1.5) * np.exp(1j * step[YAW]).mean()
    return np.array([[move.real, move.imag, 0.02, 0.02]])


_MODEL, _CLOUD = "locators.particle_model.", "locators.particles."
# What to replace to switch a part off.
PARTS: dict[str, dict[str, Any]] = {
    "preference for surveyed ground": {_MODEL + "OFF_SURVEY_ODDS": 1.0},
    "the survey's directions": {_MODEL + "WAY_POWER": 0.0},
    "ripples": {"site.character.Texture.white_variance": lambda self, *_: np.square(self.noise_ut)},
    "caution on rough surveys": {"site.character.ROUGH_WAYPOINT_M": 1e3},
    "offset estimation": {
        _MODEL + "OFFSET_WALK": 0.0,
        _MODEL + "Site.offset_sigma_ut": property(lambda _: 0.0),
        _MODEL + "FAR_OFFSET_UT": 0.0,
    },
    "jumps in offset and yaw": {_CLOUD + "JUMPS": ()},
    "learned steps": {"motion.steps.shipped": lambda _: _formula},
}


@cache
def _splits(root: Path, suite: str) -> list[suites.Split]:
    return list(getattr(suites, suite)(root))


@cache
def _sites(root: Path, suite: str, _variant: str = "") -> list[Site]:
    return [build_site(split.survey) for split in _splits(root, suite)]


def _first_mark(walk: Recording) -> Start | None:
    return Start(*walk.waypoints.rows[0, 1:3])


def _furthest_mark(walk: Recording) -> Start:
    places = walk.waypoints.rows[:, 1:3]
    return Start(*places[np.linalg.norm(places - places[0], axis=1).argmax()])


def _walks(
    root: Path,
    suite: str,
    start: Callable[[Recording], Start | None] = _first_mark,
    stress: Callable[[Recording], Recording] = lambda walk: walk,
    variant: str = "",
    shift: int = 0,
) -> Iterator[tuple[Site, list[Any], Recording]]:
    """`shift` gives each site the test walks of an earlier split."""
    for number, site in enumerate(_sites(root, suite, variant)):
        for walk in _splits(root, suite)[number - shift].tests:
            length = np.hypot(*np.diff(walk.waypoints.rows[:, 1:3].T)).sum()
            if start(walk) or suite != "mall" or length >= COLD_WALK_M:
                blind = replace(stress(walk), waypoints=Waypoints())
                yield site, list(Localizer(site).track(blind, start(walk))), walk


def _row(label: str, suite: str, walks: Any) -> None:
    figures = suites.figures([walk[1:] for walk in walks], suites.WRONG_M[suite])
    print(
        f"| {suite} | {label} |",
        *(f"{name} {value:.3f} |" for name, value in figures.items()),
        flush=True,
    )


def accuracy(root: Path) -> None:
    for suite in suites.WRONG_M:
        walks = list(_walks(root, suite))
        _row("known start", suite, walks)
        _row("smoothed", suite, [(s, smoothed(p, s.gait, s.wheeled), w) for s, p, w in walks])


def cold(root: Path) -> None:
    for suite in suites.WRONG_M:
        _row("no start", suite, _walks(root, suite, lambda _: None))
    _row("another floor's walks", "mall", _walks(root, "mall", lambda _: None, shift=2))


def stress(root: Path) -> None:
    for label, spoil in STRESSES.items():
        _row(label, "museum", _walks(root, "museum", stress=spoil))
    with patch(f"magloc_ros.{_CLOUD}JUMPS", ()):
        _row("that jump, without jumps", "museum", _walks(root, "museum", stress=recalibration))
    _row("wrong start", "museum", _walks(root, "museum", _furthest_mark))


def parts(root: Path) -> None:
    """With no search beside the tracker, which would hide a part's failures."""
    for suite in ("museum", "mall"):
        _sites(root, suite, "")
        for label, changes in {"nothing": {}, **PARTS}.items():
            with ExitStack() as stack:
                for name, value in {"locators.field.DOUBT": -1.0, **changes}.items():
                    stack.enter_context(patch(f"magloc_ros.{name}", value, create=True))
                variant = label if label == "learned steps" else ""
                _row(f"without {label}", suite, _walks(root, suite, variant=variant))


def main() -> None:
    tables = {table.__name__: table for table in (accuracy, cold, stress, parts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", nargs="*", help=f"of {', '.join(tables)}; default: all")
    args = parser.parse_args()
    for name in args.tables or tables:
        tables[name](args.data)


if __name__ == "__main__":
    main()
