"""Hard and soft iron, from a magnetometer that is turned about in one place."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from magloc_ros.errors import MaglocError
from magloc_ros.recordings.correction import as_measured
from magloc_ros.recordings.recording import Recording
from magloc_ros.samples import Array

EARTH_UT = (15.0, 100.0)
MOST_MISFIT = 0.04  # of the field's strength
MOST_STRETCH = 2.0  # between the ellipsoid's longest and shortest axes
LEAST_COVERAGE = 0.02  # 1 is a whole sphere, and a hemisphere has under 0.01
SPOT_M, WIDEST_GAP = 0.3, math.radians(45)  # of a robot's turn
_UPPER = np.triu_indices(3)
_TUMBLE = "stay in one place, away from steel, and turn every side of it up"


class Calibration(NamedTuple):
    """The true field is `soft_iron @ (reading - hard_iron_ut)`."""

    hard_iron_ut: Array
    soft_iron: Array
    strength_ut: float  # of the whole field, or for a robot of its horizontal part
    misfit_ut: float


def calibrate(recording: Recording) -> Calibration:
    mag = as_measured(recording).mag
    mag = mag[mag[:, 1:].any(axis=1)]
    try:
        found = _on_the_spot(mag, recording.odom) if len(recording.odom) else _tumbled(mag[:, 1:])
        if np.linalg.cond(found.soft_iron) > MOST_STRETCH:
            raise MaglocError("one axis reads over twice another, so the sensor seems faulty")
    except MaglocError as error:
        raise MaglocError(f"{recording.name}: {error}") from error
    return found


def _tumbled(field_ut: Array) -> Calibration:
    """The ellipsoid through the readings. Its volume is kept, as the strength is unknown."""
    # One reading a cell, so that a long rest counts no more than a quick turn.
    _, kept = np.unique(np.rint(field_ut / 2), axis=0, return_index=True)
    points = field_ut[kept]
    too_little = MaglocError(f"the device does not turn enough to be calibrated; {_TUMBLE}")
    if len(points) < 50:
        raise too_little

    def undistorted(unknowns: Array) -> Array:
        return np.asarray((points - unknowns[:3]) @ _unit_volume(unknowns[4:]))

    def misses(unknowns: Array) -> Array:
        return np.asarray(np.linalg.norm(undistorted(unknowns), axis=1) - unknowns[3])

    design = np.column_stack([2 * points, np.ones(len(points))])
    centre = np.linalg.lstsq(design, np.square(points).sum(axis=1), rcond=None)[0][:3]
    guess = np.r_[centre, np.median(np.linalg.norm(points - centre, axis=1)), np.zeros(5)]
    limits = np.r_[np.full(4, np.inf), np.ones(5)]
    best = least_squares(misses, guess, bounds=(-limits, limits), loss="soft_l1", max_nfev=60).x
    strength_ut, misfit_ut = float(best[3]), float(np.sqrt(np.mean(misses(best) ** 2)))
    if _coverage(undistorted(best)) < LEAST_COVERAGE or strength_ut < EARTH_UT[0]:
        raise too_little
    if misfit_ut > MOST_MISFIT * strength_ut or strength_ut > EARTH_UT[1]:
        raise MaglocError(
            f"the readings fit no steady field of the Earth's strength ({strength_ut:.0f} µT, "
            f"give or take {misfit_ut:.1f}); {_TUMBLE}"
        )
    return Calibration(best[:3], _unit_volume(best[4:]), strength_ut, misfit_ut)


def _unit_volume(five: Array) -> Array:
    """The exponential of a symmetric matrix with no trace."""
    upper = np.zeros((3, 3))
    upper[_UPPER] = *five, -five[0] - five[3]
    values, axes = np.linalg.eigh(upper, UPLO="U")
    return np.asarray(axes * np.exp(values) @ axes.T)


def _coverage(vectors: Array) -> float:
    """How well these directions show the worst-seen mix of the nine unknowns."""
    x, y, z = vectors.T / np.linalg.norm(vectors, axis=1)
    # The spherical harmonics up to degree 2, each with a mean square of 1.
    first = math.sqrt(3) * np.array([x, y, z])
    second = math.sqrt(15) * np.array([x * y, y * z, z * x, (x * x - y * y) / 2])
    harmonics = np.vstack([np.ones_like(x), first, second, math.sqrt(5) * (3 * z * z - 1) / 2])
    return float(np.linalg.eigvalsh(harmonics @ harmonics.T / len(x))[0])


def _on_the_spot(mag: Array, odom: Array) -> Calibration:
    """A robot's readings go round an ellipse. Along the vertical nothing can be told."""
    yaw = np.interp(mag[:, 0], odom[:, 0], np.unwrap(odom[:, 3]))
    around = np.sort(yaw % math.tau)
    gap = np.diff(around, append=around[0] + math.tau).max()
    advice = "let it turn twice on the spot, away from steel"
    if gap > WIDEST_GAP:
        raise MaglocError(f"the robot does not turn enough to be calibrated; {advice}")
    if np.ptp(odom[:, 1:3], axis=0).max() > SPOT_M:
        raise MaglocError(f"the robot drives about, so the field changes; {advice}")
    design = np.column_stack([np.ones_like(yaw), np.cos(yaw), np.sin(yaw)])
    terms = np.linalg.lstsq(design, mag[:, 1:], rcond=None)[0]
    axes, (major, minor), _ = np.linalg.svd(terms[1:].T)
    strength_ut = math.sqrt(major * minor)
    # Across the ellipse only, since the odometry's yaw drifts along it.
    in_plane = (mag[:, 1:] - terms[0]) @ axes[:, :2] / np.maximum([major, minor], 1e-9)
    misfit_ut = strength_ut * float(np.sqrt(np.mean((np.hypot(*in_plane.T) - 1) ** 2)))
    if strength_ut < EARTH_UT[0] / 3 or misfit_ut > 2 * MOST_MISFIT * strength_ut:
        raise MaglocError(f"the readings do not go round with the robot; {advice}")
    soft_iron = axes * [strength_ut / major, strength_ut / minor, 1.0] @ axes.T
    return Calibration(axes[:, :2] @ axes[:, :2].T @ terms[0], soft_iron, strength_ut, misfit_ut)
