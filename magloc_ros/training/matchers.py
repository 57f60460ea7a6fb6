"""From a course to a calibrated model."""

from __future__ import annotations

import io
import logging
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from magloc_ros.locators.model import Cells, Model
from magloc_ros.locators.places import WILD
from magloc_ros.locators.recipe import Recipe
from magloc_ros.locators.windows import FORWARD, LEFT, TURN
from magloc_ros.training.course import Course, Teacher
from magloc_ros.training.lessons import Lessons

JUDGED_AT = 0.85  # of the training; the rest also sees the walks that were held out
FEWEST_JUDGED = 20  # windows
TEMPERATURES = (0.5, 0.7, 1.0, 1.4, 2.0, 2.8, 4.0)
SIGMAS_CELLS = np.geomspace(0.3, 50, 30)


def train(course: Course, recipe: Recipe) -> Model:
    with threadpool_limits(1):
        kept, held = course.split()
        if recipe.method == "dtw":
            trial, model = _passes(kept, recipe), _passes(course, recipe)
        else:
            from magloc_ros.training.loop import Trainer

            cells = course.cells(recipe)
            trainer = Trainer(recipe, cells, kept.survey)
            trainer.train(Teacher(kept, recipe), JUDGED_AT)
            trial = Model(recipe, cells, trainer.export())
            trainer.train(Teacher(course, recipe), 1.0)
            model = Model(recipe, cells, trainer.export())
        if len(held.walk) >= FEWEST_JUDGED:
            temperature, variance = _calibration(trial, held)
        else:
            logging.getLogger(__name__).warning(
                "no survey walk repeats another's ground, so the covariance of %s is a cautious "
                "guess; walk the routes twice to have it calibrated", recipe.name,
            )  # fmt: skip
            sigma_m = model.cells.side_m * (1.5 if recipe.output == "cells" else 9)
            temperature, variance = 2.0, sigma_m**2
    # The survey lies no truer than the waypoints that placed it.
    variance += course.site.gait.waypoint_sigma_m**2
    return replace(model, temperature=temperature, variance=variance, wheeled=course.site.wheeled)


def _calibration(model: Model, held: Lessons) -> tuple[float, float]:
    """The temperature and the variance under which the held-out truth is likeliest."""
    scores = [model.scores(window) for window in held.windows]
    variances = np.square(SIGMAS_CELLS * model.cells.side_m)
    likelihood = np.zeros((len(TEMPERATURES), len(variances)))
    for row, temperature in zip(likelihood, TEMPERATURES, strict=True):
        tempered = replace(model, temperature=temperature)
        for score, truth, floor in zip(scores, held.position[:, -1], held.floor, strict=True):
            places = tempered.places(score)
            weight = places.weight.mean(axis=0) * (places.floor == floor)
            likely = weight > 1e-5
            squares = abs(places.position[likely, None] - truth) ** 2
            density = weight[likely] @ np.exp(-squares / (2 * variances)) / (2 * np.pi * variances)
            row += np.log((1 - WILD) * density * places.area_m2 + WILD)
    best, widest = np.unravel_index(likelihood.argmax(), likelihood.shape)
    return TEMPERATURES[best], float(variances[widest])


def _passes(course: Course, recipe: Recipe) -> Model:
    """The reference for `dtw`: every walk, as it was made and backwards."""
    from magloc_ros.locators.warping import signature

    survey, signatures, parts = course.survey, [], []
    for walk in np.unique(survey.walk):
        own = survey.take(survey.walk == walk)
        rows, ends = own.windows[:, -1], own.position[:, -2:]
        back = rows[::-1].copy()
        back[:, [FORWARD, LEFT]] *= -1
        back[:, TURN] = -np.roll(back[:, TURN], 1)
        signatures += [signature(rows), signature(back)]
        parts += [(ends[:, 1], own.floor), (ends[::-1, 0], own.floor[::-1])]
    position, floor = map(np.concatenate, zip(*parts, strict=True))
    content, grid = io.BytesIO(), course.cells(recipe)
    np.save(content, np.concatenate(signatures))
    return Model(recipe, Cells(position, floor, grid.side_m, grid.area_m2), content.getvalue())
