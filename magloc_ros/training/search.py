"""Searches a network's hidden units, learning rate and regularisation."""

from __future__ import annotations

import json
import threading
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from magloc_ros.errors import MaglocError
from magloc_ros.locators.model import Cells, Model
from magloc_ros.locators.recipe import Recipe
from magloc_ros.samples import Array
from magloc_ros.site.store import basis_of
from magloc_ros.training.course import Course, Teacher
from magloc_ros.training.lessons import Lessons
from magloc_ros.training.matchers import FEWEST_JUDGED
from magloc_ros.training.swarm import Checkpoint, Workers, minimise, through_joblib

HISTORY = "search.json"
LOW, HIGH = np.log([32, 1e-3, 1e-4]), np.log([160, 3e-2, 0.3])
TRIAL_SHARE = 0.15  # of a full training
ENOUGH_SCALES = 0.1  # of the field's fine scale; a survey's labels are hardly better
_TORCH = threading.Lock()  # its seed and its exporter are global, and Dask workers have threads


@dataclass(frozen=True)
class Fitness:
    """Eq. 16: the mean error, in metres, of a network alone on the walks that were held out."""

    recipe: Recipe
    cells: Cells
    survey: Lessons
    teacher: Teacher
    held: Lessons

    def __call__(self, position: Array) -> float:
        from magloc_ros.training.loop import Trainer

        recipe, cells, held = _placed(self.recipe, position), self.cells, self.held
        with _TORCH, threadpool_limits(1):
            trainer = Trainer(recipe, cells, self.survey)
            trainer.train(deepcopy(self.teacher), 1.0, progress=False)  # the same windows for all
            model = Model(recipe, cells, trainer.export())
        best = [model.places(model.scores(window)).best() for window in held.windows]
        found = cells.apart(*map(np.array, zip(*best, strict=True)))
        return float(abs(found - cells.apart(held.position[:, -1], held.floor)).mean())


def search(
    course: Course,
    recipe: Recipe,
    checkpoint: Path | None = None,
    workers: Workers = through_joblib,
) -> tuple[Recipe, bytes]:
    """The best recipe, and the search's history as JSON. The given recipe is among those tried."""
    kept, held = course.split()
    recordings = course.registration.survey.recordings
    if len(held.walk) < FEWEST_JUDGED:
        raise MaglocError(
            f"{recordings[0].name}: a search is judged on a walk that repeats others' ground, "
            "and the survey has none; walk the routes twice"
        )
    trial = replace(recipe, updates=max(round(TRIAL_SHARE * recipe.updates), 1))
    given = np.log([recipe.hidden, recipe.learning_rate, max(recipe.regularisation, 1e-4)])
    history = minimise(
        Fitness(trial, kept.cells(trial), kept.survey, Teacher(kept, trial), held),
        (given - LOW) / (HIGH - LOW),
        ENOUGH_SCALES * course.site.texture.fine_m,
        recipe.seed,
        Checkpoint(checkpoint, f"{basis_of(recordings, course.site.origin)} {trial}"),
        workers,
    )
    rows = [
        {"iteration": each.iteration, "particle": each.particle}
        | _values(np.array(each.position))
        | {"mean_error_m": each.fitness if each.fitness < 1e300 else None}
        for each in history
    ]
    best = min(history, key=lambda each: each.fitness)
    return _placed(recipe, np.array(best.position)), json.dumps(rows, indent=1).encode()


def _values(position: Array) -> dict[str, float]:
    hidden, rate, decay = np.exp(LOW + position * (HIGH - LOW)).tolist()
    return {"hidden": round(hidden), "learning_rate": rate, "regularisation": decay}


def _placed(recipe: Recipe, position: Array) -> Recipe:
    return replace(recipe, **_values(position))  # type: ignore[arg-type]
