"""Fuses motion and fixes into a pose at every beat."""

from __future__ import annotations

import cmath
import math
from bisect import bisect_right

from magloc_ros.geometry import wrap
from magloc_ros.moments import Event, Moment, Rules
from magloc_ros.motion.glide import Glide
from magloc_ros.samples import Fix, Heading, Odometry, OutsideFix, Pose, State, Status
from magloc_ros.site.site import Site

_ORDER = {Heading: 0, Odometry: 1, Status: 2, Fix: 3, OutsideFix: 4}  # among events with one stamp

HISTORY_S = 8.0  # how late an event may come and still be applied at its own stamp
MOST_EVENTS = 4096  # for when no beat comes
AT_ONCE_S = 1e-5  # TF takes only the first of two transforms with one stamp
SILENCE_S = 10.0  # a locator that says nothing for this long is not vouching for the pose


class Fusion:
    """Keeps a few seconds of events in stamp order, and runs them again when one comes late.

    With `prompt`, the fix for a move gives a pose too, without waiting for the next beat.
    """

    produces = (Pose,)

    def __init__(self, site: Site, anchored: bool, prompt: bool = False) -> None:
        optional = [*[Heading] * (not site.wheeled), *[OutsideFix] * (not anchored)]
        self.consumes = (Odometry, Status, Fix, *optional)
        self._wheeled, self._rules, self._prompt = site.wheeled, Rules(site, anchored), prompt
        self._beat = Odometry if site.wheeled else Heading
        self._keys: list[tuple[int, int]] = []
        self._events: list[Event] = []
        self._moments = [Moment()]  # before each event, and after the last
        self._last_pose_at = -math.inf
        self._glide = Glide()

    def update(self, event: Event) -> list[Pose]:
        key = (_tick(event.stamp), _ORDER[type(event)])
        at = bisect_right(self._keys, key)
        self._keys.insert(at, key)
        self._events.insert(at, event)
        del self._moments[at + 1 :]
        for later in self._events[at:]:
            self._moments.append(self._rules.after(self._moments[-1], later))
        old, pose = max(len(self._keys) - MOST_EVENTS, 0), None
        if type(event) is self._beat:
            old = bisect_right(self._keys, (_tick(event.stamp - HISTORY_S), 0))
            if event.stamp > self._last_pose_at:
                pose = self._pose(event.stamp)
        elif self._prompt and type(event) in (Fix, Odometry) and self._is_fixed_move(event.stamp):
            pose = self._pose(max(event.stamp, self._last_pose_at + AT_ONCE_S))
        del self._keys[:old], self._events[:old], self._moments[:old]
        return [pose] if pose else []

    def _at(self, stamp: float) -> Moment:
        return self._moments[bisect_right(self._keys, (_tick(stamp), len(_ORDER)))]

    def _is_fixed_move(self, stamp: float) -> bool:
        """They come on two topics, so either may be first."""
        moment = self._at(stamp)
        moved_at = moment.odometry.stamp if moment.odometry else -math.inf
        return max(abs(stamp - moved_at), abs(stamp - moment.fixed_at)) < 1e-4

    def _pose(self, stamp: float) -> Pose | None:
        moment = self._at(stamp)
        if not (moment.ekf and moment.status):
            return None
        self._rules.first_pose_at, self._last_pose_at = min(self._rules.first_pose_at, stamp), stamp
        ahead = moment.ahead_m(stamp)
        ekf = moment.ekf.moved(ahead, (ahead / 5) ** 2, (ahead / 10) ** 2) if ahead else moment.ekf
        if self._wheeled and moment.odometry:
            odom = moment.odometry.x, moment.odometry.y, moment.odometry.yaw
        else:
            place = moment.walked + cmath.rect(ahead, moment.facing)
            odom = self._glide.towards(stamp, place, moment.facing - moment.sway)
        _, state, floor, _ = moment.status
        if state is State.TRACKING and stamp - moment.fixed_at > SILENCE_S:
            state = State.LOST
        _, x, y, yaw, covariance = ekf.fix(stamp)
        return Pose(stamp, x, y, wrap(yaw - moment.sway), covariance, state, floor, odom)


def _tick(stamp: float) -> int:
    return round(stamp * 1e4)
