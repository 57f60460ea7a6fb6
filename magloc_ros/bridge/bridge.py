"""The phones, the plans, the survey and the site: all that the page and the topics show."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from typing import Protocol

from magloc_ros.bridge import building
from magloc_ros.bridge.batch import Batch, Samples
from magloc_ros.bridge.limits import MAX_PHONES
from magloc_ros.bridge.phone import Phone
from magloc_ros.bridge.plans import Plans
from magloc_ros.bridge.survey import Survey
from magloc_ros.bridge.tracking import Tracker
from magloc_ros.errors import MaglocError
from magloc_ros.recordings.points import Point
from magloc_ros.samples import Start
from magloc_ros.settings import Settings
from magloc_ros.site.site import Site
from magloc_ros.site.store import load_site

_log = logging.getLogger(__name__)
_LAST_BATCH_POLLS, _POLL_S = 60, 0.1


class Outlet(Protocol):
    """Where a phone's samples go besides the page. A namespace of "" is the bridge's own."""

    def publish(self, namespace: str, samples: Samples) -> None: ...

    def restart(self, namespace: str, start: Start | None) -> None: ...


class Bridge:
    """`folder` holds all that it saves. A `site` from elsewhere is used and never changed."""

    def __init__(
        self,
        folder: Path,
        settings: Settings,
        site: Path | None = None,
        points: Mapping[str, Point] | None = None,
        now: Callable[[], float] = time.monotonic,
    ) -> None:
        folder = folder.absolute()
        self.settings, self.now = settings, now
        self.survey, self.plans = Survey(folder / "walks"), Plans(folder / "plans")
        self.site_path = site.absolute() if site else folder / "site"
        self.can_build = self.site_path.resolve() == (folder / "site").resolve()
        self.site: Site | None = None
        if not self.can_build or self.site_path.exists():
            self.site = load_site(self.site_path)
        self.builds, self.build_fault = 0, ""
        self.phones: dict[str, Phone] = {}  # by device
        self.faults: dict[str, str] = {}  # of the connections that the bridge makes
        self.outlet: Outlet | None = None
        self._points = points or {}
        self._worker = ThreadPoolExecutor(1)
        self._building: asyncio.Task[None] | None = None
        self._told: set[str] = set()

    @property
    def is_building(self) -> bool:
        return self._building is not None and not self._building.done()

    @property
    def floors(self) -> list[str]:
        walked = (floor for walk in self.survey.walks.values() for floor in walk.floors[:1])
        known = [*self.plans.floors, *walked, *(self.site.floors if self.site else ())]
        return [*dict.fromkeys(filter(None, known))] or [self.settings.floor or "1"]

    def receive(self, batch: Batch, namespace: str | None = None) -> Phone | None:
        """A batch without motion sensors, such as the app's test, makes no phone known."""
        if batch.device not in self.phones and batch.tables:
            self.phones[batch.device] = self._welcome(batch, namespace)
        if phone := self.phones.get(batch.device):
            phone.receive(batch, self.now())
        return phone

    def phone_named(self, name: object) -> Phone:
        for phone in self.phones.values():
            if phone.name == name:
                return phone
        raise MaglocError("no phone is connected; start recording in the app")

    def restart(self, phone: Phone, start: Start | None) -> None:
        if phone.tracker:
            phone.tracker.restart(start, phone.floor if start else "")
        if self.outlet:
            self.outlet.restart(phone.namespace, start)

    def build(self) -> None:
        if not self.can_build:
            raise MaglocError("the bridge was given a site; start it without --site to build one")
        if self.is_building:
            return
        for phone in self.phones.values():
            phone.surveyor.end()
        self._building = asyncio.create_task(self._build())

    def tick(self) -> None:
        """Call often. The terminal is told of each problem as it appears."""
        now = self.now()
        problems = set(filter(None, self.faults.values()))
        for phone in self.phones.values():
            phone.tick(now)
            problems |= {f"{phone.name}: {problem}" for problem in phone.problems(now)}
        for problem in sorted(problems - self._told):
            _log.warning("%s", problem)
        self._told = problems

    async def close(self) -> None:
        if self._building:
            self._building.cancel()
            await asyncio.wait([self._building])
        self._worker.shutdown(cancel_futures=True)

    def _welcome(self, first: Batch, namespace: str | None) -> Phone:
        if len(self.phones) >= MAX_PHONES:
            raise MaglocError(f"the bridge already has {MAX_PHONES} phones, which is its limit")
        taken = {phone.name for phone in self.phones.values()}
        if namespace in taken:
            raise MaglocError(f"another phone is named {namespace}")
        numbered = (f"phone_{n}" if n > 1 else "" for n in count(1))
        chosen = namespace or next(each for each in numbered if (each or "phone") not in taken)

        def publish(samples: Samples) -> None:
            if self.outlet:
                self.outlet.publish(chosen, samples)

        floor = self.settings.floor or self.floors[0]
        phone = Phone(chosen, first, self.survey, self._points, floor, publish)
        if self.site:
            phone.tracker = Tracker(self.site, self.settings, self._worker)
        _log.info("%s is connected", phone.name)
        return phone

    async def _build(self) -> None:
        self.build_fault = ""
        for _ in range(_LAST_BATCH_POLLS):
            if any(phone.surveyor.awaits_samples for phone in self.phones.values()):
                await asyncio.sleep(_POLL_S)
        walks = [self.survey.folder / name for name, w in self.survey.walks.items() if len(w) > 1]
        try:
            if not walks:
                raise MaglocError("it needs a walk with two marks or more")
            await building.build(walks, self.site_path, self.settings)
            self.site = await asyncio.to_thread(load_site, self.site_path)
        except MaglocError as error:
            self.build_fault = f"The site was not built: {error}"
            return
        for phone in self.phones.values():
            phone.tracker = Tracker(self.site, self.settings, self._worker)
        self.builds += 1
        _log.info("built %s", self.site_path)
