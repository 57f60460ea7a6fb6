"""The walks of a survey, each saved as it goes in a plain recording."""

from __future__ import annotations

import logging
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np

from magloc_ros.bridge.batch import Samples
from magloc_ros.errors import MaglocError
from magloc_ros.output import replacing_file
from magloc_ros.recordings.plain import SENSOR_COLUMNS, read_waypoints, write_waypoints
from magloc_ros.recordings.recording import Waypoints

_log = logging.getLogger(__name__)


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
