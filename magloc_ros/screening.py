"""Keeps samples that would poison a filter away from the stages, and says why."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from magloc_ros.clocks import ClockOffset
from magloc_ros.motion.levelling import MAX_WAIT_S
from magloc_ros.recordings.validation import FIELD_RANGE_UT, LARGEST
from magloc_ros.samples import Fix, Heading, Imu, Mag, Odometry, OutsideFix, Start, Status

Report = Callable[[type, str], None]  # the kind of sample, and what is wrong with it

LEAP_S = 2.0  # a stamp further than this from the last is a stray until others agree
AGREEING = 3
FARTHEST = 1e9  # no position or variance is near this, whose square is still finite
LEAST_GRAVITY = 4.0  # m/s², as a running mean
MEAN_SHARE = 0.02  # of each sample in a running mean
MAGNET_UT = 80.0  # steel in a building seldom adds this much
MAGNET_S = 20.0  # what lasts longer is the sensor's new offset
FROZEN_S = 1.5  # a working magnetometer's noise changes its reading sooner
OUTSIDE_PERIOD_S = 0.5  # fixes that are closer in time share most of their error


class Screen:
    """`lead` is the kind of sample whose stamps are the time.

    When those go back, as when a bag loops, `restart` is called before the sample is passed.
    """

    def __init__(self, lead: type, report: Report, restart: Callable[[], None]) -> None:
        self._lead, self._report, self._restart = lead, report, restart
        self._now = self._lap_began = self._magnet_began = -math.inf
        self._leapt: list[float] = []
        self._latest: dict[type, float] = {}
        self._clock = ClockOffset()
        self._gravity = self._usual_ut = 0.0
        self._mag_heard = math.inf
        self._changed: Mag | None = None  # the first with the latest reading

    def passed(self, sample: Any) -> Any:
        """The sample, mended if need be, or None."""
        kind = type(sample)
        if fault := _unsound(sample):
            return self._report(kind, fault)
        if kind is Mag:
            return self._field(sample)
        if kind is self._lead:
            usable = (kind is not Imu or self._has_gravity(sample)) and self._in_time(sample.stamp)
            return sample if usable else None
        if kind is OutsideFix:
            return self._outside(sample)
        if kind in (Odometry, Heading, Fix, Status):
            if self._now < self._lap_began + LEAP_S and sample.stamp > self._now + 2 * LEAP_S:
                return None  # still on its way from the last lap
            if kind in (Odometry, Heading) and not self._is_next(kind, sample.stamp):
                return None
        return sample

    def _in_time(self, stamp: float) -> bool:
        kind, elapsed = self._lead, stamp - self._now
        if -LEAP_S <= elapsed <= 0:
            self._report(kind, "dropping samples that are late or repeated")
            return False
        if LEAP_S < abs(elapsed) < math.inf:
            self._leapt = [*(t for t in self._leapt if 0 < stamp - t < 10 * LEAP_S), stamp]
            if len(self._leapt) < AGREEING:
                return False
            self._mag_heard = math.inf
            if elapsed > 0:
                self._report(kind, "a gap of seconds")
            else:
                self._report(kind, "time went back, so starting over")
                self._latest, self._lap_began, self._magnet_began = {}, stamp, -math.inf
                self._restart()
        elif self._leapt:
            self._report(kind, "dropping samples with stray stamps")
        self._now, self._leapt = stamp, []
        return True

    def _is_next(self, kind: type, stamp: float) -> bool:
        behind = self._latest.get(kind, -math.inf) - stamp
        if behind < 0:
            self._latest[kind] = stamp
        elif behind <= LEAP_S:
            self._report(kind, "dropping samples that are late or repeated")
        return behind < 0

    def _has_gravity(self, imu: Imu) -> bool:
        size = math.hypot(*imu.acceleration)
        self._gravity += (size - self._gravity) * (MEAN_SHARE if self._gravity else 1.0)
        if self._gravity < LEAST_GRAVITY:
            self._report(Imu, "dropping an acceleration that is in g or has no gravity")
        return self._gravity >= LEAST_GRAVITY

    def _field(self, mag: Mag) -> Mag | None:
        stamp, size = mag.stamp, math.hypot(*mag.field_ut)
        if FIELD_RANGE_UT[0] <= size / 1e6 <= FIELD_RANGE_UT[1]:
            self._report(Mag, "the field is in microtesla, not tesla, so converting it")
            x, y, z = mag.field_ut
            mag, size = Mag(stamp, (x / 1e6, y / 1e6, z / 1e6)), size / 1e6
        elif size > LARGEST:
            self._report(Mag, "dropping a field that is too strong to be in tesla; is it in gauss?")
            return None
        if self._now == -math.inf:
            return mag
        self._clock.update(stamp, self._now)
        if self._clock.offset_s:
            self._report(Mag, "stamped by another clock than the motion, so shifting the stamps")
            stamp += self._clock.offset_s
            mag = Mag(stamp, mag.field_ut)
        if abs(stamp - self._now) > MAX_WAIT_S or not self._is_next(Mag, stamp):
            return None
        if self._now - self._mag_heard > LEAP_S:
            self._report(Mag, "a gap of seconds")
        self._mag_heard = self._now
        return None if self._is_frozen(mag) or self._is_magnet(stamp, size) else mag

    def _is_frozen(self, mag: Mag) -> bool:
        """A filter would take a driver that repeats itself for a place with an even field."""
        if not self._changed or mag.field_ut != self._changed.field_ut:
            self._changed = mag
        elif mag.stamp - self._changed.stamp > FROZEN_S:
            self._report(Mag, "dropping a field that does not change at all; is the sensor stuck?")
            return True
        return False

    def _is_magnet(self, stamp: float, size_ut: float) -> bool:
        usual = self._usual_ut or size_ut
        if size_ut - usual < max(MAGNET_UT, usual):
            self._usual_ut, self._magnet_began = usual + MEAN_SHARE * (size_ut - usual), -math.inf
            return False
        if self._magnet_began == -math.inf:
            self._magnet_began = stamp
        elif stamp - self._magnet_began > MAGNET_S:
            self._usual_ut = size_ut
        self._report(Mag, "dropping a field that is far stronger than before; is a magnet near?")
        return True

    def _outside(self, fix: OutsideFix) -> OutsideFix | None:
        if abs(fix.stamp - self._now) > LEAP_S:
            if self._now > -math.inf:
                self._report(OutsideFix, "dropping poses stamped seconds away from the motion")
            return None
        if fix.stamp < self._latest.get(OutsideFix, -math.inf) + OUTSIDE_PERIOD_S:
            return None
        self._latest[OutsideFix] = fix.stamp
        return fix


def _unsound(sample: Any) -> str:
    kind = type(sample)
    if kind is Imu:
        size = math.hypot(*sample.acceleration, *sample.rate)
        sound = size < LARGEST and math.isfinite(sample.stamp)
    elif kind is Mag:
        size = math.hypot(*sample.field_ut)
        sound = math.isfinite(size + sample.stamp)
    elif kind in (Fix, OutsideFix):
        size = math.hypot(*sample[1:-1], *sample.covariance.flat)
        sound = size < FARTHEST and math.isfinite(sample.stamp)
        (xx, xy), (yx, yy) = sample.covariance[:2, :2].tolist()
        if sound and not (xx > 0 and xx * yy > max(xy * xy, yx * yx)):
            return "dropping poses whose covariance is not positive"
    elif kind in (Odometry, Heading, Start):
        size, sound = 1.0, math.isfinite(sum(filter(None, sample)))
    else:
        return ""
    if not sound:
        return "dropping samples that hold NaN or absurd numbers"
    return "" if size else "dropping samples that are all zero"
