"""What flows into, between and out of the stages. Stamps are seconds, angles radians."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Vector = tuple[float, float, float]


class Imu(NamedTuple):
    stamp: float
    acceleration: Vector  # m/s², with gravity, in the device's axes
    rate: Vector  # rad/s


class Mag(NamedTuple):
    stamp: float
    field_ut: Vector  # in the device's axes


class Mounts(NamedTuple):
    """Base frame from sensor, each 4 x 4, as TF gives it. None where it does not."""

    imu: Array | None = None
    mag: Array | None = None


class Odometry(NamedTuple):
    """A pose in `odom`, from steps or wheels. It is cumulative, so a lost one loses no distance."""

    stamp: float
    x: float
    y: float
    yaw: float
    along_variance: float = 0.0  # m², of the move since the previous one; 0 when unknown
    across_variance: float = 0.0


class Heading(NamedTuple):
    """The direction of travel, counter-clockwise from magnetic east."""

    stamp: float
    yaw: float
    variance: float


class Start(NamedTuple):
    """Where the user says that the device is now, in the site's frame."""

    x: float
    y: float
    yaw: float | None = None
    position_sigma: float | None = None  # None: as good as the survey's waypoints
    yaw_sigma: float = 0.26


class Search(NamedTuple):
    """A request to forget the pose and search the whole site."""


class State(StrEnum):
    SEARCHING = "searching"
    TRACKING = "tracking"
    LOST = "lost"


class Status(NamedTuple):
    """The locator's view of itself, sent when it changes. `epoch` rises when it starts over."""

    stamp: float
    state: State
    floor: str
    epoch: int


class Fix(NamedTuple):
    """The locator's estimate, in the site's frame."""

    stamp: float
    x: float
    y: float
    yaw: float
    covariance: Array  # 3 x 3, of x, y and yaw


class OutsideFix(NamedTuple):
    """A position from another source, such as UWB, in the site's frame."""

    stamp: float
    x: float
    y: float
    covariance: Array  # 2 x 2

    def as_fix(self) -> Fix:
        covariance = np.eye(3) * np.pi**2
        covariance[:2, :2] = self.covariance
        return Fix(self.stamp, self.x, self.y, 0.0, covariance)


class Pose(NamedTuple):
    """The fused estimate, in the site's frame. A best guess unless `state` is tracking."""

    stamp: float
    x: float
    y: float
    yaw: float
    covariance: Array  # 3 x 3, of x, y and yaw
    state: State
    floor: str
    odom: tuple[float, float, float]  # x, y and yaw of the same instant in `odom`


class Stage(Protocol):
    """A streaming object: stamped samples in, stamped estimates out, and no clock."""

    @property
    def consumes(self) -> tuple[type, ...]: ...

    @property
    def produces(self) -> tuple[type, ...]: ...

    def update(self, sample: Any) -> Iterable[Any]: ...
