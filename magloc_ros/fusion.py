"""Fuses motion and fixes into a pose at every beat."""

from __future__ import annotations

import cmath
import math
from bisect import bisect_right
from typing import NamedTuple

from magloc_ros.ekf import Ekf
from magloc_ros.geometry import wrap
from magloc_ros.motion.odometry import move_between
from magloc_ros.samples import Fix, Heading, Odometry, Pose, State, Status
from magloc_ros.site.site import Site

Event = Odometry | Heading | Status | Fix
_ORDER = {Heading: 0, Odometry: 1, Status: 2, Fix: 3}  # among events with one stamp

HISTORY_S = 8.0  # how late an event may come and still be applied at its own stamp
SILENCE_S = 10.0  # a locator that says nothing for this long is not vouching for the pose
YAW_WALK = 0.01**2  # rad²/s
SETTLED_VARIANCE = 1.0  # of a heading; before that its changes are the compass's, not turns
USUAL_STEP_S = 0.55
STOPPED_SHARE = 0.2  # of a step, made after the last one that is detected


class _Moment(NamedTuple):
    """All that is known after some event."""

    ekf: Ekf | None = None
    status: Status | None = None
    fixed_at: float = -math.inf
    odometry: Odometry | None = None
    odom_yaw: float = 0.0  # the latest odometry's, carried on by the headings
    heading: Heading | None = None
    stride_m: float = 0.0
    period_s: float = USUAL_STEP_S


class Fusion:
    """Keeps a few seconds of events in stamp order, and runs them again when one comes late.

    A filter's fix already holds the steps and the heading, so it replaces the estimate, and the
    EKF only carries it on. A matcher's fix is a measurement.
    """

    produces = (Pose,)

    def __init__(self, site: Site, anchored: bool) -> None:
        self.consumes = (Odometry, Status, Fix, *[Heading] * (not site.wheeled))
        self._site, self._anchored = site, anchored
        self._beat = Odometry if site.wheeled else Heading
        self._keys: list[tuple[int, int]] = []
        self._events: list[Event] = []
        self._moments = [_Moment()]  # before each event, and after the last

    def update(self, event: Event) -> list[Pose]:
        key = (round(event.stamp * 1e4), _ORDER[type(event)])
        at = bisect_right(self._keys, key)
        self._keys.insert(at, key)
        self._events.insert(at, event)
        del self._moments[at + 1 :]
        for later in self._events[at:]:
            self._moments.append(self._after(self._moments[-1], later))
        if type(event) is not self._beat:
            return []
        pose = self._pose(
            self._moments[bisect_right(self._keys, (key[0], len(_ORDER)))], event.stamp
        )
        old = bisect_right(self._keys, (key[0] - round(HISTORY_S * 1e4), 0))
        del self._keys[:old], self._events[:old], self._moments[:old]
        return [pose] if pose else []

    def _after(self, moment: _Moment, event: Event) -> _Moment:
        if isinstance(event, Heading):
            return self._after_heading(moment, event)
        if isinstance(event, Odometry):
            return self._after_odometry(moment, event)
        if isinstance(event, Status):
            same = moment.status is None or moment.status.epoch == event.epoch
            return moment._replace(status=event, ekf=moment.ekf if same else None)
        if self._anchored or moment.ekf is None:
            return moment._replace(ekf=Ekf.at(event, self._site.gait), fixed_at=event.stamp)
        return moment._replace(ekf=moment.ekf.measured(event), fixed_at=event.stamp)

    def _after_heading(self, moment: _Moment, heading: Heading) -> _Moment:
        last, ekf = moment.heading or heading, moment.ekf
        turn = wrap(heading.yaw - last.yaw) if last.variance < SETTLED_VARIANCE else 0.0
        if ekf:
            ekf = ekf.turned(turn, YAW_WALK * (heading.stamp - last.stamp))
        return moment._replace(ekf=ekf, heading=heading, odom_yaw=moment.odom_yaw + turn)

    def _after_odometry(self, moment: _Moment, odometry: Odometry) -> _Moment:
        last, ekf, site = moment.odometry, moment.ekf, self._site
        move, along, across = move_between(last, odometry, site.wheeled)
        if ekf:
            ekf = ekf.turned(wrap(odometry.yaw - moment.odom_yaw) if last else 0.0, 0.0)
            if moment.heading and not self._anchored:
                ekf = ekf.heeding(moment.heading, site.yaw_from_heading)
            ekf = ekf.moved(move, along, across)
        period = odometry.stamp - last.stamp if last else math.inf
        return moment._replace(
            ekf=ekf,
            odometry=odometry,
            odom_yaw=odometry.yaw,
            stride_m=0.0 if site.wheeled else max(move.real, 0.0),
            period_s=period if 0 < period < 2 * USUAL_STEP_S else USUAL_STEP_S,
        )

    def _pose(self, moment: _Moment, stamp: float) -> Pose | None:
        if not (moment.ekf and moment.status):
            return None
        last = moment.odometry or Odometry(stamp, 0.0, 0.0, 0.0)
        ahead = moment.stride_m * _share_of_step((stamp - last.stamp) / moment.period_s)
        ekf = moment.ekf.moved(ahead, (ahead / 5) ** 2, (ahead / 10) ** 2) if ahead else moment.ekf
        odom = complex(last.x, last.y) + cmath.rect(ahead, moment.odom_yaw)
        _, state, floor, _ = moment.status
        if state is State.TRACKING and stamp - moment.fixed_at > SILENCE_S:
            state = State.LOST
        return Pose(*ekf.fix(stamp), state, floor, (odom.real, odom.imag, wrap(moment.odom_yaw)))


def _share_of_step(phase: float) -> float:
    """How much of the next step has been walked. If it is overdue, the walker has stopped."""
    return max(min(phase, 1.0, 2.3 - phase), STOPPED_SHARE * min(phase, 1.0))
