"""How good a survey is, and where to walk again."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from magloc_ros.evaluation.cross_validation import cross_validate
from magloc_ros.evaluation.picture import map_panels, png_of
from magloc_ros.geometry import wrap
from magloc_ros.samples import Array
from magloc_ros.site.build import Registration
from magloc_ros.site.readings import Readings
from magloc_ros.site.site import Site

SINGLE, AGREE, DISAGREE = range(3)
LOOKS = {
    SINGLE: ("one pass", "#a0a0a0"),
    AGREE: ("passes agree", "#2b7bba"),
    DISAGREE: ("passes disagree", "#e6550d"),
}
NEIGHBOURS = 24
COARSEST_M = 4.5  # a fine scale longer than this shows rough waypoints, not a smooth field
NEAR_SCALES = 0.35  # passes this many of the field's fine scales apart can be compared
DISAGREEMENT = 3.5  # times the survey's usual difference between passes
WALK_DISAGREEMENT = 2.5  # the same, for the median over a walk
SMOOTHING = 5  # readings along a walk
FEWEST_COMPARED = 12  # readings, to judge a whole walk by
LEG_SIGMAS, LEG_SHARE = 4.0, 0.35  # of the waypoints' error, and of a leg's length
LEAST_MISS_SCALES = 0.6  # a smaller fault hardly blurs the map
ASKEW = np.radians(50)
MOST_NAMED = 8


class Quality(NamedTuple):
    lines: list[str]
    png: bytes
    suspects: dict[int, str]  # a walk's place in the survey, and what is wrong with it


def survey_quality(registration: Registration, site: Site) -> Quality:
    readings = registration.fit.readings
    differences = _differences(readings, NEAR_SCALES * _detail_m(site))
    kinds = _kinds(differences)
    found = sorted(_faults(registration, site, differences), reverse=True)
    suspects: dict[int, str] = {}
    for _, number, fault in found:
        suspects.setdefault(number, fault)
    single, agree, disagree = np.bincount(kinds, minlength=3) / len(kinds)
    lines = [
        f"passes            {agree:.0%} agree, {disagree:.0%} disagree, {single:.0%} walked once",
        f"expected error    {_expectation(registration)}",
    ]
    for number, fault in list(suspects.items())[:MOST_NAMED]:
        name = Path(registration.survey.recordings[number].name).name
        lines.append(f"check walk {number + 1:<6} {name}: {fault}")
    if len(suspects) > MOST_NAMED:
        rest = ", ".join(str(number + 1) for number in list(suspects)[MOST_NAMED:])
        lines.append(f"also check walks  {rest}")
    return Quality(lines, _picture(site, readings, kinds, suspects), suspects)


def _detail_m(site: Site) -> float:
    return min(site.texture.fine_m, COARSEST_M)


def _expectation(registration: Registration) -> str:
    errors, walks = cross_validate(registration)
    if not walks:
        return "unknown, since no walk can be spared to test the map"
    median, p90 = np.percentile(errors, [50, 90])
    return (
        f"median {median:.2f} m, mean {errors.mean():.2f} m, 90% within {p90:.2f} m "
        f"({walks} walks left out and tracked)"
    )


def _differences(readings: Readings, near_m: float) -> Array:
    """Of each reading from the nearby walk that matches best, over the median; NaN with none."""
    at, walk = readings.position, readings.walk
    points = np.column_stack([at.real, at.imag, readings.floor * 2 * near_m])
    apart, other = KDTree(points).query(points, NEIGHBOURS, distance_upper_bound=near_m)
    other = other.clip(max=len(at) - 1)
    usable = np.isfinite(apart) & (walk[other] != walk[:, None])
    difference = np.linalg.norm(readings.field_ut[other] - readings.field_ut[:, None], axis=2)
    # Neighbours come nearest first, so a walk that is listed earlier has been compared already.
    earlier = np.tri(NEIGHBOURS, k=-1, dtype=bool)
    usable &= ~((walk[other][:, :, None] == walk[other][:, None]) & earlier).any(axis=2)
    best = np.where(usable, difference, np.inf).min(axis=1)
    compared = usable.any(axis=1)
    usual = np.median(best[compared]) + 1e-6 if compared.any() else 1.0
    return np.asarray(np.where(compared, best / usual, np.nan))


def _kinds(differences: Array) -> Any:
    compared = np.isfinite(differences)
    odd_near, compared_near = (
        np.convolve(each, np.ones(SMOOTHING), "same")
        for each in (differences > DISAGREEMENT, compared)
    )
    return np.where(compared, np.where(2 * odd_near >= compared_near, DISAGREE, AGREE), SINGLE)


def _faults(
    registration: Registration, site: Site, differences: Array
) -> Iterator[tuple[float, int, str]]:
    """How many times over its limit each fault is, its walk, and a description."""
    readings, placement = registration.fit.readings, registration.placement
    bounds = np.searchsorted(readings.walk, np.arange(len(placement.yaw) + 1))
    for number, walk in enumerate(registration.survey.walks):
        miss, excess = _leg_misses(walk, placement.yaw[number], site)
        if excess[leg := int(excess.argmax())] > 1:
            fault = f"waypoints {leg + 1} and {leg + 2} are {miss[leg]:.1f} m off its odometry"
            yield excess[leg], number, fault
        own = differences[bounds[number] : bounds[number + 1]]
        own = own[np.isfinite(own)]
        if len(own) >= FEWEST_COMPARED and (ratio := float(np.median(own))) > WALK_DISAGREEMENT:
            fault = f"its field differs from other walks' {ratio:.1f} times as much as is usual"
            yield ratio / WALK_DISAGREEMENT, number, fault
        if len(pointing := _compass(walk, placement.yaw[number])) >= FEWEST_COMPARED:
            turn = abs(wrap(float(np.angle(pointing.sum())) - site.north))
            if turn > ASKEW:
                fault = f"its waypoints run {np.degrees(turn):.0f} degrees off its compass"
                yield turn / ASKEW, number, fault


def _leg_misses(walk: Any, yaw: Array, site: Site) -> tuple[Array, Array]:
    """How far each leg is from its dead reckoning, in metres and as a share of what is allowed."""
    path = np.cumsum(walk.stretches.move * np.exp(1j * yaw)) * site.gait.scale
    index, share = walk.locate(walk.marks[:, 0])
    reckoned = np.diff(path[index] * share + path[index - 1] * (1 - share))
    miss = abs(np.diff(walk.marks[:, 1] + 1j * walk.marks[:, 2]) - reckoned)
    least = max(LEG_SIGMAS * site.gait.waypoint_sigma_m, LEAST_MISS_SCALES * _detail_m(site))
    return miss, miss / (least + LEG_SHARE * abs(reckoned)) * (np.diff(walk.floors) == 0)


def _compass(walk: Any, yaw: Array) -> Any:
    """Where the field points in the site, at each move."""
    s = walk.stretches
    pointing = np.exp(1j * (yaw + np.arctan2(s.field_ut[:, 1], s.field_ut[:, 0])))
    return pointing[np.isfinite(pointing) & (s.move != 0)]


def _picture(site: Site, readings: Readings, kinds: Any, suspects: dict[int, str]) -> bytes:
    floors, at = np.unique(readings.floor).tolist(), readings.position
    figure, panels = map_panels(len(floors), at)
    size = float(np.clip(250 / np.sqrt(len(at)), 2, 5))
    for axes, floor in zip(panels, floors, strict=True):
        here, name = readings.floor == floor, site.floors[floor]
        axes.set_title(f"Survey of floor {name}" if name else "Survey", parse_math=False)
        for kind, (label, colour) in LOOKS.items():
            dots = at[here & (kinds == kind)]
            axes.plot(dots.real, dots.imag, "o", color=colour, ms=size, mew=0, label=label)
        for number in suspects:
            if len(path := at[here & (readings.walk == number)]):
                axes.plot(path.real, path.imag, "k", linewidth=0.8, label="walk to check")
                place = (path[0].real, path[0].imag)
                axes.annotate(str(number + 1), place, (3, 3), textcoords="offset points")
    keys = {str(line.get_label()): line for axes in panels for line in axes.get_lines()}
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=4, markerscale=8 / size)
    return png_of(figure)
