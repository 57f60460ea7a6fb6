"""The walks of a survey, each saved as it goes in a plain recording."""

from __future__ import annotations

import logging
import math
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from magloc_ros.bridge.batch import Samples
from magloc_ros.bridge.clock import WINDOW_S
from magloc_ros.errors import MaglocError
from magloc_ros.output import replacing_file
from magloc_ros.recordings.plain import SENSOR_COLUMNS, read_waypoints, write_waypoints
from magloc_ros.recordings.points import Point
from magloc_ros.recordings.recording import Waypoints

_log = logging.getLogger(__name__)
_LEAD_S = 5.0  # recorded before the first mark, for the attitude to settle
_TAIL_S = 1.0
_IDLE_S = 600.0  # a walk that is left this long without a mark has been forgotten


class Survey:
    """A folder of walks, named by when they began."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.walks: dict[str, Waypoints] = {}
        self.version = 0
        for path in sorted(folder.glob("*/waypoints.csv")):
            try:
                self.walks[path.parent.name] = read_waypoints(path)
            except MaglocError as error:
                _log.warning("%s; that walk is left out", error)

    def begin(self) -> str:
        moment = time.strftime("%Y-%m-%d_%H-%M-%S")
        names = (f"{moment}_{n}" if n > 1 else moment for n in count(1))
        name = next(name for name in names if not (self.folder / name).exists())
        with self._saving():
            (self.folder / name).mkdir(parents=True)
            for sensor in Samples._fields:
                header = ",".join(SENSOR_COLUMNS[sensor])
                (self.folder / name / f"{sensor}.csv").write_text(f"{header}\n", "utf-8")
        return name

    def append(self, name: str, samples: Samples) -> None:
        with self._saving():
            for sensor, table in samples._asdict().items():
                with (self.folder / name / f"{sensor}.csv").open("a", encoding="utf-8") as file:
                    np.savetxt(file, table, "%.6f", ",")

    def set_waypoints(self, name: str, waypoints: Waypoints) -> None:
        with replacing_file(self.folder / name / "waypoints.csv") as draft:
            write_waypoints(waypoints, draft)
        self.walks[name] = waypoints
        self.version += 1

    def remove(self, name: str) -> None:
        """Moves it aside, so that a slip of the finger loses nothing."""
        if name not in self.walks:
            raise MaglocError("the survey has no such walk")
        aside = self.folder.with_name("removed")
        places = (aside / f"{name}{'_' * n}" for n in count())
        with self._saving():
            aside.mkdir(exist_ok=True)
            shutil.move(self.folder / name, next(p for p in places if not p.exists()))
        del self.walks[name]
        self.version += 1

    @contextmanager
    def _saving(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise MaglocError(f"{self.folder}: cannot be written: {error.strerror}") from error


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
