"""What fusion knows after an event, and how each kind of event changes that."""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

from magloc_ros.ekf import Ekf
from magloc_ros.geometry import wrap
from magloc_ros.motion.odometry import LONGEST_STEP_M, began_again, move_between, unseen_variance
from magloc_ros.samples import Fix, Heading, Odometry, OutsideFix, Status
from magloc_ros.site.site import Site

Event = Odometry | Heading | Status | Fix | OutsideFix

GAP_S = 0.7  # between headings: the IMU was not heard, so neither were the steps
YAW_WALK = 0.01**2  # rad²/s
SETTLED_VARIANCE = 1.0  # of a heading; before that its changes are the compass's, not turns
SWAY_S, MOST_SWAY = 0.6, 0.07  # a swing of more radians than this is a turn
USUAL_STEP_S = 0.55
STOPPED_SHARE = 0.1  # of a step, made after the last one that is detected


class Moment(NamedTuple):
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

    def ahead_m(self, stamp: float) -> float:
        """How much of the next step has been walked. If it is overdue, the walker has stopped."""
        phase = (stamp - self.odometry.stamp) / self.period_s if self.odometry else 0.0
        return self.stride_m * max(min(phase, 1.0, 2.3 - phase), STOPPED_SHARE * min(phase, 1.0))


class Rules:
    """`anchored` says that the locator is a filter.

    A filter's fix already holds the steps and the heading, so it replaces the estimate, and the
    EKF only carries it on. A matcher's fix is a measurement, and so is an outside fix, which a
    filter would have used already.
    """

    def __init__(self, site: Site, anchored: bool) -> None:
        self._site, self._anchored = site, anchored
        self.first_pose_at = math.inf  # from then on, `odom` has been seen

    def after(self, moment: Moment, event: Event) -> Moment:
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

    def _with_outside(self, moment: Moment, ekf: Ekf, fix: OutsideFix) -> Ekf:
        """The EKF is still where the last step ended."""
        back = cmath.rect(moment.ahead_m(fix.stamp), ekf.fix(fix.stamp).yaw)
        return ekf.measured(fix._replace(x=fix.x - back.real, y=fix.y - back.imag).as_fix())

    def _after_heading(self, moment: Moment, heading: Heading) -> Moment:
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

    def _after_odometry(self, moment: Moment, odometry: Odometry) -> Moment:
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
        if not last and (odometry.stamp <= self.first_pose_at or abs(place) < LONGEST_STEP_M):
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
