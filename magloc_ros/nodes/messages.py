"""Each sample as a ROS message, and back. `wire` reads the IMU and the magnetometer."""

from __future__ import annotations

import math

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import PoseWithCovariance, PoseWithCovarianceStamped
from nav_msgs.msg import Odometry as OdometryMessage
from sensor_msgs.msg import Imu as ImuMessage
from sensor_msgs.msg import MagneticField
from std_msgs.msg import Header

from magloc_ros.errors import MaglocError
from magloc_ros.frames import frame_name, yaw_of
from magloc_ros.nodes.geometry import (
    UNESTIMATED_VARIANCE,
    full_covariance,
    planar_covariance,
    seconds,
    set_numbers,
    set_planar,
    set_yaw,
    to_header,
    turn,
)
from magloc_ros.nodes.wire import ABSENT, UT_PER_TESLA
from magloc_ros.samples import (
    Array,
    Fix,
    Heading,
    Imu,
    Mag,
    Odometry,
    OutsideFix,
    Pose,
    Start,
    State,
    Status,
)
from magloc_ros.settings import Settings

_UNKNOWN_TWIST_VARIANCE = 1e6
_UNIFORM_YAW_VARIANCE = math.pi**2 / 3


def sensor_frame(settings: Settings, name: str = "imu_link") -> str:
    """REP-145's default, with the base frame's prefix."""
    prefix, slash, _ = settings.base_frame_id.rpartition("/")
    return prefix + slash + name


def write_imu(imu: Imu, settings: Settings) -> ImuMessage:
    message = ImuMessage(header=to_header(imu.stamp, sensor_frame(settings)))
    message.orientation_covariance[0] = ABSENT
    set_numbers(message.linear_acceleration, *imu.acceleration)
    set_numbers(message.angular_velocity, *imu.rate)
    return message


def write_mag(mag: Mag, settings: Settings) -> MagneticField:
    message = MagneticField(header=to_header(mag.stamp, sensor_frame(settings)))
    set_numbers(message.magnetic_field, *(value / UT_PER_TESLA for value in mag.field_ut))
    return message


def read_wheels(message: OdometryMessage) -> Odometry:
    """Drivers give a running total or a constant as the covariance, never that of one move."""
    if not _has_rotation(message.pose):
        raise MaglocError("the orientation is a zero quaternion")
    return Odometry(seconds(message.header.stamp), *_read_planar(message.pose))


def write_wheels(odometry: Odometry, settings: Settings) -> OdometryMessage:
    message = OdometryMessage(
        header=to_header(odometry.stamp, settings.odom_frame_id),
        child_frame_id=settings.base_frame_id,
    )
    set_planar(message.pose.pose, odometry.x, odometry.y, odometry.yaw)
    return message


def read_step(message: OdometryMessage) -> Odometry:
    step = read_wheels(message)
    rotation = turn(step.yaw)
    in_body = rotation.T @ planar_covariance(message.pose.covariance) @ rotation
    along, across, _ = in_body.diagonal().clip(min=0).tolist()
    return step._replace(along_variance=along, across_variance=across)


def write_step(step: Odometry, settings: Settings) -> OdometryMessage:
    """The pose is cumulative; its covariance is that of the last step alone."""
    message = write_wheels(step, settings)
    rotation = turn(step.yaw)
    in_body = np.diag([step.along_variance, step.across_variance, UNESTIMATED_VARIANCE])
    message.pose.covariance = full_covariance(rotation @ in_body @ rotation.T)
    message.twist.covariance[0] = ABSENT
    return message


def read_heading(message: ImuMessage) -> Heading:
    variance = float(message.orientation_covariance[8])
    return Heading(seconds(message.header.stamp), yaw_of(message.orientation), variance)


def write_heading(heading: Heading, settings: Settings) -> ImuMessage:
    message = ImuMessage(header=to_header(heading.stamp, settings.base_frame_id))
    set_yaw(message.orientation, heading.yaw)
    variances = (UNESTIMATED_VARIANCE, UNESTIMATED_VARIANCE, heading.variance)
    message.orientation_covariance[::4] = variances
    message.angular_velocity_covariance[0] = message.linear_acceleration_covariance[0] = ABSENT
    return message


def read_fix(message: PoseWithCovarianceStamped) -> Fix:
    covariance = planar_covariance(message.pose.covariance)
    return Fix(seconds(message.header.stamp), *_read_planar(message.pose), covariance)


def write_pose(pose: Fix | Pose, settings: Settings) -> PoseWithCovarianceStamped:
    message = PoseWithCovarianceStamped(header=to_header(pose.stamp, settings.global_frame_id))
    set_planar(message.pose.pose, pose.x, pose.y, pose.yaw)
    message.pose.covariance = full_covariance(pose.covariance)
    return message


def write_map_odometry(pose: Pose, settings: Settings, base_frame: str) -> OdometryMessage:
    stamped = write_pose(pose, settings)
    message = OdometryMessage(header=stamped.header, child_frame_id=base_frame, pose=stamped.pose)
    message.twist.covariance[::7] = _UNKNOWN_TWIST_VARIANCE
    return message


def read_outside_fix(message: PoseWithCovarianceStamped, frame: str) -> OutsideFix:
    require_frame(message.header, frame)
    stamp, x, y, _, covariance = read_fix(message)
    return OutsideFix(stamp, x, y, covariance[:2, :2])


def write_outside_fix(fix: OutsideFix, settings: Settings) -> PoseWithCovarianceStamped:
    return write_pose(fix.as_fix(), settings)


def read_start(message: PoseWithCovarianceStamped, settings: Settings) -> Start:
    require_frame(message.header, settings.global_frame_id)
    _, x, y, yaw, covariance = read_fix(message)
    rotated = _has_rotation(message.pose)
    if not np.isfinite([x, y, yaw if rotated else 0.0, *covariance.diagonal()]).all():
        raise MaglocError("it holds NaN or infinity")
    has_yaw = rotated and covariance[2, 2] < _UNIFORM_YAW_VARIANCE
    return _with_spread(Start(x, y, yaw if has_yaw else None), covariance)


def write_start(start: Start, stamp: float, frame: str) -> PoseWithCovarianceStamped:
    """The place alone: a zero quaternion leaves the yaw open."""
    message = PoseWithCovarianceStamped(header=to_header(stamp, frame))
    set_numbers(message.pose.pose.position, start.x, start.y)
    message.pose.pose.orientation.w = 0.0
    message.pose.covariance[[0, 7]] = (start.position_sigma or 0.0) ** 2
    return message


def read_status(message: DiagnosticArray) -> Status:
    values = {pair.key: pair.value for each in message.status for pair in each.values}
    try:
        state, floor, epoch = State(values["state"]), values["floor"], int(values["epoch"])
    except (KeyError, ValueError) as error:
        raise MaglocError("it does not hold a state, a floor and an epoch") from error
    return Status(seconds(message.header.stamp), state, floor, epoch)


def write_status(status: Status, settings: Settings) -> DiagnosticArray:
    values = {"state": status.state, "floor": status.floor, "epoch": status.epoch}
    entry = write_diagnostic("locator", level_of(status.state), status.state, values)
    return DiagnosticArray(header=to_header(status.stamp, settings.global_frame_id), status=[entry])


def write_diagnostic(
    name: str, level: bytes, summary: str, values: dict[str, object]
) -> DiagnosticStatus:
    pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
    return DiagnosticStatus(
        name=name, hardware_id="none", level=level, message=str(summary), values=pairs
    )


def level_of(state: State) -> bytes:
    levels: dict[State, bytes] = {
        State.TRACKING: DiagnosticStatus.OK,
        State.SEARCHING: DiagnosticStatus.WARN,
        State.LOST: DiagnosticStatus.ERROR,
    }
    return levels[state]


def require_frame(header: Header, wanted: str) -> None:
    if (frame := frame_name(header.frame_id)) != wanted:
        raise MaglocError(f"its frame is {frame!r}, not {wanted!r}")


def _has_rotation(field: PoseWithCovariance) -> bool:
    q = field.pose.orientation
    return any((q.x, q.y, q.z, q.w))


def _with_spread(start: Start, covariance: Array) -> Start:
    """A variance of 0 or -1 is unknown, and leaves the default."""
    var_x, var_y, var_yaw = covariance.diagonal().tolist()
    if max(var_x, var_y) > 0:
        start = start._replace(position_sigma=min(math.sqrt(max(var_x, var_y)), 1e3))
    return start._replace(yaw_sigma=min(math.sqrt(var_yaw), math.pi)) if var_yaw > 0 else start


def _read_planar(field: PoseWithCovariance) -> tuple[float, float, float]:
    return field.pose.position.x, field.pose.position.y, yaw_of(field.pose.orientation)
