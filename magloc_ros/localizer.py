"""The four stages wired together, without ROS."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

from magloc_ros.errors import MaglocError
from magloc_ros.fusion import Fusion
from magloc_ros.locators.locator import Locating
from magloc_ros.motion.heading import Headings
from magloc_ros.motion.levelling import Levelling
from magloc_ros.motion.steps import Steps
from magloc_ros.motion.stretches import Stretches
from magloc_ros.pipeline import Pipeline
from magloc_ros.recordings.recording import Recording
from magloc_ros.samples import Fix, Heading, Odometry, Pose, Stage, Start, Status
from magloc_ros.screening import Screen, Verdict
from magloc_ros.settings import Settings
from magloc_ros.settings.methods import FILTERS
from magloc_ros.site.site import Site

STAGES = ("steps", "heading", "locator", "fusion")


class Localizer:
    """Some or all of the four stages. `site` may be None for steps and heading alone."""

    def __init__(
        self, site: Site | None, settings: Settings | None = None, stages: Collection[str] = STAGES
    ) -> None:
        self._site, self._settings, self._stages = site, settings or Settings(), stages
        self._wheeled = bool(site and site.wheeled)
        self._screen = Screen()
        self._pipeline = self._wire()
        self.consumes, self.produces = self._pipeline.consumes, self._pipeline.produces

    def update(self, sample: Any) -> list[Any]:
        """Take one sample, and return every estimate that it completes."""
        verdict = self._screen.judge(sample)
        if verdict is Verdict.DROP:
            return []
        if verdict is Verdict.RESTART:
            self._pipeline = self._wire()
        return self._pipeline.update(sample)

    def track(self, recording: Recording, start: Start | None = None) -> Iterator[Pose]:
        """The poses of a whole recording, each from the samples up to its stamp."""
        if not len(recording.odom if self._wheeled else recording.imu):
            surveyor, table = ("a robot", "odometry") if self._wheeled else ("a walker", "IMU")
            raise MaglocError(f"{recording.name}: has no {table}, but {surveyor} surveyed the site")
        self._screen, self._pipeline = Screen(), self._wire()
        if start:
            self.update(start)
        for sample in recording.samples():
            if type(sample) in self.consumes:
                for estimate in self.update(sample):
                    if type(estimate) is Pose:
                        yield estimate

    def _wire(self) -> Pipeline:
        site, wheeled, names = self._site, self._wheeled, set(self._stages)
        stages: list[Stage] = []
        if wheeled:
            names.discard("steps")
        if names - {"fusion"}:
            stages.append(Levelling(wheeled, with_field=bool(names & {"heading", "locator"})))
        if "steps" in names:
            stages.append(Steps())
        if "heading" in names:
            stages.append(Headings(site, self._settings))
        if site is None:
            if names & {"locator", "fusion"}:
                raise MaglocError("the locator and fusion stages need a site")
        else:
            if "locator" in names:
                stages += [Stretches(wheeled), Locating(site, self._settings)]
            if "fusion" in names:
                stages.append(Fusion(site, anchored=self._settings.method in FILTERS))
        return Pipeline(stages, [Odometry, Heading, Fix, Status, Pose])
