"""Fuses motion and fixes into a pose at every beat."""

from __future__ import annotations

import cmath
import math
from bisect import bisect_right
from typing import NamedTuple

from magloc_ros.ekf import Ekf
from magloc_ros.geometry import wrap
from magloc_ros.motion.glide import Glide
from magloc_ros.motion.odometry import LONGEST_STEP_M, began_again, move_between, unseen_variance
from magloc_ros.samples import Fix, Heading, Odometry, OutsideFix, Pose, State, Status
from magloc_ros.site.site import Site

Event = Odometry | Heading | Status | Fix | OutsideFix
_ORDER = {Heading: 0, Odometry: 1, Status: 2, Fix: 3, OutsideFix: 4}  # among events with one stamp

HISTORY_S = 8.0  # how late an event may come and still be applied at its own stamp
MOST_EVENTS = 4096  # for when no beat comes
GAP_S = 0.7  # between headings: the IMU was not heard, so neither were the steps
AT_ONCE_S = 1e-5  # TF takes only the first of two transforms with one stamp
SILENCE_S = 10.0  # a locator that says nothing for this long is not vouching for the pose
YAW_WALK = 0.01**2  # rad²/s
SETTLED_VARIANCE = 1.0  # of a heading; before that its changes are the compass's, not turns
SWAY_S, MOST_SWAY = 0.6, 0.07  # a swing of more radians than this is a turn
USUAL_STEP_S = 0.55
STOPPED_SHARE = 0.1  # of a step, made after the last one that is detected


class _Moment(NamedTuple):
    """All that is known after some event."""

    ekf: Ekf | None = None
    status: Status | None = None
    fixed_at: float = -math.inf
    odometry: Odometry | None = None
    odom_yaw: float = 0.0  # the latest odometry's, carried on by the headings
    walked: complex = 0j  # these two go on smoothly when the steps begin again
    facing: float = 0.0
    sway: float = 0.0  # how far the hand has just swung from the direction of travel
    heading: Heading | None = None
    last_step_m: float = 0.0
    stride_m: float = 0.0  # expected of the next step
    period_s: float = USUAL_STEP_S


class Fusion:
    """Keeps a few seconds of events in stamp order, and runs them again when one comes late.

    A filter's fix already holds the steps and the heading, so it replaces the estimate, and the
    EKF only carries it on. A matcher's fix is a measurement, and so is an outside fix, which a
    filter would have used already.

    With `prompt`, the fix for a move gives a pose too, without waiting for the next beat.
    """

    produces = (Pose,)

    def __init__(self, site: Site, anchored: bool, prompt: bool = False) -> None:
        optional = [*[Heading] * (not site.wheeled), *[OutsideFix] * (not anchored)]
        self.consumes = (Odometry, Status, Fix, *optional)
        self._site, self._anchored, self._prompt = site, anchored, prompt
        self._beat = Odometry if site.wheeled else Heading
        self._keys: list[tuple[int, int]] = []
        self._events: list[Event] = []
        self._moments = [_Moment()]  # before each event, and after the last
        self._first_pose_at, self._last_pose_at = math.inf, -math.inf
        self._glide = Glide()

    def update(self, event: Event) -> list[Pose]:
        key = (_tick(event.stamp), _ORDER[type(event)])
        at = bisect_right(self._keys, key)
        self._keys.insert(at, key)
        self._events.insert(at, event)
        del self._moments[at + 1 :]
        for later in self._events[at:]:
            self._moments.append(self._after(self._moments[-1], later))
        old, pose = max(len(self._keys) - MOST_EVENTS, 0), None
        if type(event) is self._beat:
            old = bisect_right(self._keys, (_tick(event.stamp - HISTORY_S), 0))
            if event.stamp > self._last_pose_at:
                pose = self._pose(event.stamp)
        elif self._prompt and type(event) in (Fix, Odometry) and self._is_fixed_move(event.stamp):
            pose = self._pose(max(event.stamp, self._last_pose_at + AT_ONCE_S))
        del self._keys[:old], self._events[:old], self._moments[:old]
        return [pose] if pose else []

    def _at(self, stamp: float) -> _Moment:
        return self._moments[bisect_right(self._keys, (_tick(stamp), len(_ORDER)))]

    def _is_fixed_move(self, stamp: float) -> bool:
        """They come on two topics, so either may be first."""
        moment = self._at(stamp)
        moved_at = moment.odometry.stamp if moment.odometry else -math.inf
        return max(abs(stamp - moved_at), abs(stamp - moment.fixed_at)) < 1e-4

    def _after(self, moment: _Moment, event: Event) -> _Moment:
        if isinstance(event, Heading):
            return self._after_heading(moment, event)
        if isinstance(event, Odometry):
            return self._after_odometry(moment, event)
        if isinstance(event, Status):
            same = moment.status is None or moment.status.epoch == event.epoch
            return moment._replace(status=event, ekf=moment.ekf if same else None)
        if isinstance(event, OutsideFix):
            return moment._replace(ekf=moment.ekf and self._with_outside(moment, moment.ekf, event))
        if self._anchored or moment.ekf is None:
            return moment._replace(ekf=Ekf.at(event, self._site.gait), fixed_at=event.stamp)
        ekf = moment.ekf.matched(event, self._site.texture)
        return moment._replace(ekf=ekf, fixed_at=event.stamp)

    def _with_outside(self, moment: _Moment, ekf: Ekf, fix: OutsideFix) -> Ekf:
        """The EKF is still where the last step ended."""
        back = cmath.rect(_ahead_m(moment, fix.stamp), ekf.fix(fix.stamp).yaw)
        return ekf.measured(fix._replace(x=fix.x - back.real, y=fix.y - back.imag).as_fix())

    def _after_heading(self, moment: _Moment, heading: Heading) -> _Moment:
        last, ekf = moment.heading or heading, moment.ekf
        elapsed = heading.stamp - last.stamp
        # After a gap the heading stage may be a new one. The next step tells of any turn.
        steady = max(last.variance, heading.variance) < SETTLED_VARIANCE and elapsed < GAP_S
        turn = wrap(heading.yaw - last.yaw) if steady else 0.0
        sway = (moment.sway + turn) * math.exp(-elapsed / SWAY_S)
        moved_at = moment.odometry.stamp if moment.odometry else -math.inf
        if last.stamp < moved_at <= heading.stamp:  # the step has told of the turn up to its stamp
            turn *= (heading.stamp - moved_at) / elapsed
        if ekf:
            ekf = ekf.turned(turn, YAW_WALK * elapsed)
            if (silence := heading.stamp - max(last.stamp, moved_at)) > GAP_S:
                ekf = ekf.moved(0j, unseen_variance(silence), unseen_variance(silence))
        return moment._replace(
            ekf=ekf,
            heading=heading,
            odom_yaw=moment.odom_yaw + turn,
            facing=moment.facing + turn,
            sway=max(-MOST_SWAY, min(sway, MOST_SWAY)),
        )

    def _after_odometry(self, moment: _Moment, odometry: Odometry) -> _Moment:
        last, ekf, site = moment.odometry, moment.ekf, self._site
        move, along, across = move_between(last, odometry, site.wheeled)
        related = last and not began_again(last, odometry, site.wheeled)
        turn = wrap(odometry.yaw - moment.odom_yaw) if related else 0.0
        if ekf:
            ekf = ekf.turned(turn, 0.0)
            if moment.heading and not self._anchored:
                ekf = ekf.heeding(moment.heading, site.yaw_from_heading)
            ekf = ekf.moved(move, along, across)
        facing, place = moment.facing + turn, complex(odometry.x, odometry.y)
        walked = moment.walked + move * cmath.rect(1.0, facing)
        # The steps' own frame is taken over, unless that would be seen as a leap.
        if not last and (odometry.stamp <= self._first_pose_at or abs(place) < LONGEST_STEP_M):
            walked, facing = place, odometry.yaw
        step_m = 0.0 if site.wheeled else max(move.real, 0.0)
        period = odometry.stamp - last.stamp if last else math.inf
        return moment._replace(
            ekf=ekf,
            odometry=odometry,
            odom_yaw=odometry.yaw,
            walked=walked,
            facing=facing,
            last_step_m=step_m,
            # A walker who is slowing down is about to stop.
            stride_m=step_m * min(1.0, step_m / max(moment.last_step_m, 0.05)) ** 2,
            period_s=period if 0 < period < 2 * USUAL_STEP_S else USUAL_STEP_S,
        )

    def _pose(self, stamp: float) -> Pose | None:
        moment = self._at(stamp)
        if not (moment.ekf and moment.status):
            return None
        self._first_pose_at, self._last_pose_at = min(self._first_pose_at, stamp), stamp
        ahead = _ahead_m(moment, stamp)
        ekf = moment.ekf.moved(ahead, (ahead / 5) ** 2, (ahead / 10) ** 2) if ahead else moment.ekf
        if self._site.wheeled and moment.odometry:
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


def _ahead_m(moment: _Moment, stamp: float) -> float:
    """How much of the next step has been walked. If it is overdue, the walker has stopped."""
    phase = (stamp - moment.odometry.stamp) / moment.period_s if moment.odometry else 0.0
    return moment.stride_m * max(min(phase, 1.0, 2.3 - phase), STOPPED_SHARE * min(phase, 1.0))
