"""A phone held in front of someone who walks."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from magloc_ros.frames import rotation_about
from magloc_ros.recordings.recording import Recording, Waypoints
from magloc_ros.samples import Array, Vector
from magloc_ros.simulation.building import Building
from magloc_ros.simulation.course import TICK_S, Course, waypoints

_GRAVITY = 9.81
_BOUNCE, _SURGE, _SWAY = 2.0, 0.9, 0.4  # amplitudes in m/s²
_WAYPOINT_SPACING_M, _WAYPOINT_NOISE_M = 5.0, 0.05
_ACCELERATION_NOISE, _RATE_NOISE, _FIELD_NOISE_UT = 0.03, 0.002, 0.4


def walk(
    building: Building,
    route: ArrayLike,
    seed: int = 0,
    *,
    imu_hz: float = 100,
    mag_hz: float = 50,
    pitch: float = 0.4,
    mag_offset_ut: Vector = (1.5, -1.0, 2.0),
    gyro_bias: Vector = (0.002, -0.001, 0.0015),
    step_m: float = 0.7,
    step_hz: float = 1.8,
) -> tuple[Recording, Array]:
    """Walk through the rows (x, y) of `route`; also gives the true t, x, y and yaw.

    `pitch` is 0 for a flat phone and π/2 for an upright one.
    """
    rng = np.random.default_rng(seed)
    course = Course.along(route, step_m * step_hz)
    effort = np.hypot(*_derivative(course.xy).T) / (step_m * step_hz)
    wander = 0.5 * np.sin(0.4 * course.t + rng.uniform(0, math.tau))
    phase = math.tau * step_hz * course.t + wander

    position = _hand_position(course, effort, phase, step_hz)
    site_from_phone = _hand_attitude(course, effort, phase, pitch, rng)
    force = _derivative(_derivative(position)) + np.array([0, 0, _GRAVITY])
    acceleration = np.einsum("nji,nj->ni", site_from_phone, force)
    spin = np.einsum("nji,njk->nik", site_from_phone, _derivative(site_from_phone))
    rate = spin[:, [2, 0, 1], [1, 2, 0]]

    imu_t = course.stamps(imu_hz, rng)
    imu = course.at(imu_t, np.hstack([acceleration, rate + gyro_bias]))
    imu += rng.normal(0, np.repeat([_ACCELERATION_NOISE, _RATE_NOISE], 3), imu.shape)

    mag_t = course.stamps(mag_hz, rng)
    attitude = course.at(mag_t, site_from_phone.reshape(-1, 9)).reshape(-1, 3, 3)
    field = building.field_ut(course.at(mag_t, position[:, :2]))
    mag = np.einsum("nji,nj->ni", attitude, field) + mag_offset_ut
    mag += rng.normal(0, _FIELD_NOISE_UT, mag.shape)

    recording = Recording(
        name=f"simulated walk {seed}",
        mag=np.column_stack([mag_t, mag]),
        imu=np.column_stack([imu_t, imu]),
        waypoints=_marks(course, _WAYPOINT_SPACING_M / (step_m * step_hz), rng),
    )
    return recording, course.truth()


def _hand_position(course: Course, effort: Array, phase: Array, step_hz: float) -> Array:
    """The body vaults over the standing leg, so it is slowest where it is highest."""
    square = (math.tau * step_hz) ** 2
    up = effort * _BOUNCE / square * (np.cos(phase) + 0.04 * np.cos(2 * phase + 1))
    ahead = effort * -_SURGE / square * np.sin(phase)
    left = effort * _SWAY / (square / 4) * np.sin(phase / 2)
    level = (ahead + 1j * left) * np.exp(1j * course.yaw)
    return np.column_stack([course.xy[:, 0] + level.real, course.xy[:, 1] + level.imag, up])


def _hand_attitude(
    course: Course, effort: Array, phase: Array, pitch: float, rng: np.random.Generator
) -> Array:
    def tremor() -> Array:
        hz = np.array([0.3, 1.1, 8.5]) * rng.uniform(0.9, 1.1, 3)
        waves = np.sin(math.tau * (np.outer(course.t, hz) + rng.random(3)))
        return np.asarray(waves @ [3e-3, 1e-3, 2e-4])

    # A flat phone travels along its +y, a quarter turn from its x axis.
    turn = course.yaw - math.pi / 2 + 0.03 * effort * np.cos(phase / 2) + tremor()
    roll = 0.025 * effort * np.sin(phase / 2) + tremor()
    nod = pitch + 0.015 * effort * np.sin(phase + 0.5) + tremor()
    return rotation_about(2, turn) @ rotation_about(1, roll) @ rotation_about(0, nod)


def _marks(course: Course, spacing_s: float, rng: np.random.Generator) -> Waypoints:
    """A mark at each corner, and evenly along the legs."""
    legs = [
        np.linspace(begin, end, max(1, round((end - begin) / spacing_s)), endpoint=False)
        for begin, end in pairwise(course.corner_times)
    ]
    # The first and the last are taken at rest.
    rows = course.poses(np.r_[0.5, np.concatenate(legs)[1:], course.t[-1] - 0.5])
    rows[:, 1:3] += rng.normal(0, _WAYPOINT_NOISE_M, (len(rows), 2))
    rows[:, 3] = np.nan
    return waypoints(rows)


def _derivative(values: Array) -> Array:
    return np.asarray(np.gradient(values, TICK_S, axis=0))
