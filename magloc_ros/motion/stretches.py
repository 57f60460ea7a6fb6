"""Cuts motion and field into stretches of one step each: the unit of surveying and locating."""

from __future__ import annotations

import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from magloc_ros.geometry import wrap
from magloc_ros.motion.attitude import GAP_S, Attitude
from magloc_ros.motion.levelling import FIELD_WAIT_S, LevelField
from magloc_ros.motion.odometry import LONGEST_UNSEEN_S, WHEEL_GAP_S, move_between, unseen_variance
from magloc_ros.motion.step_detector import StepDetector
from magloc_ros.samples import Array, Odometry

WHEEL_STRETCH_M, WHEEL_STRETCH_RAD = 0.1, 0.3
STANDING_VARIANCE = {False: 0.04**2, True: 0.001**2}  # m², by whether it is wheeled
FIELD_WINDOW_S = 1.0  # older samples are from standing, not from this stretch
SOONEST = 0.9  # of its usual period, after which the magnetometer's next sample is expected
UNHEARD_STEPS = 3
STANDING_S = 1.5  # with no move for twice this, a stretch of this length is cut anyway


class Stretch(NamedTuple):
    """Vectors are in the level frame that faces the direction of travel at the stretch's end."""

    stamp: float
    duration: float
    move: complex
    along_variance: float
    across_variance: float
    turn: float  # with the yaw bias left in, so that a filter can estimate all of it
    turn_variance: float
    yaw_bias: float
    yaw_bias_variance: float
    field_ut: Array  # the mean, which belongs to the middle of the move; NaN if none came
    from_device: Array  # 3 x 3; how a magnetometer offset shows in `field_ut`
    lever: complex = 0j  # where the magnetometer is mounted, from the base frame's origin
    field_until: float = math.inf  # later samples do not count, though they may have come

    @property
    def swept_m(self) -> Any:
        """How far the sensor went: a hand also moves in a turn on the spot, and at rest."""
        return abs(self.move) + 0.1 * abs(self.turn) + 0.01


class Stretches:
    """Joins odometry with the levelled field, whichever arrives first.

    With `remote_steps` they come from a process that may die, so their silence is checked.
    """

    consumes = (Attitude, LevelField, Odometry)
    produces = (Stretch,)

    def __init__(self, wheeled: bool, lever_m: complex = 0j, remote_steps: bool = False) -> None:
        self._wheeled, self._lever_m = wheeled, lever_m
        self._remote_steps, self._unheard_s = remote_steps and not wheeled, 0.0
        self._attitudes: deque[Attitude] = deque(maxlen=1024)
        self._fields: deque[tuple[LevelField, float]] = deque(maxlen=2048)  # and the next's stamp
        self._field_stamp, self._field_interval_s = -math.inf, 0.0
        self._waiting: deque[Odometry] = deque(maxlen=1024)
        self._queued: Odometry | None = None
        self._used: Odometry | None = None
        self._end: Attitude | None = None

    def update(self, sample: Attitude | LevelField | Odometry) -> list[Stretch]:
        if isinstance(sample, Attitude):
            self._attitudes.append(sample)
        elif isinstance(sample, LevelField):
            self._fields.append((sample, self._next_field_stamp(sample.stamp)))
        elif not self._wheeled:
            self._waiting.append(sample)
        elif not self._queued:
            self._queued = self._used = sample
        elif _far_apart(sample, self._queued):
            self._queued = sample
            self._waiting.append(sample)
        done = []
        while self._attitudes and (stretch := self._next()):
            done.append(stretch)
        return done

    def _next_field_stamp(self, stamp: float) -> float:
        """Knowing it, a step need not wait for a sample that would come too late to count."""
        interval_s = stamp - self._field_stamp if self._field_stamp > -math.inf else 0.0
        period_s = min(interval_s, self._field_interval_s)  # one long interval is a gap
        self._field_stamp, self._field_interval_s = stamp, interval_s
        return stamp + SOONEST * period_s

    def _next(self) -> Stretch | None:
        now = self._attitudes[-1].stamp
        if self._end is None:
            due = self._attitudes[0].stamp
        elif self._waiting and self._waiting[0].stamp < self._end.stamp + 2 * STANDING_S:
            due = self._waiting[0].stamp
            field_came = self._fields and self._fields[-1][1] >= due
            ready = now > due + FIELD_WAIT_S or (field_came and now >= due)
            return self._cut(due, self._waiting.popleft()) if ready else None
        elif now > self._end.stamp + 2 * STANDING_S + FIELD_WAIT_S:
            later = next(a.stamp for a in self._attitudes if a.stamp > self._end.stamp)
            due = max(self._end.stamp + STANDING_S, later)
            if self._waiting and self._waiting[0].stamp <= due:  # a gap, which was no standing
                return self._cut(self._waiting[0].stamp, self._waiting.popleft())
        else:
            return None
        return self._cut(due, None)

    def _cut(self, stamp: float, odometry: Odometry | None) -> Stretch:
        attitudes, gap_s = self._attitudes, 0.0
        unseen = self._unheard_variance(stamp, odometry)
        while len(attitudes) > 1 and attitudes[1].stamp <= stamp + 1e-4:
            before = attitudes.popleft()
            gap_s = max(gap_s, attitudes[0].stamp - before.stamp)
        now = attitudes[0]
        then, self._end = self._end or now, now
        move = (0j, STANDING_VARIANCE[self._wheeled], STANDING_VARIANCE[self._wheeled])
        if odometry:
            move, self._used = move_between(self._used, odometry, self._wheeled), odometry
        field_ut, from_device, field_until = self._mean_field(
            max(stamp - FIELD_WINDOW_S, then.stamp), stamp, now.yaw
        )
        if gap_s > (WHEEL_GAP_S if self._wheeled else GAP_S):
            field_ut = np.full(3, np.nan)  # it is from one end of the move, not its middle
            unseen += 0.0 if self._wheeled else unseen_variance(gap_s)
        move = move[0], move[1] + unseen, move[2] + unseen
        return Stretch(
            now.stamp,
            now.stamp - then.stamp,
            *move,
            now.yaw - then.yaw + now.yaw_removed - then.yaw_removed,
            now.yaw_variance - then.yaw_variance,
            now.yaw_bias,
            now.yaw_bias_variance,
            field_ut,
            from_device,
            self._lever_m,
            field_until,
        )

    def _unheard_variance(self, stamp: float, odometry: Odometry | None) -> float:
        """What to add for a walker who is seen to walk, though no step is told of."""
        before, self._unheard_s = min(self._unheard_s, LONGEST_UNSEEN_S / 2), 0.0
        if odometry or not (self._remote_steps and self._end):
            return 0.0
        detector = StepDetector()
        if sum(detector.update(each) is not None for each in self._attitudes) < UNHEARD_STEPS:
            return 0.0
        self._unheard_s = before + stamp - self._end.stamp
        return unseen_variance(self._unheard_s) - unseen_variance(before)

    def _mean_field(self, since: float, until: float, yaw: float) -> tuple[Array, Array, float]:
        rows, following = [], -math.inf
        while following < until and self._fields and self._fields[0][0].stamp <= until:
            (stamp, level, up, attitude), following = self._fields.popleft()
            if stamp > since:
                rows.append((level.real, level.imag, up, *attitude.rotation))
        if not rows:
            return np.full(3, np.nan), np.zeros((3, 3)), until
        mean = np.array([sum(column) for column in zip(*rows, strict=True)]) / len(rows)
        cos, sin = math.cos(yaw), math.sin(yaw)
        facing = np.array([[cos, sin, 0.0], [-sin, cos, 0.0], [0.0, 0.0, 1.0]])
        return facing @ mean[:3], facing @ mean[3:].reshape(3, 3), stamp


def _far_apart(a: Odometry, b: Odometry) -> bool:
    turned = abs(wrap(a.yaw - b.yaw)) >= WHEEL_STRETCH_RAD
    return turned or math.hypot(a.x - b.x, a.y - b.y) >= WHEEL_STRETCH_M
