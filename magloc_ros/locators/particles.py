"""A cloud of weighted hypotheses for the field filter."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from magloc_ros.geometry import Points, wrap
from magloc_ros.locators.particle_step import (
    BIAS,
    ERROR,
    OFFSET,
    SCALE,
    SLIP,
    STATES,
    YAW,
    Model,
    advance,
)
from magloc_ros.motion.stretches import Stretch
from magloc_ros.samples import Fix
from magloc_ros.site.character import BIAS_WALK, SCALE_WALK
from magloc_ros.site.field_map import BX, BY
from magloc_ros.site.site import Site

T = dict(
    temper=1.0,
    tails=5.0,
    lf=0.3,
    lp=0.3,
    slip=0.06,
    slipm=15.0,
    passk=1.0,
    noisek=1.0,
    offw=0.03,
    mov=1.0,
    heavy=4.0,
    scale=0.06,
    wideb=0.15,
    wideo=0.15,
    offk=1.0,
    ess=0.5,
    sw=1.0,
    yw=1.0,
    bias=0.002,
    freshk=1.0,
    jump=1e-4,
)


class Particles:
    def __init__(self, site: Site, position: Points, floor: Any, rng: np.random.Generator) -> None:
        self._site, self._rng = site, rng
        self.position, self.floor = position, floor
        count = len(position)
        self.weight = np.full(count, 1 / count)
        self.mean = np.zeros((count, STATES))
        self.mean[:, YAW] = rng.uniform(-math.pi, math.pi, count)
        self.mean[:, SCALE] = site.gait.scale
        sigma = np.ones((count, STATES))
        self._far_off = rng.random(count) < 0.4
        drifting = rng.random(count) < T["wideb"]
        self.weight[self._far_off] *= T["wideo"]
        self.weight /= self.weight.sum()
        sigma[:, YAW] = 0.3
        sigma[:, BIAS] = np.where(drifting, 0.03, T["bias"])
        sigma[:, SCALE] = site.gait.scale * math.hypot(site.gait.scale_sigma, T["scale"])
        sigma[:, SLIP] = T["slip"]
        sigma[:, OFFSET:ERROR] = np.where(self._far_off, 15.0, T["offk"] * site.offset_sigma_ut)[
            :, None
        ]
        self.covariance = np.zeros((count, STATES, STATES))
        self.covariance[:, range(STATES), range(STATES)] = sigma**2
        self._oriented = False

    def face(self, yaw: float, sigma: float) -> None:
        self.mean[:, YAW], self.covariance[:, YAW, YAW] = yaw, sigma**2
        self._oriented = True

    def _face_the_field(self, stretch: Stretch) -> None:
        here = self._site.field.at(self.position, self.floor)
        seen = math.atan2(stretch.field_ut[1], stretch.field_ut[0]) + stretch.turn
        scatter = np.where(self._far_off, 0.9, 0.15) * self._rng.standard_normal(len(here))
        self.mean[:, YAW] = np.arctan2(here[:, BY], here[:, BX]) - seen + scatter
        self._oriented = True

    def update(self, stretch: Stretch) -> float:
        """Move and weigh the particles, and return the log evidence for the stretch."""
        measured = bool(np.isfinite(stretch.field_ut[0]))
        if measured and not self._oriented:
            self._face_the_field(stretch)
        count, field = len(self.weight), self._site.field
        noise = self._rng.standard_normal((count, 3))
        noise[:, 2] = np.where(noise[:, 2] > 1.3, T["heavy"], 1.0)
        likelihood = advance(
            self.position, self.floor, self.mean, self.covariance, noise, _model(self._site, stretch),
            measured, field.index, field.tiles, field.corner, field.cell_m,
        )  # fmt: skip
        best = likelihood.max()
        self.weight *= np.exp(likelihood - best)
        total = self.weight.sum()
        self.weight /= total
        return float(best + math.log(total))

    def resample_if_depleted(self, count: int) -> None:
        if 1 / (self.weight @ self.weight) > T["ess"] * len(self.weight):
            return
        kept = np.searchsorted(
            self.weight.cumsum()[:-1], (np.arange(count) + self._rng.random()) / count
        )
        self.position, self.floor = self.position[kept], self.floor[kept]
        self.mean, self.covariance = self.mean[kept], self.covariance[kept]
        self.weight = np.full(count, 1 / count)

    def estimate(self, stamp: float) -> tuple[Fix, int, float]:
        floors = np.bincount(self.floor, self.weight)
        floor = int(floors.argmax())
        weight = self.weight * (self.floor == floor)
        centre = weight @ self.position / floors[floor]
        soft = self._site.texture.fine_m / 2
        for _ in range(6):
            pull = weight / np.maximum(abs(self.position - centre), soft)
            centre = pull @ self.position / pull.sum()
        travel = self.mean[:, YAW] + self.mean[:, SLIP]
        yaw = float(np.angle(pull @ np.exp(1j * travel)))
        off = np.array(
            [(self.position - centre).real, (self.position - centre).imag, wrap(travel - yaw)]
        )
        covariance = off * self.weight @ off.T
        covariance[2, 2] += self.weight @ self.covariance[:, YAW, YAW]
        return Fix(stamp, centre.real, centre.imag, yaw, covariance), floor, float(floors[floor])


def _model(site: Site, stretch: Stretch) -> Model:
    gait, texture, swept = site.gait, site.texture, stretch.swept_m
    decay, gain = np.ones(STATES), np.zeros(STATES)
    decay[SLIP] = math.exp(-swept / T["slipm"])
    gain[YAW] = stretch.turn_variance * T["yw"]
    gain[BIAS] = BIAS_WALK * stretch.duration
    gain[SCALE] = SCALE_WALK * abs(stretch.move) * T["sw"]
    gain[SLIP] = T["slip"] ** 2 * (1 - decay[SLIP] ** 2)
    gain[OFFSET:ERROR] = T["offw"] ** 2 * stretch.duration
    lasting = [math.exp(-swept / texture.pass_m)]
    lasting += [
        (1 + T["freshk"] * (swept / scale) ** 2) ** -2.5
        for scale in (texture.fine_m, texture.broad_m)
    ]
    half_turned = complex(math.cos(stretch.turn / 2), -math.sin(stretch.turn / 2))
    return Model(
        stretch.move,
        stretch.along_variance * gait.along_factor**2 * T["mov"] ** 2,
        stretch.across_variance * gait.across_factor**2 * T["mov"] ** 2,
        stretch.turn,
        stretch.duration,
        stretch.yaw_bias,
        min(stretch.yaw_bias_variance, 1.0),
        decay,
        gain,
        texture.lever_m * half_turned - gait.scale * stretch.move / 2,
        stretch.field_ut,
        stretch.from_device,
        np.square(texture.pass_ut) * T["passk"] ** 2,
        np.square(texture.noise_ut) * T["noisek"] ** 2,
        np.square(texture.fine_ut),
        1 - np.square(lasting),
        float(T["tails"]),
        float(T["temper"]),
        float(T["lf"]),
        T["lp"] * min(1.0, abs(stretch.move) / 0.7),
    )
