"""Settings of the device: how it moves, how its sensors sit, and their calibration."""

from __future__ import annotations

from dataclasses import dataclass

from magloc_ros.settings.definition import setting


@dataclass(frozen=True)
class SensorSettings:
    motion: str = setting(
        "site",
        "What tells of motion: a walker's steps, wheel odometry, or whichever surveyed the site.",
        choices=("site", "steps", "odometry"),
    )
    imu_rpy: tuple[float, ...] = setting(
        (0.0, 0.0, 0.0),
        "The IMU's roll, pitch and yaw from a phone's axes, unless /tf_static has its mount.",
        name="mount.imu_rpy",
        range=(-6.3, 6.3),
    )
    mag_rpy: tuple[float, ...] = setting(
        (0.0, 0.0, 0.0),
        "The magnetometer's, from a phone's axes or a robot's base frame, likewise.",
        name="mount.mag_rpy",
        range=(-6.3, 6.3),
    )
    mag_xy: tuple[float, ...] = setting(
        (0.0, 0.0),
        "Metres forward and left from the base frame to the magnetometer, likewise.",
        name="mount.mag_xy",
        range=(-10.0, 10.0),
    )
    hard_iron_ut: tuple[float, ...] = setting(
        (0.0, 0.0, 0.0),
        "Microtesla subtracted from the magnetometer, in its own axes.",
        name="calibration.hard_iron",
        range=(-5000.0, 5000.0),
    )
    soft_iron: tuple[float, ...] = setting(
        (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0),
        "The matrix, row by row, that then multiplies it.",
        name="calibration.soft_iron",
        range=(-10.0, 10.0),
    )
