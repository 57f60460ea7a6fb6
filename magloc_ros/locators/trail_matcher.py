"""Weighs a search's particles by how like the last few metres are to the survey's trails there."""

from __future__ import annotations

import cmath
import math
from collections import deque
from itertools import product
from typing import Any

import numpy as np

from magloc_ros.geometry import Points
from magloc_ros.locators.kalman_bank import YAW
from magloc_ros.locators.particles import Particles
from magloc_ros.locators.sampling import slot_of
from magloc_ros.motion.stretches import Stretch
from magloc_ros.samples import Array
from magloc_ros.site.site import Site
from magloc_ros.site.trails import FLOOR, POINTS, SPACING_M, Pieces

EVERY_M = 2.0
CELL_M, SECTORS = 1.7, 12  # how finely a trail places a walker, and its yaw
NEUTRAL = 0.25  # pieces' worth of even odds in every cell, so that far from a trail nothing changes
POWER = 5.5  # for a survey of no sharpness at all
TRAIL_SIGMAS = 4.0  # of the waypoints
_SLOTS = 262_139


class TrailMatcher:
    def __init__(self, site: Site) -> None:
        self._site = site
        # Asked for before the cloud exists, since cutting them takes as much memory as it does.
        self._pieces, self._rows = site.field.pieces
        self._yaw, self._position = 0.0, 0j  # by dead reckoning
        self._recent: deque[tuple[complex, complex, float]] = deque(maxlen=40)
        self._unused_m = 0.0

    def follow(self, stretch: Stretch) -> None:
        self._yaw += stretch.turn - stretch.yaw_bias * stretch.duration
        facing, (ahead, left, up) = cmath.rect(1.0, self._yaw), stretch.field_ut.tolist()
        move = self._site.gait.scale * stretch.move * facing
        self._position += move
        if move and math.isnan(up):
            self._recent.clear()
        elif move:
            self._recent.append((self._position - move / 2, complex(ahead, left) * facing, up))
            self._unused_m += abs(move)

    def weigh(self, cloud: Particles) -> float:
        """Return the evidence, in nats."""
        likeness, length_m = self._site.field.likeness, POINTS * SPACING_M
        if not len(likeness) or self._unused_m < EVERY_M or not (own := self._own_piece()):
            return 0.0
        # Successive pieces overlap, so each counts by the share of it that is new.
        share, self._unused_m = min(self._unused_m / length_m, 0.5), 0.0
        index, turn, features = self._pieces.compare(own)
        odds = np.exp((features @ likeness).clip(-4, 5))
        now = self._pieces.middle[index] + turn * (self._position - own.middle)
        cells = self._cells(now, np.angle(turn) + self._yaw)
        floor, corner = self._rows[index, FLOOR], np.floor(cells)
        total, count = np.zeros((2, _SLOTS))
        for offset in np.array(list(product((0, 1), repeat=3)))[..., None]:
            slot, part = (
                _slot(corner + offset, floor),
                (1 - abs(cells - corner - offset)).prod(axis=0),
            )
            np.add.at(total, slot, part * odds)
            np.add.at(count, slot, part)
        slot = _slot(np.rint(self._cells(cloud.position, cloud.mean[YAW])), cloud.floor)
        power = share * POWER * (1 - self._site.gait.sharpness)
        factors = ((total[slot] + NEUTRAL) / (count[slot] + NEUTRAL)) ** power
        return cloud.scale_weights(factors)

    def release(self, cloud: Particles) -> None:
        """A cloud that one trail has drawn together is no truer than that trail's own place."""
        if len(self._site.field.likeness):
            cloud.loosen(TRAIL_SIGMAS * self._site.gait.waypoint_sigma_m)

    def _own_piece(self) -> Pieces | None:
        if len(self._recent) < 2:
            return None
        position, level, up = np.array(self._recent).T
        walked = np.cumsum(abs(np.diff(position, prepend=position[0])))
        at = walked[-1] - SPACING_M * np.arange(POINTS)[None, ::-1]
        if at[0, 0] < 0:
            return None
        return Pieces.of(*(np.interp(at, walked, each) for each in (position, level, up.real)))

    def _cells(self, position: Points, yaw: Any) -> Array:
        at = (position - self._site.field.corner) / CELL_M
        return np.array([at.real, at.imag, yaw * (SECTORS / math.tau)])


def _slot(cells: Array, floor: Any) -> Any:
    x, y, sector = cells.astype(int)
    return slot_of(x, y, sector % SECTORS + SECTORS * floor.astype(int), _SLOTS)
