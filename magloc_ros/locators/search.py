"""Looks for the device over a whole site."""

from __future__ import annotations

import numpy as np

from magloc_ros.locators.particles import Estimate, Particles
from magloc_ros.locators.trail_matcher import TrailMatcher
from magloc_ros.motion.stretches import Stretch
from magloc_ros.settings import Settings
from magloc_ros.site.field_map import SURVEYED
from magloc_ros.site.site import Site

PER_PATCH = 300  # particles for each square of the field's fine scale
PROOF = 5.5  # nats by which a find must beat having no map, and the tracker
ROUGH_PROOF = 3.5  # more, on a survey of no sharpness at all
AGREEMENT = 0.97  # of the weight, near one place
GIVE_UP = -4.0  # nats; the device was not where the search began, so it begins again
PATIENCE_SCALES = 15.0  # and likewise after walking this many fine scales without proof


class SiteSearch:
    def __init__(self, site: Site, settings: Settings, rng: np.random.Generator) -> None:
        self._site, self._settings, self._rng = site, settings, rng
        self._evidence = self._rival = self._walked_m = 0.0
        self._trails = TrailMatcher(site)
        self._proof = PROOF + ROUGH_PROOF * (1 - site.gait.sharpness)
        self._scatter()

    def update(self, stretch: Stretch, baseline: float, rival: float, trust: float) -> bool:
        """Say whether the device is found.

        A find must also outdo the tracker: its evidence, of which `rival` is this stretch's, and
        the `trust` that it still has.
        """
        self._trails.follow(stretch)
        if not stretch.move:
            # Standing tells nothing new, and would only wear the particles out.
            self.cloud.update(stretch._replace(field_ut=np.full(3, np.nan)))
            return False
        self._evidence += self.cloud.update(stretch) - baseline + self._trails.weigh(self.cloud)
        self._rival += rival
        self._walked_m += abs(stretch.move)
        self._best = best = self.cloud.estimate(stretch.stamp)
        proved = self._evidence > self._proof + max(self._rival, trust, 0.0)
        if proved and best.agreement > AGREEMENT and self._on_surveyed_ground():
            self._trails.release(self.cloud)
            return True
        stale = (
            self._walked_m > PATIENCE_SCALES * self._site.texture.fine_m
            and self._evidence < self._proof
        )
        if self._evidence < GIVE_UP or stale:
            del self.cloud  # or two would be in memory at once
            self._scatter()
        else:
            self.cloud.resample_if_depleted(self._count(self.cloud.patches()))
        return False

    def best(self, stamp: float) -> Estimate:
        return self._best._replace(fix=self._best.fix._replace(stamp=stamp))

    def _on_surveyed_ground(self) -> bool:
        """Elsewhere nothing tells one place from another, and agreement is only depletion."""
        here = self._site.field.at(self.cloud.position, self.cloud.floor)
        return bool(self.cloud.weight @ here[:, SURVEYED] > 0.5)

    def _scatter(self) -> None:
        field = self._site.field
        nodes, floors = field.surveyed()
        count = self._count(len(nodes) * (field.cell_m / self._site.texture.fine_m) ** 2)
        chosen = (np.arange(count) + self._rng.random()) * len(nodes) // count
        within = (self._rng.random((count, 2)) - 0.5) @ [field.cell_m, 1j * field.cell_m]
        index, room = chosen.astype(int), self._settings.search_particles
        self.cloud = Particles(self._site, nodes[index] + within, floors[index], self._rng, room)
        self._best = self.cloud.estimate(0.0)
        self._evidence = self._rival = self._walked_m = 0.0

    def _count(self, patches: float) -> int:
        fewest, most = 2 * self._settings.particles, self._settings.search_particles
        return int(min(max(PER_PATCH * patches, fewest), most))
