"""One recording or connection of a phone: batches in, samples with ROS's units and signs out."""

from __future__ import annotations

import math
from collections.abc import Iterator

from magloc_ros.bridge.batch import Batch, Samples
from magloc_ros.bridge.clock import Offset
from magloc_ros.bridge.joining import Joining
from magloc_ros.bridge.ordering import Ordering
from magloc_ros.bridge.signs import HeldSign
from magloc_ros.recordings import validation

_CLOCK_STEPS_S = (-5.0, 600.0)  # between successive batches; beyond these the clock was set
_STALLED_S = 3.0
_RECENT_S = 3.0


class Stream:
    def __init__(self, first: Batch) -> None:
        self.session = first.session
        self.offset = Offset()
        self.ordering = Ordering()
        self._joining = Joining()
        self._held_sign = HeldSign()
        self._front = first
        self._recent = Samples()

    @property
    def sign_changes(self) -> int:
        return self._held_sign.changes

    @property
    def sign_is_inferred(self) -> bool:
        return self._joining.evident_sign is None and self._held_sign.sign is not None

    def continues_with(self, batch: Batch) -> bool:
        if batch.session != self.session:
            return False
        if batch.number <= self._front.number or batch.newest is None:
            return True
        step, self._front = batch.newest - (self._front.newest or batch.newest), batch
        return _CLOCK_STEPS_S[0] < step < _CLOCK_STEPS_S[1]

    def samples_of(self, batch: Batch) -> Samples:
        """For batches in order."""
        samples = self._joining.add(batch.tables)
        sign = self._joining.evident_sign
        samples = samples.scaled(sign) if sign else self._held_sign.apply(samples)
        self._recent = self._recent.followed_by(samples).between(self._joining.newest - _RECENT_S)
        return samples

    def samples_of_late(self, batch: Batch) -> Samples:
        sign = self._joining.evident_sign or self._held_sign.sign
        return self._joining.joined(batch.tables).scaled(sign) if sign else Samples()

    def rates_hz(self) -> dict[str, float]:
        sources, recent = self._joining.sources, self._joining.recent
        if sources is None:
            return {}
        names = (sources.acceleration[0], sources.gyroscope, sources.magnetometer)
        tables = (recent[name] for name in names)
        return {
            sensor: validation.rate_hz(rows) if len(rows) > 1 else 0.0
            for sensor, rows in zip(
                ("accelerometer", "gyroscope", "magnetometer"), tables, strict=True
            )
        }

    def faults(self) -> Iterator[str]:
        """What calls for a change in the app."""
        joining = self._joining
        if joining.lacking:
            yield joining.lacking
        if joining.sources is None:
            return
        for name in joining.sources.names:
            if joining.recent[name][:, 0].max(initial=-math.inf) < joining.newest - _STALLED_S:
                yield f"The sensor {name} has stopped, or is far too slow."
                return
        for sensor, rate in self.rates_hz().items():
            least = validation.MIN_HZ.get(sensor, validation.GOOD_IMU_HZ)
            if 0 < rate < validation.RATE_TOLERANCE * least:
                yield f"The {sensor}'s rate is under {least} Hz; set it to 50 Hz in the app."
                break
        if joining.sources.magnetometer != "magnetometer":
            yield "Only the uncalibrated magnetometer comes; switch on Magnetometer in the app."

    def doubts(self) -> Iterator[str]:
        """What calls for holding the phone otherwise."""
        imu, mag = self._recent
        if self._joining.sources and not (
            len(imu) and validation.uprightness(imu[:, 1:4]).mean() > -validation.UPSIDE_DOWN
        ):
            yield "Hold the phone in front of you, in portrait, with the screen facing you."
        if len(mag) and validation.median_magnitude(mag[:, 1:]) > validation.USUAL_FIELD_UT:
            yield "The field is too strong; remove magnets, and wave the phone about."
