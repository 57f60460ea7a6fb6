"""The MaLoc baseline: a particle filter that weighs the field's change from step to step."""

from __future__ import annotations

import math

import numpy as np

from magloc_ros.geometry import wrap
from magloc_ros.locators.locator import Belief, Insight
from magloc_ros.locators.sampling import SHOWN, WILD_FIX, bell, drawn
from magloc_ros.motion.stretches import Stretch
from magloc_ros.samples import Array, Fix, Heading, Start, State
from magloc_ros.settings import Settings
from magloc_ros.site.character import SCALE_WALK
from magloc_ros.site.field_map import BZ, SURVEYED
from magloc_ros.site.site import Site

HEADING_M = 5.0  # how far an error of the heading lasts
MISFIT_SHARE = 0.6  # of the field's usual change over a step, which the map gets wrong
TAILS = 5.0
OFF_SURVEY_ODDS = 0.7
LOST_MISFIT, MISFIT_MEMORY = 4.0, 0.95  # the mean squared residual, in sigmas
AGREEMENT, FEWEST_STEPS = 0.95, 20  # for a search to end
WIDEST_SCALES = 2.0


class Maloc:
    """Each particle has a place, a heading and a step length of its own."""

    def __init__(self, site: Site, settings: Settings) -> None:
        self._site, self._settings = site, settings
        self._rng = np.random.default_rng(settings.seed)

    def begin(self, stamp: float, start: Start | None) -> Belief:
        self._state = State.TRACKING if start else State.SEARCHING
        self._scatter(start)
        return self._belief(stamp)

    def update(self, stretch: Stretch, heading: Heading | None) -> Belief:
        self._move(stretch, heading)
        if stretch.move:
            self._weigh(stretch)
            if self._misfit > LOST_MISFIT:
                self._state = State.SEARCHING if self._state is State.SEARCHING else State.LOST
                self._scatter(None)
        belief = self._belief(stretch.stamp)
        self._resample()
        return belief

    def observe(self, fix: Fix) -> None:
        self._reweigh(bell(self._at - complex(fix.x, fix.y), fix.covariance[:2, :2]) + WILD_FIX)

    def insight(self) -> Insight:
        shown = drawn(self._weight, SHOWN)
        return Insight(np.c_[self._at[shown].real, self._at[shown].imag, wrap(self._yaw[shown])])

    def _scatter(self, start: Start | None) -> None:
        site, rng = self._site, self._rng
        count = self._settings.particles if start else self._settings.search_particles
        if start:
            spread, self._floor = (
                start.position_sigma or site.gait.waypoint_sigma_m,
                np.resize(site.floors_named(self._settings.floor), count),
            )
            middle = np.full(count, complex(start.x, start.y))
        else:
            nodes, floors = site.field.surveyed()
            chosen = rng.integers(len(nodes), size=count)
            middle, self._floor, spread = nodes[chosen], floors[chosen], site.field.cell_m / 2
        self._at = middle + spread * (rng.standard_normal((count, 2)) @ np.array([1, 1j]))
        self._oriented = start is not None and start.yaw is not None
        self._yaw = rng.uniform(-math.pi, math.pi, count)
        if start and start.yaw is not None:
            self._yaw = rng.normal(start.yaw, start.yaw_sigma, count)
        self._scale = site.gait.scale * np.exp(rng.normal(0, site.gait.scale_prior, count))
        self._weight = np.full(count, 1 / count)
        self._residual: Array | None = None
        self._misfit, self._steps = 1.0, 0

    def _move(self, stretch: Stretch, heading: Heading | None) -> None:
        site, noise = self._site, self._rng.standard_normal((4, len(self._at)))
        turn = stretch.turn - stretch.yaw_bias * stretch.duration
        self._yaw = self._yaw + turn
        if heading and (stretch.move or not self._oriented):
            gap = wrap(heading.yaw + site.yaw_from_heading + turn / 2 - self._yaw)
            if self._oriented:
                # The particles' errors come and go, and keep the heading's own spread.
                share = 1 - math.exp(-abs(stretch.move) / HEADING_M)
                self._yaw += share * gap + math.sqrt(2 * share * heading.variance) * noise[0]
            else:
                self._yaw += gap + math.sqrt(heading.variance) * noise[0]
                self._oriented = bool(stretch.move)
        self._scale = self._scale + math.sqrt(SCALE_WALK * abs(stretch.move)) * noise[1]
        along = math.sqrt(stretch.along_variance) * site.gait.along_factor * noise[2]
        across = math.sqrt(stretch.across_variance) * site.gait.across_factor * noise[3]
        self._step = (self._scale * stretch.move + along + 1j * across) * np.exp(1j * self._yaw)
        self._at = self._at + self._step

    def _weigh(self, stretch: Stretch) -> None:
        """The residual against the map holds the sensor's offset; its change does not."""
        texture, last = self._site.texture, self._residual
        if np.isnan(stretch.field_ut[0]):
            self._residual = None
            return
        sensor = self._at - self._step / 2 + texture.lever_m * np.exp(1j * self._yaw)
        mapped = self._site.field.at(sensor, self._floor)
        self._residual = _components(stretch.field_ut) - _components(mapped[:, : BZ + 1])
        if last is None:
            return
        own, fine, _ = texture.fresh(stretch.swept_m)
        variance = np.array(texture.white_variance(stretch.swept_m, texture.usual_change_ut_m))
        variance += np.square(texture.noise_ut) + own * np.square(texture.pass_ut)
        variance += MISFIT_SHARE**2 * fine * np.square(texture.fine_ut)
        squares = (np.square(self._residual - last) / variance).sum(axis=1)
        ground = OFF_SURVEY_ODDS ** (1 - mapped[:, SURVEYED])
        self._reweigh(ground * (1 + squares / TAILS) ** -(TAILS / 2 + 1))
        misfit = float(self._weight @ (np.minimum(squares / 2, 9) * mapped[:, SURVEYED]))
        self._misfit += (1 - MISFIT_MEMORY) * (misfit - self._misfit)
        self._steps += 1

    def _reweigh(self, likelihood: Array) -> None:
        self._weight = self._weight * likelihood / (self._weight @ likelihood)

    def _resample(self) -> None:
        count = self._settings.particles if self._state is State.TRACKING else len(self._at)
        if count < len(self._at) or self._weight @ self._weight > 2 / count:
            kept = drawn(self._weight, count)
            self._at, self._floor = self._at[kept], self._floor[kept]
            self._yaw, self._scale = self._yaw[kept], self._scale[kept]
            self._residual = None if self._residual is None else self._residual[kept]
            self._weight = np.full(count, 1 / count)

    def _belief(self, stamp: float) -> Belief:
        site, weight = self._site, self._weight
        floor = int(np.bincount(self._floor, weight).argmax())
        at, yaw = complex(weight @ self._at), float(np.angle(weight @ np.exp(1j * self._yaw)))
        off = np.array([(self._at - at).real, (self._at - at).imag, wrap(self._yaw - yaw)])
        placed = site.gait.waypoint_sigma_m**2 + site.field.cell_m**2
        covariance = off * weight @ off.T + np.diag([placed, placed, 1e-4])
        widest = WIDEST_SCALES * site.texture.fine_m
        near = (abs(self._at - at) < widest) & (self._floor == floor)
        found = self._steps >= FEWEST_STEPS and weight @ near > AGREEMENT
        found &= self._state is not State.TRACKING
        if found:
            self._state = State.TRACKING
        vague = self._state is State.TRACKING and np.trace(covariance[:2, :2]) > widest**2
        fix = Fix(stamp, at.real, at.imag, yaw, covariance)
        return Belief(fix, State.LOST if vague else self._state, floor, bool(found))


def _components(field_ut: np.typing.NDArray[np.floating]) -> Array:
    """Horizontal and vertical, which no heading alters."""
    return np.stack([np.hypot(field_ut[..., 0], field_ut[..., 1]), field_ut[..., 2]], axis=-1)


create = Maloc
