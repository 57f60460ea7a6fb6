"""The locator behind every matcher: a model names places, and the motion picks among them."""

from __future__ import annotations

import cmath
import math

import numpy as np

from magloc_ros.ekf import UNKNOWN_YAW_VARIANCE, Ekf
from magloc_ros.errors import MaglocError
from magloc_ros.locators.locator import Belief, Insight
from magloc_ros.locators.model import Model
from magloc_ros.locators.pdr import reckon
from magloc_ros.locators.places import WILD, Places
from magloc_ros.locators.sampling import SHOWN, drawn
from magloc_ros.locators.windows import Windows
from magloc_ros.motion.stretches import Stretch
from magloc_ros.samples import Fix, Heading, Start, State
from magloc_ros.settings import Settings
from magloc_ros.site.field_map import BX, BY, LEVEL_VARIANCE, SURVEYED
from magloc_ros.site.site import Site

# Evidence is in nats: how much better than chance the answers agree with a track.
TRUST = 10.0  # the most that good tracking saves up
PROOF = 15.0  # by which a rival must beat the track, and more while that is trusted
DOUBT = 8.0  # a track that a rival beats by this much is not vouched for
NEWS_CELLS = 3.0  # windows overlap, so it takes this long a way to give one answer's evidence
WIDEST_CELLS = 6.0  # a track less sure than this is lost
SURPRISE = 9.0  # a fix is made vague enough to lie this near, so that no EKF's gate splits on it
_RING = 1.3 * np.array([[0, 1, 1, 1, 0, -1, -1, -1, 0], [0, -1, 0, 1, 1, 1, 0, -1, -1]])  # sigmas


class Track:
    """One account of where the device has been."""

    def __init__(self, site: Site, start: Start, floors: list[int], trust: float) -> None:
        self._site, self.trust = site, trust
        self.ekf = Ekf.starting(start, site.gait)
        self._floor_evidence = np.full(len(site.floors), -np.inf)
        self._floor_evidence[floors] = 0.0

    @property
    def floor(self) -> int:
        return int(self._floor_evidence.argmax())

    def match(self, places: Places, stretch: Stretch, cell_m: float) -> tuple[Fix, float]:
        """Take an answer, and give its fix and its evidence."""
        site, prior = self._site, self.ekf.fix(stretch.stamp)
        at, spread = complex(prior.x, prior.y), prior.covariance[:2, :2]
        # No model knows unsurveyed ground, so there every answer is wild.
        around = at + np.array([1, 1j]) @ np.linalg.cholesky(spread) @ _RING
        wild = 1 - (1 - WILD) * site.field.at(around, self.floor)[:, SURVEYED].mean()
        odds = (1 - WILD) * places.odds(at, spread, len(site.floors)) + wild
        news = min(abs(stretch.move) / (NEWS_CELLS * cell_m), 1.0)
        self._floor_evidence += news * np.log(odds)

        position, spread = places.near(prior, self.floor, cell_m)
        sound = max(1 - wild / odds[self.floor], 0.03)  # the chance that the answer is not wild
        yaw, covariance = prior.yaw, np.diag([0.0, 0.0, UNKNOWN_YAW_VARIANCE])
        covariance[:2, :2] = spread / sound**2
        if site.wheeled:
            yaw, covariance[2, 2] = self._compass(at, prior, stretch)
        fix = Fix(stretch.stamp, position.real, position.imag, yaw, covariance)
        covariance[:2, :2] *= max(self.ekf.surprise(fix) / SURPRISE, 1.0)
        self.ekf = self.ekf.matched(fix, site.texture)
        return fix, news * math.log(odds[self.floor])

    def reckon(self, stretch: Stretch, heading: Heading | None) -> None:
        """As fusion does, which gives a robot's EKF no heading."""
        self.ekf = reckon(self.ekf, stretch, None if self._site.wheeled else heading, self._site)

    def _compass(self, at: complex, prior: Fix, stretch: Stretch) -> tuple[float, float]:
        """The yaw that turns the field onto the map's, and its variance."""
        site, seen = self._site, complex(*stretch.field_ut[:2])
        here = site.field.at(np.array([at]), self.floor)[0]
        astray = site.texture.fresh(math.sqrt(np.trace(prior.covariance[:2, :2])))[1]
        error = (
            here[LEVEL_VARIANCE] + site.offset_sigma_ut**2 + astray * site.texture.fine_ut[0] ** 2
        )
        yaw = cmath.phase(complex(here[BX], here[BY]) * seen.conjugate())
        return yaw, min(float(error) / (abs(seen) ** 2 + 1e-9), UNKNOWN_YAW_VARIANCE)


class Matcher:
    """A track that the fixes follow, and a rival that begins wherever the model points."""

    def __init__(self, site: Site, settings: Settings) -> None:
        self._site, self._floors = site, site.floors_named(settings.floor)
        self._model = Model.read(site.model(settings.method, settings.published))
        if self._model.wheeled != site.wheeled:
            raise MaglocError(
                f"{settings.method} knows only the motion that the site was surveyed with; "
                "use the field method, or survey the site with this device"
            )
        self._windows = Windows(self._model.recipe)
        self._anywhere = site.anywhere()
        self.listen = self._windows.listen

    def begin(self, stamp: float, start: Start | None) -> Belief:
        self._windows.clear()
        self._found = start is not None
        self._track = Track(self._site, start or self._anywhere, self._floors, TRUST * self._found)
        self._rival: Track | None = None
        self._places: Places | None = None
        self._fix = self._track.ekf.fix(stamp)
        return self._belief()

    def update(self, stretch: Stretch, heading: Heading | None) -> Belief:
        for track in filter(None, (self._track, self._rival)):
            track.reckon(stretch, heading)
        window = self._windows.update(stretch)
        if window is None:
            self._fix = self._fix._replace(stamp=stretch.stamp)
            if stretch.move:
                self._fix = self._vague(self._track.ekf.fix(stretch.stamp))
            self._track.ekf = self._track.ekf.matched(self._fix, self._site.texture)
            return self._belief()
        self._places = places = self._model.places(self._model.scores(window))
        track = self._track
        self._fix, evidence = track.match(places, stretch, self._model.cells.side_m)
        track.trust = float(np.clip(track.trust + evidence, -TRUST, TRUST)) * self._found
        to_beat = max(evidence, 0.0) * self._found
        self._rival = rival = self._advanced_rival(places, stretch, heading, to_beat)
        if rival.trust > PROOF + max(track.trust, 0.0) / 2:
            self._track, self._rival, self._found, rival.trust = rival, None, True, TRUST
            self._fix = rival.ekf.fix(stretch.stamp)
            return self._belief()._replace(started_over=True)
        if not self._found:
            self._fix = self._vague(rival.ekf.fix(stretch.stamp))
        return self._belief()

    def observe(self, fix: Fix) -> None:
        for track in filter(None, (self._track, self._rival)):
            track.ekf = track.ekf.measured(fix)

    def insight(self) -> Insight:
        if not (places := self._places):
            return Insight()
        at = places.position[drawn(places.weight.mean(axis=0), SHOWN)]
        return Insight(np.column_stack([at.real, at.imag, np.full(SHOWN, self._fix.yaw)]))

    def _advanced_rival(
        self, places: Places, stretch: Stretch, heading: Heading | None, to_beat: float
    ) -> Track:
        cell_m = self._model.cells.side_m
        if rival := self._rival:
            rival.trust += rival.match(places, stretch, cell_m)[1] - to_beat
            if rival.trust > 0:
                return rival
        at, floor = places.best()
        start = Start(at.real, at.imag, position_sigma=math.sqrt(places.variance + cell_m**2))
        rival = Track(self._site, start, [floor], 0.0)
        if heading and not self._site.wheeled:
            rival.ekf = rival.ekf.heeding(heading, self._site.yaw_from_heading)
        return rival

    def _vague(self, fix: Fix) -> Fix:
        """A best guess that counts for next to nothing."""
        variance = (self._anywhere.position_sigma or 0.0) ** 2
        return fix._replace(covariance=fix.covariance + np.diag([variance, variance, 0.0]))

    def _belief(self) -> Belief:
        track = self._track
        spread_m = math.sqrt(np.trace(track.ekf.covariance[:2, :2]))
        rivalled = self._rival.trust if self._rival else 0.0
        sure = (
            track.trust > 0
            and rivalled < DOUBT
            and spread_m < WIDEST_CELLS * self._model.cells.side_m
        )
        if not self._found:
            return Belief(self._fix, State.SEARCHING, (self._rival or track).floor)
        return Belief(self._fix, State.TRACKING if sure else State.LOST, track.floor)
