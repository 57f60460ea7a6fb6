"""The baseline: dead reckoning from the start, with the field as a compass and nothing more."""

from __future__ import annotations

from magloc_ros.ekf import Ekf
from magloc_ros.locators.locator import Belief, Insight
from magloc_ros.motion.stretches import Stretch
from magloc_ros.samples import Fix, Heading, Start, State
from magloc_ros.settings import Settings
from magloc_ros.site.site import Site


def reckon(ekf: Ekf, stretch: Stretch, heading: Heading | None, site: Site) -> Ekf:
    """After a stretch, with the heading from its middle."""
    half_turn = (stretch.turn - stretch.yaw_bias * stretch.duration) / 2
    ekf = ekf.turned(half_turn, stretch.turn_variance)
    if heading:
        ekf = ekf.heeding(heading, site.yaw_from_heading)
    ekf = ekf.turned(half_turn, 0.0)
    return ekf.moved(stretch.move, stretch.along_variance, stretch.across_variance)


class DeadReckoning:
    def __init__(self, site: Site, settings: Settings) -> None:
        self._site = site
        self._floor = site.floors_named(settings.floor)[0]

    def begin(self, stamp: float, start: Start | None) -> Belief:
        self._state = State.TRACKING if start else State.SEARCHING  # it can never find itself
        self._ekf = Ekf.starting(start or self._site.anywhere(), self._site.gait)
        return Belief(self._ekf.fix(stamp), self._state, self._floor)

    def update(self, stretch: Stretch, heading: Heading | None) -> Belief:
        self._ekf = reckon(self._ekf, stretch, heading, self._site)
        return Belief(self._ekf.fix(stretch.stamp), self._state, self._floor)

    def observe(self, fix: Fix) -> None:
        self._ekf = self._ekf.measured(fix)

    def insight(self) -> Insight:
        return Insight()


create = DeadReckoning
