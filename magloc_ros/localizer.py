"""The Python API: screens and corrects samples, and gives them to the stages. No ROS."""

from __future__ import annotations

import logging
import math
from collections.abc import Collection, Iterator
from typing import Any

from magloc_ros.errors import MaglocError
from magloc_ros.locators.locator import Insight
from magloc_ros.pipeline import Pipeline
from magloc_ros.recordings.correction import Correction, corrected
from magloc_ros.recordings.recording import Recording
from magloc_ros.samples import Heading, Imu, Mounts, Odometry, Pose, Start, Status
from magloc_ros.screening import LEAP_S, Report, Screen
from magloc_ros.settings import Settings
from magloc_ros.site.site import Site
from magloc_ros.site.transfer import WALKERS_SITE, mismatch, site_for
from magloc_ros.wiring import wire

STAGES = ("steps", "heading", "locator", "fusion")
_OPENING = 20  # samples by which the place of a start is known again

_log = logging.getLogger(__name__)


class Localizer:
    """Some or all of the four stages. `site` may be None for steps and heading alone.

    `report` is told of every faulty sample that `update` is given.
    """

    def __init__(
        self,
        site: Site | None,
        settings: Settings | None = None,
        stages: Collection[str] = STAGES,
        report: Report = lambda kind, cause: None,
    ) -> None:
        self._settings, self._stages, self._report = settings or Settings(), stages, report
        self._surveyed, self._site = site, site_for(site, self._settings) if site else None
        self.wheeled = self._site.wheeled if self._site else self._settings.motion == "odometry"
        self._lead = Odometry if self.wheeled else Heading if set(stages) == {"fusion"} else Imu
        self._correction = Correction(self._settings, Mounts(), self.wheeled)
        self._screen = Screen(self._lead, self._report, self._rewind)
        self._pipeline = self._wire(self._correction.lever_m)
        self._start: Start | None = None  # the first
        self._opening: list[Any] = []  # the samples that followed it
        self._status_of_next_lap: Status | None = None  # a locator may see a loop before we do
        self._now, self._rewound = 0.0, False
        self.consumes, self.produces = self._pipeline.consumes, self._pipeline.produces

    def update(self, sample: Any) -> list[Any]:
        """Take one sample, and return every estimate that it completes."""
        sample = self._screen.passed(sample)
        if sample is None:
            return []
        kind, done = type(sample), []
        if kind is self._lead:
            done = self._started_again(sample)
        elif kind is Start and not self._opening:
            self._start = sample
        elif kind is Status and sample.stamp < self._now - LEAP_S:
            self._status_of_next_lap = sample
        return done + self._pipeline.update(self._correction.of_sample(sample))

    def mount(self, mounts: Mounts) -> None:
        """Say how the sensors sit. If that is news, what was made of them so far is void."""
        before, self._correction = (
            self._correction,
            Correction(self._settings, mounts, self.wheeled),
        )
        if not self._correction.matches(before):
            self._pipeline = self._wire(self._correction.lever_m)
            if self._start and (not self._opening or self._now - self._opening[0].stamp < LEAP_S):
                self._pipeline.update(self._start)

    def insight(self) -> Insight:
        return self._locating.insight() if self._locating else Insight()

    def track(self, recording: Recording, start: Start | None = None) -> Iterator[Pose]:
        """The poses of a whole recording, each from the samples up to its stamp."""
        return (each for each in self.estimates(recording, start) if type(each) is Pose)

    def estimates(
        self, recording: Recording, start: Start | None = None, start_at: float = -math.inf
    ) -> Iterator[Any]:
        """All that the stages make of a whole recording: steps, headings, fixes and the rest.

        `start_at` is the stamp at which the device was at the start.
        """
        recording = corrected(recording, self._settings)
        self._check_motion(recording)
        # A pose that is sent with a fix would be older than the sample that set it off.
        pipeline = self._wire(recording.lever_m, prompt=False)
        screen, self._pipeline = Screen(self._lead, self._report, lambda: None), pipeline
        start = start and screen.passed(start)
        for sample in recording.samples(self.consumes):
            if start and sample.stamp >= start_at:
                yield from pipeline.update(start)
                start = None
            if sound := screen.passed(sample):
                yield from pipeline.update(sound)

    def _check_motion(self, recording: Recording) -> None:
        name, chosen = recording.name, self._settings.motion != "site"
        if not len(recording.odom if self.wheeled else recording.imu):
            surveyor, table = ("a robot", "odometry") if self.wheeled else ("a walker", "IMU")
            why = f"{surveyor} surveyed the site; the setting `motion` chooses otherwise"
            raise MaglocError(
                f"{name}: has no {table}, but {'`motion` needs it' if chosen else why}"
            )
        if self._surveyed and self._surveyed.wheeled != self.wheeled:
            _log.warning("%s: %s", name, mismatch(self._surveyed))
        elif self._surveyed and len(recording.odom) and not self.wheeled and not chosen:
            _log.warning("%s: has odometry, but %s", name, WALKERS_SITE)

    def _rewind(self) -> None:
        self._pipeline, self._rewound = self._wire(self._correction.lever_m), True
        status, self._status_of_next_lap = self._status_of_next_lap, None
        if status:
            self._pipeline.update(status)

    def _started_again(self, sample: Any) -> list[Any]:
        """A start holds again when a bag loops to the very samples that it was given with.

        After any other restart of the clock, the device may be anywhere.
        """
        self._now = sample.stamp
        if self._start and self._rewound and sample in self._opening:
            self._rewound = False
            return self._pipeline.update(self._start)
        if self._start and len(self._opening) < _OPENING:
            self._opening.append(sample)
        return []

    def _wire(self, lever_m: complex, prompt: bool = True) -> Pipeline:
        pipeline, self._locating = wire(
            self._stages, self._site, self._settings, self.wheeled, lever_m, prompt
        )
        return pipeline
