"""The interface behind every method, and the stage that runs one."""

from __future__ import annotations

import cmath
import math
from collections import deque
from importlib import import_module
from typing import Any, NamedTuple, Protocol

import numpy as np

from magloc_ros.motion.levelling import LevelField
from magloc_ros.motion.stretches import Stretch
from magloc_ros.samples import Array, Fix, Heading, OutsideFix, Search, Start, State, Status, Vector
from magloc_ros.settings import Settings
from magloc_ros.settings.methods import FILTERS
from magloc_ros.site.site import Site

UNSEEN_TURN_VARIANCE = 0.5**2  # rad², in a stretch during which the gyro fell silent
UNSEEN_MOVE_VARIANCE = 1.0  # m², in one whose steps went unheard


class Belief(NamedTuple):
    fix: Fix
    state: State
    floor: int
    started_over: bool = False


class Insight(NamedTuple):
    hypotheses: Array | None = None  # rows of x, y and yaw, of equal weight
    offset_ut: Vector | None = None  # the magnetometer's, in the device's axes


class Locator(Protocol):
    """One that also has `listen(sample: LevelField)` is given every field sample."""

    def begin(self, stamp: float, start: Start | None) -> Belief:
        """Forget everything. Without a start, the device may be anywhere."""

    def update(self, stretch: Stretch, heading: Heading | None) -> Belief: ...

    def observe(self, fix: Fix) -> None:
        """Take a position from another source, such as UWB, as of the end of the last stretch."""

    def insight(self) -> Insight:
        """For people to look at."""


class Locating:
    """Turns a locator's beliefs into fixes and status changes."""

    produces = (Fix, Status)

    def __init__(self, site: Site, settings: Settings) -> None:
        site.floors_named(settings.floor)
        module = import_module(f"magloc_ros.locators.{settings.method}")
        self._locator: Locator = module.create(site, settings)
        self._listen: Any = getattr(self._locator, "listen", None)
        self.consumes = (
            Stretch,
            Heading,
            Start,
            Search,
            OutsideFix,
            *[LevelField] * bool(self._listen),
        )
        self._floors, self._is_filter = site.floors, settings.method in FILTERS
        self._start: Start | None = None  # held until there is a stamp to give it
        self._stamp: float | None = None
        self._headings: deque[Heading] = deque(maxlen=64)
        self._outside: deque[OutsideFix] = deque(maxlen=16)
        self._status: Status | None = None
        self._yaw = 0.0

    def update(
        self, sample: Stretch | Heading | Start | Search | OutsideFix | LevelField
    ) -> list[Fix | Status]:
        if isinstance(sample, LevelField):
            self._listen(sample)
            return []
        if isinstance(sample, Heading):
            self._headings.append(sample)
            return []
        if isinstance(sample, OutsideFix):
            self._outside.append(sample)
            return []
        if isinstance(sample, Stretch):
            first, self._stamp = self._stamp is None, sample.stamp
            if not first:
                self._observe_during(sample)
                return self._report(self._after(sample))
        else:
            self._start = sample if isinstance(sample, Start) else None
            if self._stamp is None:
                return []
            self._stamp += 1e-3  # so that it sorts after the fix that it overrules
        return self._report(
            self._locator.begin(self._stamp, self._start)._replace(started_over=True)
        )

    def insight(self) -> Insight:
        return self._locator.insight() if self._status else Insight()

    def _after(self, stretch: Stretch) -> Belief:
        belief = self._locator.update(stretch, self._heading_before(stretch))
        tracked = self._status and self._status.state is State.TRACKING
        if not (self._is_filter and tracked and stretch.turn_variance > UNSEEN_TURN_VARIANCE):
            blind = belief.state is State.TRACKING and stretch.along_variance > UNSEEN_MOVE_VARIANCE
            return belief._replace(state=State.LOST) if blind else belief
        # A filter corrects only small errors of yaw, and would explain this one by a wrong place.
        _, x, y, _, covariance = belief.fix
        start = Start(x, y, position_sigma=math.sqrt(np.trace(covariance[:2, :2]) / 2))
        return self._locator.begin(stretch.stamp, start)._replace(started_over=True)

    def _observe_during(self, stretch: Stretch) -> None:
        """Each outside fix is taken back along the stretch to where the locator still is."""
        while self._outside and self._outside[0].stamp <= stretch.stamp:
            fix = self._outside.popleft()
            share = 1 - (stretch.stamp - fix.stamp) / max(stretch.duration, 0.01)
            back = share * stretch.move * cmath.rect(1.0, self._yaw + stretch.turn / 2)
            facing_known = self._status and self._status.state is State.TRACKING
            doubt = (abs(back) * (0.3 if facing_known else 1.5)) ** 2
            doubt += share**2 * stretch.along_variance
            covariance = fix.covariance + doubt * np.eye(2)
            moved = OutsideFix(fix.stamp, fix.x - back.real, fix.y - back.imag, covariance)
            self._locator.observe(moved.as_fix())

    def _heading_before(self, stretch: Stretch) -> Heading | None:
        """The heading in the middle of the stretch, which has had time to arrive."""
        middle = stretch.stamp - min(stretch.duration, 1.0) / 2
        return next((h for h in reversed(self._headings) if middle - 1 < h.stamp <= middle), None)

    def _report(self, belief: Belief) -> list[Fix | Status]:
        last, self._yaw = self._status, belief.fix.yaw
        epoch = (last.epoch if last else 0) + belief.started_over
        self._status = Status(belief.fix.stamp, belief.state, self._floors[belief.floor], epoch)
        return [belief.fix] if last and last[1:] == self._status[1:] else [self._status, belief.fix]
