"""The report's pictures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

from magloc_ros.evaluation.picture import draw_floor, map_panels, strength_scale
from magloc_ros.evaluation.plan import Plan
from magloc_ros.evaluation.trial import Trial, errors_of
from magloc_ros.geometry import Points
from magloc_ros.samples import Array
from magloc_ros.site.site import Site

Trials = Mapping[str, Sequence[Trial]]
STAGES = {"fused": "After fusion", "fixes": "Fixes alone"}
DISTANCE_BINS = 12
HEAT_CELLS = 36  # along the longer side


def _distances(trials: Sequence[Trial], stage: str) -> Array:
    return np.concatenate([np.empty(0), *(each.distance_m for each in errors_of(trials, stage))])


def _by_stage(height: float) -> tuple[Figure, list[tuple[Axes, str]]]:
    figure = Figure(figsize=(11, height), layout="constrained")
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, title in zip(panels, STAGES.values(), strict=True):
        axes.set(title=title, xlabel="error (m)", xscale="log")
        axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
        axes.grid(which="both", alpha=0.25)
    return figure, list(zip(panels, STAGES, strict=True))


def cdfs(trials: Trials) -> Figure:
    figure, panels = _by_stage(4)
    for axes, stage in panels:
        for method, walks in trials.items():
            errors = np.sort(_distances(walks, stage)).clip(0.01)
            axes.step(errors, np.linspace(0, 1, len(errors) + 1)[1:], where="post", label=method)
    panels[0][0].set(ylabel="share of waypoints", ylim=(0, 1.01))
    panels[0][0].legend()
    return figure


def boxes(trials: Trials) -> Figure:
    figure, panels = _by_stage(1.4 + 0.45 * len(trials))
    for axes, stage in panels:
        for row, walks in enumerate(trials.values()):
            if len(errors := _distances(walks, stage).clip(0.01)):
                low, q1, median, q3, high = np.percentile(errors, [5, 25, 50, 75, 95])
                beyond = errors[(errors < low) | (errors > high)]
                axes.plot([low, high], [row, row], beyond, 0 * beyond + row, ".", color=f"C{row}")
                axes.barh(row, q3 - q1, 0.6, q1, color=f"C{row}", zorder=2)
                axes.vlines(median, row - 0.3, row + 0.3, "black", zorder=3)
    panels[0][0].set_yticks(range(len(trials)), list(trials))
    panels[0][0].invert_yaxis()
    return figure


def by_distance(trials: Trials) -> Figure:
    figure = Figure(figsize=(11, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="distance walked (m)", ylabel="error (m)", yscale="log")
    for number, (method, walks) in enumerate(trials.items()):
        walked = np.concatenate([np.cumsum(abs(np.diff(walk.truth))) for walk in walks])
        errors, colour = _distances(walks, "fused").clip(0.01), f"C{number}"
        bins = np.array_split(np.argsort(walked), min(DISTANCE_BINS, len(walked)))
        middles = np.array([(np.median(walked[i]), np.median(errors[i])) for i in bins])
        axes.plot(walked, errors, ".", color=colour, alpha=0.25, markersize=4)
        axes.plot(*middles.T, "o-", color=colour, label=method, zorder=3)
    axes.yaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.grid(which="both", alpha=0.25)
    figure.legend(loc="outside right upper")
    return figure


class FloorCharts:
    """One floor, with a panel a method."""

    def __init__(self, site: Site, floor: int, trials: Trials, plan: Plan | None) -> None:
        self._site, self._floor, self._trials = site, floor, trials
        self._plan = plan if plan and plan.floor == floor else None
        walks = next(iter(trials.values()))
        self.marks: Points = np.concatenate([w.truth[self._here(w.marks.floors)] for w in walks])

    def _here(self, floors: Any) -> Any:
        """A waypoint that names no floor could be on any."""
        name = self._site.floors[self._floor]
        return np.isin(floors, ["", name]) | (not name)

    def _panels(self) -> tuple[Figure, list[Axes]]:
        x, y = self.marks.real, self.marks.imag
        margin = 0.08 * max(np.ptp(x), np.ptp(y)) + self._site.texture.fine_m
        view = np.array([complex(x.min(), y.min()), complex(x.max(), y.max())])
        view += np.array([-1 - 1j, 1 + 1j]) * margin
        figure, panels = map_panels(len(self._trials), view)
        for axes in panels:
            axes.set(xlim=view.real, ylim=view.imag)
            if plan := self._plan:
                axes.imshow(np.asarray(plan.image), extent=plan.extent, alpha=0.5)
        return figure, panels

    def tracks(self) -> Figure:
        (figure, panels), scale = self._panels(), strength_scale(self._site)
        for axes, (method, walks) in zip(panels, self._trials.items(), strict=True):
            image = draw_floor(axes, self._site, self._floor, scale)
            image.set_alpha(0.55 * np.asarray(image.get_alpha()))
            for walk in walks:
                x, y = np.where(self._here(walk.track_floors), walk.track.T[1:3], np.nan)
                axes.plot(x, y, color="crimson", linewidth=0.8)
            axes.plot(self.marks.real, self.marks.imag, "k.", markersize=3)
            axes.set_title(method)
        figure.colorbar(image, ax=panels, label="field strength (µT)", shrink=0.6)
        return figure

    def heat(self) -> Figure:
        figure, panels = self._panels()
        every = np.concatenate([_distances(walks, "fused") for walks in self._trials.values()])
        scale = PowerNorm(0.5, 0, float(np.percentile(every, 90)))
        for axes, (method, walks) in zip(panels, self._trials.items(), strict=True):
            (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
            cell = max(right - left, top - bottom) / HEAT_CELLS
            edges = [np.arange(left, right + cell, cell), np.arange(bottom, top + cell, cell)]
            here = np.concatenate([self._here(walk.marks.floors[1:]) for walk in walks])
            at = np.concatenate([walk.truth[1:] for walk in walks])[here]
            total, count = (
                np.histogram2d(at.real, at.imag, edges, weights=weights)[0]
                for weights in (_distances(walks, "fused")[here], None)
            )
            mean = np.ma.divide(total, count).T
            mesh = axes.pcolormesh(*edges, mean, norm=scale, cmap="plasma")
            axes.set_title(method)
        figure.colorbar(mesh, ax=panels, label="mean error (m)", shrink=0.6, extend="max")
        return figure
