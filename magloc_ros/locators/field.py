"""The default method: a particle filter on the field map."""

from __future__ import annotations

import numpy as np

from magloc_ros.locators.locator import Belief, Insight
from magloc_ros.locators.particles import Estimate, Particles
from magloc_ros.locators.search import SiteSearch
from magloc_ros.motion.stretches import Stretch
from magloc_ros.samples import Fix, Heading, Start, State
from magloc_ros.settings import Settings
from magloc_ros.site.site import Site

# Evidence is in nats: how much better a cloud predicts the field than having no map does.
TRUST = 12.0  # the most that good tracking saves up
FOUND_TRUST = 4.0  # a find has yet to earn the rest
DOUBT = 6.0  # below this, a search runs beside the tracker
DISPUTE = 3.0  # what it costs to disagree with an outside fix
EXPECTED_SHARE = 0.15  # of the site's usual evidence; less than this counts towards doubt
SETTLING_S = 1.2  # a tilt that began in mid-stride is too far off to level the field until then
WIDEST_SCALES = 0.6  # a cloud wider than this many of the field's fine scales is lost


class FieldLocator:
    """A tracking cloud, a search of the site when that is in doubt, and a yardstick for both."""

    def __init__(self, site: Site, settings: Settings) -> None:
        self._site, self._settings = site, settings
        self._rng = np.random.default_rng(settings.seed)
        self._tracker: Particles | None = None
        self._search: SiteSearch | None = None
        self._age_s = 0.0

    def begin(self, stamp: float, start: Start | None) -> Belief:
        self._unmapped = Particles.off_the_map(self._site, self._rng)
        self._trust = self._support = TRUST
        self._tracker = self._search = None
        if start is None:
            self._search = self._new_search()
            return _belief(self._search.cloud.estimate(stamp), State.SEARCHING)
        floors = self._site.floors_named(self._settings.floor)
        self._tracker = Particles.around(
            self._site, start, floors, self._settings.particles, self._rng
        )
        return self._judged(self._tracker.estimate(stamp))

    def update(self, stretch: Stretch, heading: Heading | None) -> Belief:
        self._age_s += stretch.duration
        settled = self._site.wheeled or self._age_s > SETTLING_S
        baseline = self._unmapped.update(stretch, settled)
        self._unmapped.resample_if_depleted()
        evidence = self._tracker.update(stretch, settled) - baseline if self._tracker else 0.0
        self._record(evidence, stretch)
        trust = self._trust if self._tracker else 0.0
        if settled and self._search and self._search.update(stretch, baseline, evidence, trust):
            self._tracker, self._search = self._search.cloud, None
            self._trust, self._support = FOUND_TRUST, TRUST
            return self._tracked(self._tracker, stretch)._replace(started_over=True)
        if self._tracker:
            return self._tracked(self._tracker, stretch)
        assert self._search
        return _belief(self._search.best(stretch.stamp), State.SEARCHING)

    def observe(self, fix: Fix) -> None:
        if self._search:
            self._search.cloud.weigh(fix)
        if self._tracker and not self._tracker.weigh(fix):
            self._trust, self._support = self._trust - DISPUTE, max(self._support - DISPUTE, 0.0)

    def insight(self) -> Insight:
        cloud = self._search.cloud if self._search and not self._tracker else self._tracker
        return cloud.insight() if cloud else Insight()

    def _record(self, evidence: float, stretch: Stretch) -> None:
        """Unmapped ground costs no trust, but gives no support either."""
        expected = EXPECTED_SHARE * self._site.texture.evidence(abs(stretch.move))
        self._trust = min(max(self._trust + evidence, -TRUST), TRUST)
        self._support = min(max(self._support + evidence - expected, 0.0), TRUST)
        if self._tracker and self._support == TRUST and self._trust > 0:
            self._search = None
        elif self._support < DOUBT and not self._search:
            self._search = self._new_search()

    def _new_search(self) -> SiteSearch:
        return SiteSearch(self._site, self._settings, self._rng)

    def _tracked(self, tracker: Particles, stretch: Stretch) -> Belief:
        estimate = tracker.estimate(stretch.stamp)
        tracker.resample_if_depleted(self._settings.particles)
        return self._judged(estimate)

    def _judged(self, estimate: Estimate) -> Belief:
        sure = self._trust > 0 and estimate.spread_m < WIDEST_SCALES * self._site.texture.fine_m
        return _belief(estimate, State.TRACKING if sure else State.LOST)


def _belief(estimate: Estimate, state: State) -> Belief:
    return Belief(estimate.fix, state, estimate.floor)


create = FieldLocator
