"""The heading methods on held-out walks: the first paper's table 2, on public data.

python -m benchmark.headings DATA [--quick]
"""

from __future__ import annotations

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmark import suites
from magloc_ros.geometry import wrap
from magloc_ros.heading.filters import FieldSplitter
from magloc_ros.heading.lanes import AlongLanes, lane_density
from magloc_ros.heading.stage import Headings
from magloc_ros.motion.attitude import Attitude
from magloc_ros.motion.levelling import LevelField, Levelling
from magloc_ros.pipeline import Pipeline
from magloc_ros.recordings.recording import Recording
from magloc_ros.samples import Array, Heading
from magloc_ros.settings import Settings
from magloc_ros.site.build import register, site_of
from magloc_ros.site.site import Site

NETWORKS = ("lstm", "bilstm", "learned")
# Adapting learns routes, and only the museum's test walks repeat its survey's.
ADAPTED: dict[str, tuple[str, ...]] = {"Museum": NETWORKS, "Mall": ()}


def table(data_root: Path, adapted: bool = True) -> str:
    """Markdown. `adapted` adds networks trained on the survey, which takes most of the time."""
    legs: dict[str, dict[str, list[Array]]] = defaultdict(lambda: defaultdict(list))
    cpu_s: dict[str, float] = defaultdict(float)
    data_s: dict[str, float] = defaultdict(float)
    for suite, splits in ("Museum", suites.museum(data_root)), ("Mall", suites.mall(data_root)):
        for split in splits:
            forms = ADAPTED[suite] * adapted
            site = _site(split.survey, forms)
            for recording in split.tests:
                pipeline = Pipeline([Levelling(False)], [Attitude, LevelField])
                levelled = [each for s in recording.samples() for each in pipeline.update(s)]
                for name, stage in _stages(site, forms):
                    began = time.process_time()
                    headings = [each for sample in levelled for each in stage.update(sample)]
                    cpu_s[name] += time.process_time() - began
                    data_s[name] += levelled[-1].stamp - levelled[0].stamp
                    legs[name][suite].append(_by_leg(headings, recording, site))
    lines = [
        "| Heading | Museum mean | RMSE | In 95% | Mall mean | RMSE | In 95% | ms a second |",
        "| --- |" + " ---: |" * 7,
    ]
    for name, by_suite in legs.items():
        cells = [name]
        for miss, sigma in map(np.hstack, by_suite.values()):
            cells += [f"{miss.mean():.1f}°", f"{np.sqrt(np.mean(miss**2)):.1f}°"]
            cells.append(f"{np.mean(miss < 1.96 * sigma):.2f}")
        cells += [""] * (7 - len(cells))
        lines.append(f"| {' | '.join(cells)} | {1e3 * cpu_s[name] / data_s[name]:.2f} |")
    counts = (
        f"{np.hstack(each).shape[1]} {name.lower()}" for name, each in legs["`learned`"].items()
    )
    return "\n".join([*lines, "", f"Over {' and '.join(counts)} legs."])


def _site(survey: list[Recording], forms: tuple[str, ...]) -> Site:
    registration, files = register(survey), {}
    for form in forms:
        from magloc_ros.training.heading import adapt  # needs torch

        files.update(adapt(registration, Settings(heading=form)))
    return replace(site_of(registration), trained={"heading": files})


def _stages(site: Site, forms: tuple[str, ...]) -> Iterator[tuple[str, Headings]]:
    plain, default = replace(site, trained={}), Settings()
    for form in ("quaternion", "compass", *NETWORKS):
        yield f"`{form}`", Headings(plain, Settings(heading=form))
    yield "`learned`, with no site", Headings(None, default)
    without = AlongLanes(FieldSplitter(), lane_density(site))
    yield "`learned`, with no network", Headings(plain, default, without)
    for form in forms:
        yield f"`{form}`, adapted", Headings(site, Settings(heading=form))


def _by_leg(headings: list[Heading], recording: Recording, site: Site) -> Array:
    """The error and the sigma, in degrees, of the heading known in the middle of each long leg."""
    t, x, y, _ = recording.waypoints.rows.T
    legs, rows = np.diff(x + 1j * y), np.array(headings)
    known = rows[(np.searchsorted(rows[:, 0], (t[1:] + t[:-1]) / 2, "right") - 1).clip(0)]
    miss = abs(wrap(known[:, 1] + site.yaw_from_heading - np.angle(legs)))
    return np.asarray(np.degrees([miss, np.sqrt(known[:, 2])])[:, abs(legs) >= suites.LONG_LEG_M])


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare the heading methods.")
    parser.add_argument("data", type=Path)
    parser.add_argument("--quick", action="store_true", help="leave out the adapted networks")
    args = parser.parse_args()
    print(table(args.data, adapted=not args.quick))


if __name__ == "__main__":
    main()
