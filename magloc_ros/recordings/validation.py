"""What every recording must satisfy, whatever its format."""

from __future__ import annotations

import logging
import math
from dataclasses import replace

import numpy as np

from magloc_ros.errors import MaglocError
from magloc_ros.recordings.limits import MAX_HOURS
from magloc_ros.recordings.recording import Recording, Waypoints
from magloc_ros.samples import Array

FIELD_RANGE_UT = (5.0, 2000.0)  # wide enough for the offset of an uncalibrated magnetometer
USUAL_FIELD_UT = 150.0
LARGEST = 1e4  # no acceleration, rate or field is near this, in its unit
_EARTH_FIELD_UT = 45.0
GRAVITY_RANGE = (5.0, 16.0)  # real phones have logged whole walks at under 7 m/s²
GOOD_IMU_HZ = 20
MIN_HZ = {"IMU": 10, "magnetometer": 5, "odometry": 1}
_MAX_HZ = 2500
RATE_TOLERANCE = 0.9
_WAYPOINT_SLACK_S = 2.0
UPSIDE_DOWN = -0.3  # an `uprightness` that no way of holding a phone in front gives

_log = logging.getLogger(__name__)


def validated(recording: Recording) -> Recording:
    """Refuse a recording that cannot be used, and warn of what may spoil the result."""
    name, mag, imu, odom = recording.name, recording.mag, recording.imu, recording.odom
    if not len(mag) + len(imu) + len(odom):
        raise MaglocError(f"{name}: is empty: it holds no sensor samples")
    if not len(mag):
        raise MaglocError(f"{name}: has no magnetometer samples")
    if not len(imu) + len(odom):
        raise MaglocError(f"{name}: has neither IMU nor odometry samples")

    if len(odom):
        _check_odometry(name, odom)
        imu = _spare_imu(name, imu)
    else:
        _check_imu(name, imu)
    _check_field(name, mag)
    sensor, motion = ("odometry", odom) if len(odom) else ("IMU", imu)
    _check_overlap(name, mag, sensor, motion)
    # Only now, so that a table in the wrong unit is told so.
    mag, imu = _without_spikes(name, "magnetometer", mag), _without_spikes(name, "IMU", imu)
    return replace(recording, mag=mag, imu=imu, waypoints=_waypoints_during(recording, motion))


def rate_hz(table: Array) -> float:
    """The mean rate between pauses; a median would be fooled by samples that come in bursts."""
    periods = np.diff(table[:, 0])
    mean_s = float(periods[periods <= max(1.0, 5 * float(np.median(periods)))].mean())
    return 1 / max(mean_s, 1e-12)


def median_magnitude(vectors: Array) -> float:
    return float(np.median(_magnitudes(vectors)))


def uprightness(acceleration: Array) -> Array:
    """From 1 for a phone held in front of its user, to -1 for one turned over.

    Flat or upright it is 0.7: the cosine between up and the diagonal of +y and +z.
    """
    lengths = np.maximum(_magnitudes(acceleration), 1e-9)
    return np.asarray((acceleration[:, 1] + acceleration[:, 2]) / math.sqrt(2) / lengths)


def _magnitudes(vectors: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)))


def check_stamps(name: str, sensor: str, table: Array) -> None:
    if len(table) < 2:
        raise MaglocError(f"{name}: the {sensor} has samples at only one time")
    rate, lowest = rate_hz(table), MIN_HZ[sensor]
    if rate < RATE_TOLERANCE * lowest:
        raise MaglocError(
            f"{name}: the {sensor} rate is {rate:.3g} Hz (one sample in {1 / rate:.2g} s), "
            f"below the limit of {lowest} Hz; "
            "record faster or, if time is in milliseconds or nanoseconds, convert it to seconds"
        )
    if rate > _MAX_HZ:
        raise MaglocError(
            f"{name}: the {sensor} rate is {rate:.0f} Hz, over the limit of {_MAX_HZ} Hz; "
            "time must be in seconds"
        )
    if table[-1, 0] - table[0, 0] > MAX_HOURS * 3600:
        raise MaglocError(
            f"{name}: the {sensor} runs {_span(table)}, over the limit of {MAX_HOURS} hours; "
            "split the recording, or remove a stray stamp"
        )


def _check_imu(name: str, imu: Array) -> None:
    check_stamps(name, "IMU", imu)
    typical = median_magnitude(imu[:, 1:4])
    if not GRAVITY_RANGE[0] <= typical <= GRAVITY_RANGE[1]:
        # A walk without gravity also reads about 1, but in no steady direction.
        if 0.8 < typical < 1.25 and np.linalg.norm(imu[:, 1:4].mean(axis=0)) > 0.5:
            cause = "it seems to be in g; multiply it by 9.81"
        elif typical < GRAVITY_RANGE[0]:
            cause = "it has no gravity; record the accelerometer, not linear acceleration"
        else:
            cause = "it must be in m/s²"
        raise MaglocError(f"{name}: the acceleration is about {typical:.3g}, not 9.8: {cause}")
    # Waving a phone to calibrate it reaches 9 rad/s; a steady hand sways by more than 10 °/s.
    often, rarely = np.percentile(_magnitudes(imu[:, 4:]), [75, 99], method="lower")
    if often > 10 or rarely > 30:
        raise MaglocError(
            f"{name}: the gyroscope reaches {rarely:.0f}, so it seems to be in degrees a second; "
            "convert it to rad/s"
        )
    if (rate := rate_hz(imu)) < RATE_TOLERANCE * GOOD_IMU_HZ:
        _log.warning(
            "%s: the IMU rate is %.0f Hz; steps may be missed below %d Hz", name, rate, GOOD_IMU_HZ
        )


def _spare_imu(name: str, imu: Array) -> Array:
    """A robot goes by its odometry, so a faulty IMU is no reason to refuse its recording."""
    try:
        if len(imu):
            _check_imu(name, imu)
    except MaglocError as fault:
        _log.warning("%s (the IMU is left out, as there is odometry)", fault)
        return imu[:0]
    return imu


def _check_odometry(name: str, odom: Array) -> None:
    check_stamps(name, "odometry", odom)
    # An unwrapped yaw may be large too, but only one in degrees also spins implausibly fast.
    turns = np.angle(np.exp(1j * np.diff(odom[:, 3])))
    spinning = abs(turns) / np.diff(odom[:, 0]) > 15
    if abs(odom[:, 3]).max() > math.tau and spinning.mean() > 0.02:
        raise MaglocError(f"{name}: the odometry's yaw seems to be in degrees; use radians")


def _check_field(name: str, mag: Array) -> None:
    check_stamps(name, "magnetometer", mag)
    typical = median_magnitude(mag[:, 1:])
    finding = f"{name}: the magnetic field is about {typical:.3g} µT, and the Earth's is 25 to 65"
    if not FIELD_RANGE_UT[0] <= typical <= FIELD_RANGE_UT[1]:
        raise MaglocError(
            f"{finding}; check its unit: tables hold microtesla and bags tesla "
            "(1 µT is 1e-6 tesla, 0.01 gauss or 1000 nanotesla)"
        )
    if typical > USUAL_FIELD_UT:
        _log.warning(
            "%s, so it has an offset of about %.0f µT; calibrate the magnetometer with "
            "`magloc calibrate`, or convert from milligauss",
            finding,
            round(typical - _EARTH_FIELD_UT, -2),
        )


def _without_spikes(name: str, sensor: str, table: Array) -> Array:
    if not (spikes := _magnitudes(table[:, 1:]) >= LARGEST).any():
        return table
    _log.warning("%s: left out %d absurd samples of the %s", name, spikes.sum(), sensor)
    return table.compress(~spikes, axis=0)


def _check_overlap(name: str, mag: Array, sensor: str, motion: Array) -> None:
    shared = min(mag[-1, 0], motion[-1, 0]) - max(mag[0, 0], motion[0, 0])
    if shared < 0.5 * min(np.ptp(mag[:, 0]), np.ptp(motion[:, 0])):
        raise MaglocError(
            f"{name}: the magnetometer runs {_span(mag)} and the {sensor} {_span(motion)}; "
            "they must overlap, on one clock"
        )


def _waypoints_during(recording: Recording, motion: Array) -> Waypoints:
    name, waypoints = recording.name, recording.waypoints
    t, x, y, yaw = waypoints.rows.T
    if waypoints.geographic and ((abs(x) > 180) | (abs(y) > 90)).any():
        raise MaglocError(f"{name}: a waypoint's latitude or longitude is out of range")
    # An unwrapped yaw starts within one turn and moves by less than one.
    if (abs(np.diff(yaw[~np.isnan(yaw)], prepend=0)) > math.tau + 0.01).any():
        raise MaglocError(f"{name}: the waypoints' yaw seems to be in degrees; use radians")
    during = (t >= motion[0, 0] - _WAYPOINT_SLACK_S) & (t <= motion[-1, 0] + _WAYPOINT_SLACK_S)
    if during.sum() < min(2, len(t)):
        raise MaglocError(
            f"{name}: the waypoints run {_span(waypoints.rows)} and the sensors {_span(motion)}; "
            "they must overlap, on one clock in seconds"
        )
    if not during.all():
        _log.warning("%s: left out %d waypoints outside the sensors' time", name, (~during).sum())
    return waypoints.take(np.flatnonzero(during))


def _span(table: Array) -> str:
    return f"from {table[0, 0]:.1f} to {table[-1, 0]:.1f} s"
