"""The default method: a particle filter on the field map."""

from __future__ import annotations

import numpy as np

from magloc_ros.locators.locator import Belief
from magloc_ros.locators.particles import Particles
from magloc_ros.motion.stretches import Stretch
from magloc_ros.samples import Heading, Start, State
from magloc_ros.settings import Settings
from magloc_ros.site.site import Site


class FieldLocator:
    def __init__(self, site: Site, settings: Settings) -> None:
        self._site, self._settings = site, settings
        self._rng = np.random.default_rng(settings.seed)

    def begin(self, stamp: float, start: Start | None) -> Belief:
        site, rng = self._site, self._rng
        if start:
            count = self._settings.particles
            sigma = start.position_sigma or site.gait.waypoint_sigma_m
            at = complex(start.x, start.y) + sigma * (rng.standard_normal((count, 2)) @ [1, 1j])
            self._cloud = Particles(
                site, at, rng.choice(site.floors_named(self._settings.floor), count), rng
            )
            if start.yaw is not None:
                self._cloud.face(start.yaw, start.yaw_sigma)
        else:
            nodes, floors = site.field.surveyed()
            pick = rng.integers(len(nodes), size=self._settings.search_particles)
            self._cloud = Particles(site, nodes[pick], floors[pick], rng)
        self._state = State.TRACKING if start else State.SEARCHING
        fix, floor, _ = self._cloud.estimate(stamp)
        return Belief(fix, self._state, floor)

    def update(self, stretch: Stretch, heading: Heading | None) -> Belief:
        self._cloud.update(stretch)
        fix, floor, _ = self._cloud.estimate(stretch.stamp)
        if fix.covariance[0, 0] + fix.covariance[1, 1] < 1:
            self._state = State.TRACKING
        self._cloud.resample_if_depleted(
            self._settings.particles
            if self._state is State.TRACKING
            else self._settings.search_particles
        )
        return Belief(fix, self._state, floor)


create = FieldLocator
