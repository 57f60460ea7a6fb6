"""One phone, across its recordings and connections."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Mapping

from magloc_ros.bridge.batch import Batch, Samples
from magloc_ros.bridge.clock import WINDOW_S, Restamping
from magloc_ros.bridge.inputs import floor_name
from magloc_ros.bridge.ordering import WAIT_S
from magloc_ros.bridge.stream import Stream
from magloc_ros.bridge.survey import Survey
from magloc_ros.bridge.surveyor import Surveyor
from magloc_ros.bridge.tracking import Tracker
from magloc_ros.errors import MaglocError
from magloc_ros.recordings.points import Point, place_of

_SILENT_S = 4.0
_GAP_S = 1.0
_NOTICE_S = 15.0


class Phone:
    """`publish` gets the samples in order, on this computer's clock, as `now` is."""

    def __init__(
        self,
        namespace: str,
        first: Batch,
        survey: Survey,
        points: Mapping[str, Point],
        floor: str,
        publish: Callable[[Samples], None],
    ) -> None:
        self.namespace, self.floor = namespace, floor
        self._survey, self._points, self._publish = survey, points, publish
        self.stream, self.surveyor = Stream(first), Surveyor(survey)
        self.tracker: Tracker | None = None
        self._restamping = Restamping()
        self._past_sessions: deque[str] = deque(maxlen=20)
        self._heard = self._flowed = -math.inf
        self._last_stamp = math.inf
        self._notice = (-math.inf, "")
        self._taps: deque[float] = deque(maxlen=100)

    @property
    def name(self) -> str:
        return self.namespace or "phone"

    def receive(self, batch: Batch, now: float) -> None:
        if batch.session in self._past_sessions:
            return
        if not self.stream.continues_with(batch):
            if batch.newest is None:
                return
            self._release(now, impatient=True)
            if batch.session != self.stream.session:
                self._past_sessions.append(self.stream.session)
            if self.surveyor.current:
                self._notice = now, "The app began a new recording, which ended the walk."
            self.stream, self.surveyor = Stream(batch), Surveyor(self._survey)
            self._flowed, self._last_stamp = -math.inf, math.inf
        stream = self.stream
        if stream.ordering.repeats(batch):
            return
        if batch.newest is not None:
            self._heard = now
            stream.offset.note(batch.newest, now)
            self.surveyor.retime(stream.offset.seconds, now)
        if stream.ordering.add(batch):
            self._release(now)
        else:
            self._record(stream.samples_of_late(batch), batch, now)

    def tick(self, now: float) -> None:
        if now - self._heard > WAIT_S:
            self._release(now, impatient=True)

    def mark(self, place: Point, moment: float, now: float) -> None:
        """The user was at `place` at `moment`. A mark that is sent again counts once."""
        if moment in self._taps:
            return
        if now - self._flowed > WINDOW_S:
            raise MaglocError("no samples are coming from the phone, so the mark was not saved")
        if now - moment > WINDOW_S / 2:
            raise MaglocError("the mark arrived too late to be saved; tap again")
        past = min(moment, now)
        self.surveyor.mark(self._on_floor(place), past - self.stream.offset.seconds, past)
        self._taps.append(moment)

    def is_live(self, now: float) -> bool:
        return now - self._flowed < _SILENT_S + WAIT_S and now - self._heard < _SILENT_S

    def problems(self, now: float) -> list[str]:
        if now - self._heard > _SILENT_S:
            return ["Nothing is coming from the phone. Is the app recording, with the screen on?"]
        problems = [*self.stream.faults()] or [*self.stream.doubts()]
        if self.tracker and self.tracker.fault:
            problems.append(self.tracker.fault)
        since, notice = self._notice
        return [*problems, notice] if now - since < _NOTICE_S else problems

    def _release(self, now: float, *, impatient: bool = False) -> None:
        stream = self.stream
        for batch in stream.ordering.ready(impatient=impatient):
            changes = stream.sign_changes
            samples = stream.samples_of(batch)
            if stream.sign_changes != changes:
                self._start_over(now)
            if len(samples.imu):
                if self.surveyor.current and samples.imu[0, 0] > self._last_stamp + _GAP_S:
                    self._notice = now, "Some samples were lost on the way; walk that part again."
                self._flowed, self._last_stamp = now, samples.imu[-1, 0]
            restamped = self._restamping.apply(samples, stream.offset.seconds)
            self._publish(restamped)
            if self.tracker:
                self.tracker.feed(restamped)
            self._record(samples, batch, now)

    def _record(self, samples: Samples, batch: Batch, now: float) -> None:
        """A full disk must not stop the phone from being located."""
        try:
            self.surveyor.record(samples)
            self._annotate(batch, now)
        except MaglocError as error:
            self._notice = now, f"The survey is not being saved: {error}"

    def _start_over(self, now: float) -> None:
        self.surveyor.end()
        self.surveyor = Surveyor(self._survey)
        if self.tracker:
            self.tracker.restart(None)
        self._notice = (
            now,
            "The phone was turned over, or its signs were misjudged, so the walk and the track "
            "ended. Recording uncalibrated data as well settles the signs.",
        )

    def _annotate(self, batch: Batch, now: float) -> None:
        for stamp, text in batch.notes:
            present = now - self.stream.offset.seconds
            if (place := place_of(text, self._points)) is None:
                self._notice = now, f"The annotation {text[:40]!r} names no place."
            elif not abs(stamp - (batch.newest or present)) < WINDOW_S:
                self._notice = now, f"The annotation {text[:40]!r} is not on the sensors' clock."
            else:
                self.surveyor.mark(self._on_floor(place), stamp)

    def _on_floor(self, place: Point) -> Point:
        return place._replace(floor=floor_name(place.floor or self.floor))
