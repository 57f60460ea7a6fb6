"""What a matcher is taught from, and the survey walks that are kept back to judge it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from magloc_ros.errors import MaglocError
from magloc_ros.locators.model import Cells
from magloc_ros.locators.recipe import Recipe
from magloc_ros.site.build import Registration, site_of
from magloc_ros.site.field_map import SURVEYED
from magloc_ros.site.site import Site
from magloc_ros.training.lessons import Lessons, joined, survey_lessons
from magloc_ros.training.routes import ON_GROUND
from magloc_ros.training.walks import Walks, stride_of

HELD_OUT_SHARE = 0.2
COVERED_SHARE = 0.5  # of a walk that the others must cover, for it to be held out
MOST_JUDGED = 600  # windows
REAL_SHARE = 0.1  # of the windows, where the rest are simulated
CELLS_PER_SCALE, CELL_STRIDES = 3, 2
MOST_CELLS, MOST_GRID_CELLS = 2000, 10_000
PATCH_CELLS = 1.5  # walks that share a square of this side cover the same ground


@dataclass(frozen=True)
class Course:
    site: Site
    registration: Registration
    survey: Lessons

    @classmethod
    def of(cls, site: Site, registration: Registration, recipe: Recipe) -> Course:
        survey = survey_lessons(registration, recipe)
        if len(survey.walk) < 2:
            raise MaglocError(f"{registration.survey.recordings[0].name}: too short to train on")
        return cls(site, registration, survey)

    def split(self) -> tuple[Course, Lessons]:
        """The course without some whole walks, in its map too, and those walks' windows.

        Only ground that the other walks cover can judge a model, so a survey of single passes
        has none to hold out.
        """
        held, fit = self._spare_walks(), self.registration.fit
        if not held:
            return self, self.survey.take(slice(0))
        readings = fit.readings.take(~np.isin(fit.readings.walk, held))
        registration = self.registration._replace(fit=replace(fit, readings=readings))
        site, out = site_of(registration), np.isin(self.survey.walk, held)
        ground = site.field.at(self.survey.position, self.survey.floor[:, None])[..., SURVEYED]
        judged = np.flatnonzero(out & ((ground > ON_GROUND).mean(axis=1) > 0.9))
        kept = Course(site, registration, self.survey.take(~out))
        return kept, self.survey.take(judged[:: len(judged) // MOST_JUDGED + 1])

    def cells(self, recipe: Recipe) -> Cells:
        """Squares of surveyed ground. Each stands at the middle of its share of that ground."""
        field, plain = self.site.field, recipe.output == "grid"
        nodes, floors = field.surveyed(ON_GROUND)
        area = len(nodes) * field.cell_m**2
        side = 1.0 if plain else self._detail_m()
        side = max(side, (area / (MOST_GRID_CELLS if plain else MOST_CELLS)) ** 0.5)
        squares = np.round((nodes - field.corner) / side)
        _, first, cell = np.unique(
            np.c_[floors, squares.real, squares.imag], True, return_inverse=True, axis=0
        )
        position = field.corner + side * squares[first]
        if not plain:
            position[:] = 0
            np.add.at(position, cell.ravel(), nodes)
            position /= np.bincount(cell.ravel())
        return Cells(position, floors[first], side, area)

    def _detail_m(self) -> float:
        """The side of a cell, where the site is small enough."""
        stride_m = stride_of(self.site, self.registration)
        return min(self.site.texture.fine_m / CELLS_PER_SCALE, CELL_STRIDES * stride_m)

    def _spare_walks(self) -> list[int]:
        at = (self.survey.position[:, -1] - self.site.field.corner) / self._detail_m()
        patch = np.round(at / PATCH_CELLS) + 1e7 * self.survey.floor
        walks = np.unique(self.survey.walk)
        held: list[int] = []
        for walk in np.random.default_rng(0).permutation(walks).tolist():
            others = patch[~np.isin(self.survey.walk, [*held, walk])]
            if np.isin(patch[self.survey.walk == walk], others).mean() > COVERED_SHARE:
                held.append(walk)
            if len(held) >= HELD_OUT_SHARE * len(walks):
                break
        return held


class Teacher:
    """Draws training windows from a course."""

    def __init__(self, course: Course, recipe: Recipe) -> None:
        self._survey, self._rng = course.survey, np.random.default_rng(recipe.seed)
        self._real_share = 0.0 if recipe.published else REAL_SHARE
        simulated = recipe.source != "survey"
        self._walks = Walks(course.site, course.registration, recipe) if simulated else None

    def __call__(self, count: int) -> Lessons:
        if not self._walks:
            return self._real(count)
        real = self._walks.on_other_devices(self._real(round(self._real_share * count)))
        return joined([real, self._walks.draw(count - len(real.walk))])

    def _real(self, count: int) -> Lessons:
        return self._survey.take(self._rng.integers(len(self._survey.walk), size=count))
