"""Turns one stream's samples and marks into the survey's walks."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from magloc_ros.bridge.batch import Samples
from magloc_ros.bridge.clock import WINDOW_S
from magloc_ros.bridge.survey import Survey
from magloc_ros.errors import MaglocError
from magloc_ros.recordings.points import Point
from magloc_ros.recordings.recording import Waypoints

_LEAD_S = 5.0  # recorded before the first mark, for the attitude to settle
_TAIL_S = 1.0
_IDLE_S = 600.0  # a walk that is left this long without a mark has been forgotten


@dataclass
class _Mark:
    place: Point
    stamp: float  # on the phone's clock
    moment: float  # on this computer's; minus infinity if the phone timed it


@dataclass
class _Walk:
    name: str
    marks: list[_Mark]
    begin: float
    end: float = math.inf


class Surveyor:
    """Records one stream from its first mark on."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._recent = Samples()
        self._walks: list[_Walk] = []  # ended ones stay a while, for batches that are late
        self._newest = -math.inf

    @property
    def current(self) -> str | None:
        return walk.name if (walk := self._current()) else None

    @property
    def awaits_samples(self) -> bool:
        return any(self._newest < walk.end - _TAIL_S for walk in self._open())

    def record(self, samples: Samples) -> None:
        if not (span := samples.span):
            return
        self._newest = max(self._newest, span[1])
        self._recent = self._recent.followed_by(samples).between(self._newest - WINDOW_S)
        if (walk := self._current()) and self._newest > walk.marks[-1].stamp + _IDLE_S:
            self.end()
        self._walks = [walk for walk in self._open() if walk.end > self._newest - WINDOW_S]
        for walk in self._walks:
            self._survey.append(walk.name, samples.between(walk.begin, walk.end))

    def mark(self, place: Point, stamp: float, moment: float = -math.inf) -> None:
        walk = self._current()
        # Each floor's plan has its own origin, so a walk cannot lead from one to another.
        if walk is None or walk.marks[-1].place.floor != place.floor:
            self.end()
            walk = _Walk(self._survey.begin(), [], stamp - _LEAD_S)
            self._survey.append(walk.name, self._recent.between(walk.begin))
        walk.marks.append(_Mark(place, stamp, moment))
        self._save(walk)
        if walk not in self._walks:
            self._walks.append(walk)

    def retime(self, offset_s: float, now: float) -> None:
        """A batch that was less late than those before it shows that recent marks were later."""
        for walk in self._open():
            moved = False
            for mark in walk.marks:
                if now - mark.moment < WINDOW_S and mark.moment - offset_s > mark.stamp + 0.005:
                    mark.stamp, moved = mark.moment - offset_s, True
            if moved:
                walk.end = max(walk.end, walk.marks[-1].stamp + _TAIL_S)
                self._save(walk)

    def undo(self) -> None:
        if not (walk := self._current()):
            raise MaglocError("no walk is under way, so there is no mark to undo")
        if len(walk.marks) > 1:
            walk.marks.pop()
            self._save(walk)
        else:
            self._survey.remove(walk.name)
            self._walks.remove(walk)

    def end(self) -> None:
        if walk := self._current():
            walk.end = max(mark.stamp for mark in walk.marks) + _TAIL_S

    def _open(self) -> list[_Walk]:
        return [walk for walk in self._walks if walk.name in self._survey.walks]

    def _current(self) -> _Walk | None:
        return next((walk for walk in self._open() if walk.end == math.inf), None)

    def _save(self, walk: _Walk) -> None:
        rows = np.array([(mark.stamp, *mark.place[:2], math.nan) for mark in walk.marks])
        floors = tuple(mark.place.floor for mark in walk.marks)
        self._survey.set_waypoints(walk.name, Waypoints(rows, floors))
