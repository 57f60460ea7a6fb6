"""A cloud of weighted hypotheses for the field filter."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from magloc_ros.geometry import Points, wrap
from magloc_ros.locators.kalman_bank import ERROR, OFFSET, PAIR, PAIRS, SCALE, SLIP, STATES, YAW
from magloc_ros.locators.locator import Insight
from magloc_ros.locators.particle_model import Modeller, first_sigmas
from magloc_ros.locators.particle_step import Model, advance
from magloc_ros.locators.particle_summary import summary
from magloc_ros.locators.sampling import SHOWN, WILD_FIX, bell, drawn, slot_of
from magloc_ros.motion.stretches import Stretch
from magloc_ros.samples import Array, Fix, Start
from magloc_ros.site.field_map import BX, BY
from magloc_ros.site.site import Site

# Rare cases get more particles than their odds deserve, and less weight to make up for it.
FAR_OFF_SHARE, FAR_OFF_ODDS = 0.4, 0.1  # a magnetometer that is badly calibrated
DRIFTING_SHARE = 0.15  # a gyro that is
JUMP_SHARE, JUMPS_PER_S = 0.03, 0.002
JUMPS = (range(OFFSET, ERROR), 10.0), ([YAW], 0.6)  # µT and rad
STUMBLE_SHARE, STUMBLE_VARIANCE = 0.1, 4.0  # moves that are this much less certain
YARDSTICK_PARTICLES = 64
BLOCK = 1000  # particles that are advanced together, since they fit a processor's cache
IN_PLACE = 10_000  # particles
NEAR_SCALES = 0.7  # of the field's fine scale


class Estimate(NamedTuple):
    fix: Fix
    floor: int
    spread_m: float  # the root mean square distance of the particles from the fix
    agreement: float  # the share of the weight on that floor and near it


class Particles:
    def __init__(
        self, site: Site, position: Points, floor: Any, rng: np.random.Generator, room: int = 0
    ) -> None:
        """`room` is how many particles it may grow to without a second copy."""
        self._site, self._rng = site, rng
        self.position, self.floor = position, floor
        count = len(position)
        self._room = max(room, count)
        self._far_off = rng.random(count) < FAR_OFF_SHARE
        self.weight = np.where(self._far_off, FAR_OFF_ODDS / FAR_OFF_SHARE, 1 / (1 - FAR_OFF_SHARE))
        self.weight /= self.weight.sum()
        self.mean = _zeros(STATES, count, self._room)
        self.mean[YAW] = rng.uniform(-math.pi, math.pi, count)
        self.mean[SCALE] = site.gait.scale
        sigmas = first_sigmas(site, self._far_off, drifting=rng.random(count) < DRIFTING_SHARE)
        self.covariance = _zeros(PAIRS, count, self._room)
        self.covariance[PAIR.diagonal()] = sigmas**2
        self._oriented = False
        self._modeller = Modeller(site)

    @classmethod
    def around(
        cls, site: Site, start: Start, floors: list[int], count: int, rng: np.random.Generator
    ) -> Particles:
        sigma = start.position_sigma or site.gait.waypoint_sigma_m
        at: Any = complex(start.x, start.y) + rng.standard_normal((count, 2)) @ [sigma, 1j * sigma]
        cloud = cls(site, at, np.resize(floors, count), rng)
        if start.yaw is not None:
            cloud.mean[YAW] = start.yaw + start.yaw_sigma * rng.standard_normal(count)
            cloud._oriented = True
        return cloud

    @classmethod
    def off_the_map(cls, site: Site, rng: np.random.Generator) -> Particles:
        """What the field's statistics alone predict."""
        nowhere = np.full(YARDSTICK_PARTICLES, site.field.corner - 1e8, np.complex128)
        return cls(site, nowhere, np.zeros(YARDSTICK_PARTICLES, int), rng)

    def update(self, stretch: Stretch, settled: bool = True) -> float:
        """Move and weigh the particles, and return the log likelihood of the stretch's field.

        Unless `settled`, the field is good only for a rough yaw.
        """
        measured = math.isfinite(stretch.field_ut[0])
        if measured and not self._oriented:
            self._face_the_field(stretch)
            self._oriented = settled
        self._allow_for_jumps(stretch)
        noise = self._rng.standard_normal((len(self.weight), 3))
        noise[:, 2] = np.where(self._rng.random(len(noise)) < STUMBLE_SHARE, STUMBLE_VARIANCE, 1.0)
        prior, likelihood = self._advance(
            noise, self._modeller.model(stretch), measured and settled
        )
        self.scale_weights(prior)
        best = float(likelihood.max())
        return best + self.scale_weights(np.exp(likelihood - best) + 1e-200)

    def weigh(self, fix: Fix) -> bool:
        """Weigh by an outside position, which may be wild. Say whether the cloud agrees with it."""
        # A fix sharper than the cloud is dense would leave one particle.
        noise = fix.covariance[:2, :2] + np.eye(2) * (self._site.field.cell_m / 4) ** 2
        likelihood = bell(self.position - complex(fix.x, fix.y), noise)
        return self.scale_weights(likelihood + WILD_FIX) > math.log(2 * WILD_FIX)

    def scale_weights(self, factors: Array) -> float:
        """Return the log of the factors' weighted mean."""
        self.weight *= factors
        total = self.weight.sum()
        self.weight /= total
        return math.log(total)

    def loosen(self, sigma_m: float) -> None:
        """Scatter the positions, and doubt the step scale again."""
        self.position += self._rng.standard_normal((len(self.weight), 2)) @ [sigma_m, 1j * sigma_m]
        self.covariance[PAIR[SCALE, SCALE]] += (self._site.gait.scale_prior / 2) ** 2

    def insight(self) -> Insight:
        shown = drawn(self.weight, SHOWN)
        at, travel = self.position[shown], self.mean[YAW, shown] + self.mean[SLIP, shown]
        x, y, z = (self.mean[OFFSET:ERROR] @ self.weight).tolist()
        return Insight(np.column_stack([at.real, at.imag, wrap(travel)]), (x, y, z))

    def resample_if_depleted(self, count: int | None = None) -> None:
        count = count or len(self.weight)
        if 1 / (self.weight @ self.weight) > len(self.weight) / 2 and count > len(self.weight) / 2:
            return
        kept = drawn(self.weight, count, self._rng.random())
        self.position, self.floor = self.position[kept], self.floor[kept]
        self.mean = _columns(self.mean, kept, self._room)
        self.covariance = _columns(self.covariance, kept, self._room)
        self._far_off = self._far_off[kept]
        self.weight = np.full(count, 1 / count)

    def patches(self) -> float:
        """How many squares of the field's fine scale the weight is spread over, in effect."""
        at = (self.position - self._site.field.corner) / self._site.texture.fine_m
        patch = slot_of(at.real.astype(int), at.imag.astype(int), self.floor, 65_521)
        shares = np.bincount(patch, self.weight)
        return float(np.sqrt(shares).sum() ** 2)

    def estimate(self, stamp: float) -> Estimate:
        """The geometric median of the likeliest floor, with the whole cloud's spread about it."""
        site = self._site
        floor = int(np.bincount(self.floor, self.weight).argmax())
        centre, yaw, covariance, agreement = summary(
            self.position,
            self.mean[YAW] + self.mean[SLIP],
            self.weight,
            self.weight * (self.floor == floor),
            site.field.cell_m,
            NEAR_SCALES * site.texture.fine_m,
        )
        spread = math.sqrt(covariance[0, 0] + covariance[1, 1])
        placed = site.gait.placed_variance(site.wheeled)
        covariance.flat[::4] += placed, placed, self.weight @ self.covariance[PAIR[YAW, YAW]]
        fix = Fix(stamp, centre.real, centre.imag, yaw, covariance)
        return Estimate(fix, floor, spread, agreement)

    def _advance(self, noise: Array, model: Model, measured: bool) -> Array:
        field, found = self._site.field, np.empty((2, len(noise)))
        for first in range(0, len(noise), BLOCK):
            part = slice(first, first + BLOCK)
            mean = np.ascontiguousarray(self.mean[:, part])
            covariance = np.ascontiguousarray(self.covariance[:, part])
            found[0, part], found[1, part] = advance(
                self.position[part], self.floor[part], mean, covariance, noise[part], model,
                measured, field.index, field.tiles, field.corner, field.cell_m,
            )  # fmt: skip
            self.mean[:, part], self.covariance[:, part] = mean, covariance
        return found

    def _face_the_field(self, stretch: Stretch) -> None:
        here = self._site.field.at(self.position, self.floor)
        seen = math.atan2(stretch.field_ut[1], stretch.field_ut[0]) + stretch.turn
        scatter = np.where(self._far_off, 0.9, 0.15) * self._rng.standard_normal(len(here))
        self.mean[YAW] = np.arctan2(here[:, BY], here[:, BX]) - seen + scatter

    def _allow_for_jumps(self, stretch: Stretch) -> None:
        """Phones recalibrate and lose samples, so a few particles forget their offset or yaw."""
        count = len(self.weight)
        for states, sigma in JUMPS:
            chosen = self._rng.integers(count, size=int(count * JUMP_SHARE))
            self.weight[chosen] *= JUMPS_PER_S * min(stretch.duration + 0.01, 2.0) / JUMP_SHARE
            for state in states:
                self.covariance[PAIR[state, state]][chosen] += sigma**2


def _columns(table: Array, kept: NDArray[np.intp], room: int) -> Array:
    """A search's table is rewritten in place, since a copy would set a node's peak memory."""
    if not IN_PLACE < len(kept) <= room:
        return table.take(kept, 1)
    whole = np.empty((len(table), room)) if table.base is None else table.base
    for new, old in zip(whole, table, strict=True):
        new[: len(kept)] = old[kept]
    return whole[:, : len(kept)]


def _zeros(rows: int, count: int, room: int) -> Array:
    table = np.empty((rows, room))[:, :count]
    table.fill(0.0)
    return table
