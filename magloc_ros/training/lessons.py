"""The survey as labelled windows, cut by the code that runs live."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from magloc_ros.geometry import Points
from magloc_ros.locators.recipe import Recipe
from magloc_ros.locators.windows import FORWARD, STAMP, Windows
from magloc_ros.motion.levelling import LevelField, Levelling
from magloc_ros.motion.stretches import Stretch
from magloc_ros.samples import Array
from magloc_ros.site.build import Registration
from magloc_ros.site.readings import MARK_MARGIN_S


class Lessons(NamedTuple):
    windows: Array  # window, row, column
    position: Points  # at the end of each row
    floor: NDArray[np.intp]  # a window
    walk: NDArray[np.intp]  # the survey's number for it; -1 if it is simulated

    def take(self, index: Any) -> Lessons:
        return Lessons._make(column[index] for column in self)


def joined(parts: Sequence[Lessons]) -> Lessons:
    return Lessons._make(map(np.concatenate, zip(*parts, strict=True)))


def survey_lessons(registration: Registration, recipe: Recipe) -> Lessons:
    numbers = range(len(registration.survey.recordings))
    progress = tqdm(numbers, "Cutting windows", unit="walk", disable=None, leave=False)
    return joined([_of_walk(registration, number, recipe) for number in progress])


def _of_walk(registration: Registration, number: int, recipe: Recipe) -> Lessons:
    walk = registration.survey.walks[number]
    levelling, cutter = Levelling(registration.survey.wheeled), Windows(recipe)
    used = registration.survey.recordings[number].samples(levelling.consumes)
    fields = (each for s in used for each in levelling.update(s) if isinstance(each, LevelField))
    stamps, heard, cut = walk.marks[:, 0], -np.inf, []
    for stretch in map(Stretch._make, zip(*walk.stretches, strict=True)):
        while heard <= stretch.stamp and (field := next(fields, None)):
            cutter.listen(field)
            heard = field.stamp
        if stretch.stamp < stamps[0] - MARK_MARGIN_S:
            cutter.clear()  # outside the waypoints a walk's place is a guess
        window = cutter.update(stretch)
        if window is not None and stamps[0] < stretch.stamp < stamps[-1] + MARK_MARGIN_S:
            cut.append(window)
    windows = np.reshape(cut, (len(cut), recipe.rows, 7))
    position = np.interp(
        windows[..., STAMP], walk.stretches.stamp, registration.placement.position[number]
    )
    first = walk.floors[(np.searchsorted(stamps, windows[:, 0, STAMP]) - 1).clip(0)]
    last = walk.floors[np.searchsorted(stamps, windows[:, -1, STAMP]).clip(0, len(stamps) - 1)]
    lessons = Lessons(windows, position, last, np.full(len(cut), number))
    return lessons.take((first == last) & np.isfinite(windows[..., FORWARD]).all(axis=1))
