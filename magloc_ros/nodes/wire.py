"""The two fast sensors, read from their serialized form.

To build rclpy's messages for them would cost a quarter of a node's time. In CDR, the second of four
opening bytes gives the byte order, and a number is aligned to its size, counted from the fifth.
"""

from __future__ import annotations

from struct import Struct, error

from magloc_ros.errors import MaglocError
from magloc_ros.samples import Imu, Mag

UT_PER_TESLA = 1e6
ABSENT = -1.0  # as the first element of a covariance

_Layout = tuple[Struct, Struct]  # big-endian, little-endian


def _layout(fields: str) -> _Layout:
    return Struct(f">{fields}"), Struct(f"<{fields}")


_HEADER = _layout("4x i I I")  # seconds, nanoseconds, and the frame's length with its final zero
_FRAME_AT = 16
_IMU = _layout("104x 4d 64x 4d")  # rate and acceleration, each with its first covariance
_MAG = _layout("3d")


def read_imu(data: bytes) -> Imu:
    stamp, (p, q, r, rate_mark, x, y, z, acceleration_mark) = _unpack(data, _IMU)
    if ABSENT in (rate_mark, acceleration_mark):
        raise MaglocError("a covariance of -1 says that the acceleration or the rate is absent")
    return Imu(stamp, (x, y, z), (p, q, r))


def read_mag(data: bytes) -> Mag:
    stamp, (x, y, z) = _unpack(data, _MAG)
    return Mag(stamp, (x * UT_PER_TESLA, y * UT_PER_TESLA, z * UT_PER_TESLA))


def read_frame(data: bytes) -> str:
    """Of a message that has been read."""
    return data[_FRAME_AT:].partition(b"\0")[0].decode(errors="replace")


def _unpack(data: bytes, body: _Layout) -> tuple[float, tuple[float, ...]]:
    try:
        order = data[1]
        sec, nanosec, length = _HEADER[order].unpack_from(data)
        end = _FRAME_AT + length
        return sec + nanosec / 1e9, body[order].unpack_from(data, end + (4 - end) % 8)
    except (IndexError, error):
        raise MaglocError("it is cut short, or is not in plain CDR") from None
