"""Windows that a device would see, walking through a site's map."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import lfilter

from magloc_ros.locators.recipe import TICK_S, Recipe
from magloc_ros.locators.windows import ALONG, FIELD
from magloc_ros.samples import Array
from magloc_ros.site.build import Registration
from magloc_ros.site.field_map import BZ, LEVEL_VARIANCE, UP_VARIANCE
from magloc_ros.site.site import Site
from magloc_ros.training.interpolation import Interpolation
from magloc_ros.training.lessons import Lessons, joined
from magloc_ros.training.routes import Routes, random_routes, survey_routes

SURVEY_ROUTE_SHARE = 0.6  # people mostly walk where and how the surveyor did
JUST_STARTED_SHARE = 0.15
PACE_SIGMA, STEP_SIGMA = 0.15, 0.08  # as shares: between walkers, and between steps
SWAY_STRIDES = 0.4  # how far from a route one walks
SLIP_SIGMA = 0.1  # rad between where the device points and where it goes
TURN_SIGMA, DRIFT_SIGMA = 0.015, 0.006  # rad a step
FAR_OFF_SHARE, FAR_OFFSET_UT = 0.15, 12.0  # magnetometers that are badly calibrated
OFFSET_FACTOR = 1.5  # other devices differ more than the survey's do among themselves
GAIN_SIGMA = 0.02
NOISE_FACTORS = 0.7, 1.8  # on the survey's own differences between passes
LOCAL_STRIDES = 4.0  # the least that an error of the map lasts


def stride_of(site: Site, registration: Registration) -> float:
    moves = np.concatenate([walk.stretches.move for walk in registration.survey.walks])
    return float(np.median(abs(moves[moves != 0]))) * site.gait.scale


class Walks:
    """As published, they are random routes through the interpolation, with a perfect sensor."""

    def __init__(self, site: Site, registration: Registration, recipe: Recipe) -> None:
        # A search sends this to its workers, which need no raw samples.
        self._site, self._recipe = replace(site, read_survey=tuple, trained={}), recipe
        self._rng = np.random.default_rng(recipe.seed)
        stretches = [walk.stretches for walk in registration.survey.walks]
        periods = np.concatenate([s.duration[s.move != 0] for s in stretches])
        self._stride_m = stride_of(site, registration)
        self._steps_a_row = TICK_S / float(np.median(periods)) if recipe.timed else 1.0
        self._lever = site.texture.lever_m + np.mean([s.lever[0] for s in stretches])
        readings = registration.fit.readings
        self._random = random_routes(site.field, self._stride_m, self._rng)
        self._surveyed = survey_routes(readings, self._stride_m)
        self._interpolation = (
            Interpolation(readings, self._stride_m) if recipe.source == "interpolation" else None
        )

    def draw(self, count: int) -> Lessons:
        if self._recipe.published:
            return self._along(self._random, count, error=0.0)
        surveyed = round(SURVEY_ROUTE_SHARE * count)
        parts = (self._surveyed, surveyed), (self._random, count - surveyed)
        return joined([self._along(routes, number, error=1.0) for routes, number in parts])

    def _along(self, routes: Routes, count: int, error: float) -> Lessons:
        rng, site, rows, per_row = self._rng, self._site, self._recipe.rows, self._steps_a_row

        def normal(sigma: Any, *shape: int) -> Any:
            return error * sigma * rng.standard_normal((count, *shape), np.float32)

        end, way = rng.integers(len(routes.route), size=count), rng.choice([-1, 1], (count, 1))
        pace = per_row * np.exp(normal(PACE_SIGMA, 1) + normal(STEP_SIGMA, rows + 1))
        pace[:, 0] = 0
        back = pace.cumsum(axis=1)[:, ::-1]
        started = rng.random((count, 1)) < JUST_STARTED_SHARE
        back = np.minimum(back, np.where(started, rng.random((count, 1)) * back[:, :1], np.inf))
        first, last = (np.searchsorted(routes.route, routes.route[end], s) for s in _SIDES)
        index = (end[:, None] + rng.random((count, 1)) - way * back).clip(
            first[:, None], last[:, None] - 1
        )
        walked = abs(np.diff(index, prepend=index[:, :1])).cumsum(axis=1)
        # Errors that last are functions of the way walked, so they rest when the walker does.
        bends = np.exp(1j * (normal(0.2, 1) * walked + rng.uniform(0, 7, (count, 1))))
        sway = normal(SWAY_STRIDES * self._stride_m, 2) @ [1, 1j]
        position = _between(routes.position, index) + sway[:, None] * bends.real
        yaw = _between(routes.yaw, index) + np.pi * (way < 0) + normal(SLIP_SIGMA, 1)
        yaw += normal(SLIP_SIGMA, 1) * bends.imag

        facing, floor = np.exp(1j * yaw[:, 1:]), routes.floor[end]
        sensor = (position[:, 1:] + position[:, :-1]) / 2 + self._lever * facing
        field = self._field(sensor, floor[:, None], error)
        level = (field[..., 0] + 1j * field[..., 1]) * facing.conj()
        moving = np.diff(index) != 0
        move = np.diff(position) * facing.conj() / site.gait.scale
        move *= np.exp(normal(site.gait.scale_prior, 1) + normal(STEP_SIGMA, rows))
        move += normal(STEP_SIGMA, rows) * 1j * abs(move)
        drift = normal(DRIFT_SIGMA * per_row, 1) + normal(TURN_SIGMA * per_row**0.5, rows)
        turn = np.diff(yaw) + drift * moving
        columns = (0 * turn, level.real, level.imag, field[..., 2], move.real, move.imag, turn)
        windows = np.stack(columns, axis=-1)
        if not self._recipe.timed:  # live, rows before the first step are copies of it
            begun = np.maximum(np.arange(rows), moving.argmax(axis=1)[:, None])
            windows[..., :ALONG] = np.take_along_axis(windows[..., :ALONG], begun[..., None], 1)
        lessons = Lessons(windows, position[:, 1:], floor, np.full(count, -1))
        return self.on_other_devices(lessons) if error else lessons

    def _field(self, sensor: Any, floor: Any, error: float) -> Array:
        texture, rng = self._site.texture, self._rng
        mapped = self._site.field.at(sensor, floor)
        field = self._interpolation.at(sensor, floor) if self._interpolation else mapped
        field = field[..., : BZ + 1]
        if self._recipe.timed:  # ticks are closer than the map's nodes
            field = uniform_filter1d(field, 3, axis=1, mode="nearest")
        axes = [0, 0, 1]
        unknown = mapped[..., [LEVEL_VARIANCE, LEVEL_VARIANCE, UP_VARIANCE]].clip(0)
        ripple = np.square(texture.ripple)[axes] * texture.usual_change_ut_m**2
        noise = np.array(texture.pass_ut)[axes] * self._lasting(field.shape, texture.pass_m)
        local_m = max(texture.ripple_m, LOCAL_STRIDES * self._stride_m)
        noise += np.sqrt(unknown + ripple) * self._lasting(field.shape, local_m)
        noise += np.array(texture.noise_ut)[axes] * rng.standard_normal(field.shape, np.float32)
        return np.asarray(field + error * rng.uniform(*NOISE_FACTORS, (len(field), 1, 1)) * noise)

    def _lasting(self, shape: tuple[int, ...], length_m: float) -> Array:
        """Noise of unit variance that is correlated along a window."""
        keep = np.exp(-self._stride_m * self._steps_a_row / length_m)
        shocks = self._rng.standard_normal(shape, np.float32)
        shocks[:, 1:] *= np.sqrt(1 - keep**2)
        return np.asarray(lfilter([1.0], [1.0, -keep], shocks, axis=1))

    def on_other_devices(self, lessons: Lessons) -> Lessons:
        """Each window with an offset and a gain of its own."""
        rng, count, windows = self._rng, len(lessons.walk), lessons.windows.copy()
        far_off = rng.random((count, 1, 1)) < FAR_OFF_SHARE
        sigma = np.where(far_off, FAR_OFFSET_UT, OFFSET_FACTOR * self._site.offset_sigma_ut)
        windows[..., FIELD] *= 1 + GAIN_SIGMA * rng.standard_normal((count, 1, 3))
        windows[..., FIELD] += sigma * rng.standard_normal((count, 1, 3))
        return lessons._replace(windows=windows)


_SIDES: Any = ("left", "right")


def _between(values: Any, index: Array) -> Any:
    low = index.astype(int)
    return values[low] + (index - low) * (
        values[np.minimum(low + 1, len(values) - 1)] - values[low]
    )
