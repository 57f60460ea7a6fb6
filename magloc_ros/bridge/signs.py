"""The acceleration's sign, where a push does not give it away.

iOS reports the opposite of ROS's sign unless a setting is on, and a push names neither. No motion
tells the two apart, but a phone that is being located has its screen up or towards its user.
Samples that say otherwise are held back, so a track is never made of them.
"""

from __future__ import annotations

from magloc_ros.bridge.batch import Samples
from magloc_ros.recordings.validation import UPSIDE_DOWN, uprightness

_DECIDE_S = 1.0
_OVERTURN_S = 3.0
_KEPT_S = 10.0


class HeldSign:
    def __init__(self) -> None:
        self.sign: float | None = None
        self.changes = 0
        self._held = Samples()

    def apply(self, samples: Samples) -> Samples:
        held = self._held = self._held.followed_by(samples)
        if not (span := held.span):
            return Samples()
        begin, end = span
        self._held = held.between(end - _KEPT_S)
        if not len(latest := held.between(end - _DECIDE_S).imu):
            return Samples()
        posture = float(uprightness(latest[:, 1:4]).mean())
        if self.sign is None:
            if end - begin < _DECIDE_S or abs(posture) < -UPSIDE_DOWN:
                return Samples()
            self.sign = 1.0 if posture > 0 else -1.0
        elif posture * self.sign < UPSIDE_DOWN:
            if end - begin < _OVERTURN_S:
                return Samples()
            # The gap that this leaves makes the attitude filter level itself anew.
            held = held.between(end - _DECIDE_S)
            self.sign, self.changes = -self.sign, self.changes + 1
        self._held = Samples()
        return held.scaled(self.sign)
