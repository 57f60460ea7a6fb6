"""A Localizer for one phone, run off the event loop."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial

from magloc_ros.bridge.batch import Samples
from magloc_ros.errors import MaglocError
from magloc_ros.localizer import Localizer
from magloc_ros.samples import Pose, Start
from magloc_ros.settings import Settings
from magloc_ros.site.site import Site

_log = logging.getLogger(__name__)
_MOST_BEHIND_S = 120.0


class Tracker:
    """`worker` has one thread, which keeps the work in order."""

    def __init__(self, site: Site, settings: Settings, worker: Executor) -> None:
        self._site, self._settings, self._worker = site, settings, worker
        self._localizer: Localizer | None = None
        self._queued: deque[tuple[float, Future[None]]] = deque()
        self.pose: Pose | None = None
        self.fault = ""
        self.restart(None, settings.floor)

    def feed(self, samples: Samples) -> None:
        while self._queued and self._queued[0][1].done():
            self._queued.popleft()
        if (span := samples.span) is None:
            return
        if self._queued and span[0] - self._queued[0][0] > _MOST_BEHIND_S:
            return  # this computer cannot keep up, and the Localizer copes with a gap
        self._queued.append((span[0], self._submit(partial(self._update, samples))))

    def restart(self, start: Start | None, floor: str = "") -> None:
        """Without a start, search."""
        named = floor if floor in self._site.floors else ""
        self._submit(partial(self._begin, start, named))

    def _submit(self, work: Callable[[], None]) -> Future[None]:
        def guarded() -> None:
            try:
                work()
            except Exception as error:  # a future would keep it to itself
                if not isinstance(error, MaglocError):
                    _log.exception("locating failed")
                self._localizer, self.pose, self.fault = None, None, f"Cannot locate: {error}"

        return self._worker.submit(guarded)

    def _begin(self, start: Start | None, floor: str) -> None:
        self.pose, self.fault = None, ""
        if self._site.wheeled:
            raise MaglocError("a robot surveyed this site, and a phone needs a walker's survey")
        self._localizer = Localizer(self._site, self._settings.updated({"floor": floor}))
        if start:
            self._localizer.update(start)

    def _update(self, samples: Samples) -> None:
        if self._localizer is None:
            return
        for sample in samples.in_order():
            for estimate in self._localizer.update(sample):
                if type(estimate) is Pose:
                    self.pose = estimate
