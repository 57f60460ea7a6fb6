"""The direction of travel: the gyro carries it, and the field says where north is."""

from __future__ import annotations

import math
from collections import deque

from magloc_ros.geometry import wrap
from magloc_ros.heading.compass import Compass, North, NorthFinder, Reading
from magloc_ros.heading.filters import CompassFilter, QuaternionFilter
from magloc_ros.heading.lanes import AlongLanes, lane_density
from magloc_ros.heading.networks import NetworkFinder
from magloc_ros.motion.attitude import Attitude
from magloc_ros.motion.levelling import FIELD_WAIT_S, LevelField
from magloc_ros.network import Network, shipped
from magloc_ros.samples import Heading
from magloc_ros.settings import Settings
from magloc_ros.site.site import Site

BEAT_S = 0.1
# Fusion takes a change of heading for a turn, so a correction is spread over the next beats.
EASING_S = 0.7
FASTEST_CORRECTION = 0.15  # rad/s
UNKNOWN_VARIANCE = math.pi**2
BIAS_SIGMA = 0.005  # rad/s, left after a finder's estimate


def finder_for(site: Site | None, settings: Settings) -> NorthFinder:
    form = settings.heading
    if form == "quaternion":
        return QuaternionFilter()
    if form == "compass" or (site and site.wheeled):  # the networks know only walkers
        return CompassFilter()
    adapted = site.trained.get("heading", {}).get(f"{form}.onnx") if site else None
    return network_finder(form, Network(adapted) if adapted else shipped(f"heading_{form}"), site)


def network_finder(form: str, network: Network, site: Site | None) -> NorthFinder:
    finder = NetworkFinder(form, network)
    return AlongLanes(finder, lane_density(site)) if site and form == "learned" else finder


class Headings:
    """Reads the compass twice a second, and lets the gyro carry the heading at 10 Hz."""

    consumes = (Attitude, LevelField)
    produces = (Heading,)

    def __init__(
        self, site: Site | None, settings: Settings, finder: NorthFinder | None = None
    ) -> None:
        self._compass, self._finder = Compass(), finder or finder_for(site, settings)
        self._waiting: deque[Reading] = deque(maxlen=16)
        self._found: tuple[Reading, North] | None = None
        self._beat = -math.inf
        self._stamp = self._offset = 0.0

    def update(self, sample: Attitude | LevelField) -> list[Heading]:
        if isinstance(sample, LevelField):
            self._waiting += self._compass.update(sample)
            return []
        beat = (sample.stamp + 1e-4) // BEAT_S
        if beat <= self._beat:
            return []
        self._beat, first = beat, self._found is None
        # A reading waits its turn, so the result is the same whichever sensor arrives first.
        while self._waiting and self._waiting[0].stamp < sample.stamp - FIELD_WAIT_S:
            reading = self._waiting.popleft()
            self._found = reading, self._finder.update(reading)
        if self._found is None:
            return [Heading(sample.stamp, wrap(sample.yaw), UNKNOWN_VARIANCE)]
        return [self._carried(sample, *self._found, first)]

    def _carried(self, now: Attitude, reading: Reading, north: North, first: bool) -> Heading:
        dt, self._stamp = 0.0 if first else now.stamp - self._stamp, now.stamp
        age_s = now.stamp - reading.stamp
        wanted = north.offset - north.bias * age_s
        self._offset = wanted if first else self._offset - north.bias * dt
        miss, most = wrap(wanted - self._offset), FASTEST_CORRECTION * dt
        eased = min(max(miss * (1 - math.exp(-dt / EASING_S)), -most), most)
        self._offset += eased
        variance = north.variance + (miss - eased) ** 2 + (BIAS_SIGMA * age_s) ** 2
        variance += abs(now.yaw_variance - reading.yaw_variance)
        yaw = wrap(now.yaw + now.yaw_removed + self._offset)
        return Heading(now.stamp, yaw, min(variance, UNKNOWN_VARIANCE))
