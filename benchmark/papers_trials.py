"""One variant of a method, trained on one split's survey and judged on its test walks."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from benchmark import suites
from magloc_ros.evaluation.metrics import Errors
from magloc_ros.evaluation.trial import errors_of, run_trial
from magloc_ros.locators.model import Model
from magloc_ros.locators.recipe import Recipe, recipe_of
from magloc_ros.locators.voting import vote
from magloc_ros.settings import Settings
from magloc_ros.settings.methods import FILTERS
from magloc_ros.site.build import Registration, register, site_of
from magloc_ros.site.site import Site
from magloc_ros.training.course import Course
from magloc_ros.training.lessons import Lessons, survey_lessons
from magloc_ros.training.matchers import train
from magloc_ros.training.search import search


class Place(NamedTuple):
    suite: str
    split: int
    every: int = 1  # of the test walks


MUSEUM, MALL = (Place("museum", 0), Place("museum", 1)), (Place("mall", 0),)


@dataclass(frozen=True)
class Variant:
    settings: Settings
    changes: dict[str, Any] = field(default_factory=dict)  # to the recipe
    searched: bool = False

    def recipe(self) -> Recipe:
        return replace(recipe_of(self.settings), **self.changes)


class Outcome(NamedTuple):
    split: str
    recipe: Recipe | None
    training_s: float  # of CPU
    fused: dict[str, np.ndarray]  # `distance_m`, `claimed` and `inside`, at the waypoints
    fixes: dict[str, np.ndarray]
    alone_m: np.ndarray  # a row a step: the model's answer with no motion, then each voter's


def tuned(root: Path, place: Place, variant: Variant) -> Recipe:
    _, registration, site = _mapped(root, place)
    return search(Course.of(site, registration, variant.recipe()), variant.recipe())[0]


def trial(root: Path, place: Place, settings: Settings, recipe: Recipe | None) -> Outcome:
    split, registration, site = _mapped(root, place)
    training_s, alone = 0.0, np.full((1, 1), np.nan)
    if recipe:
        survey = _lessons(root, place, _shape(recipe), of_tests=False)
        began = time.process_time()
        model = train(Course(site, registration, survey), recipe)
        training_s = time.process_time() - began
        site = replace(site, trained={recipe.name: model.files()})
        if place.suite == "museum":
            tests = _lessons(root, place, _shape(recipe), of_tests=True)
            alone = np.array(list(_alone(model, tests)))
    walks = [run_trial(site, settings, walk, cold=False) for walk in split.tests]
    fused, fixes = (_joined(errors_of(walks, stage)) for stage in ("fused", "fixes"))
    return Outcome(split.name, recipe, training_s, fused, fixes, alone)


def _joined(walks: list[Errors]) -> dict[str, np.ndarray]:
    names = ("distance_m", "claimed", "inside")
    return {name: np.concatenate([getattr(walk, name) for walk in walks]) for name in names}


def recipe_for(variant: Variant) -> Recipe | None:
    return None if variant.settings.method in FILTERS else variant.recipe()


@cache
def _mapped(root: Path, place: Place) -> tuple[suites.Split, Registration, Site]:
    split = next(islice(getattr(suites, place.suite)(root), place.split, None))
    split = split._replace(tests=split.tests[:: place.every])
    registration = register(split.survey)
    return split, registration, site_of(registration)


def _shape(recipe: Recipe) -> Recipe:
    """All that the windows depend on."""
    return Recipe("", rows=recipe.rows, timed=recipe.timed, denoiser=recipe.denoiser)


@cache
def _lessons(root: Path, place: Place, shape: Recipe, of_tests: bool) -> Lessons:
    split, registration, _ = _mapped(root, place)
    return survey_lessons(register(split.tests) if of_tests else registration, shape)


def _alone(model: Model, lessons: Lessons) -> Iterator[list[float]]:
    """Errors against the test walks as placed between their waypoints."""
    cells = model.cells
    for window, truth in zip(lessons.windows, lessons.position[:, -1], strict=True):
        scores = model.scores(window)
        answers = [model.places(scores).best()[0]]
        if len(scores) > 1:
            voted = vote(cells.position, softmax(scores / model.temperature, 1), cells.side_m)
            answers = [voted, *cells.position[scores.argmax(axis=1)]]
        yield [abs(answer - truth) for answer in answers]
