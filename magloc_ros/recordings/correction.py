"""Calibrates samples, and turns them from each sensor's axes into those that the stages expect.

Those are a robot's base frame, and for a walker a phone's axes: x right, y ahead, z up when flat.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from magloc_ros.frames import rotation_about, rotation_of
from magloc_ros.recordings.recording import Recording
from magloc_ros.samples import Array, Imu, Mag, Mounts
from magloc_ros.settings import Settings


class Correction:
    """A mount that TF gives takes the place of its settings."""

    def __init__(self, settings: Settings, mounts: Mounts, wheeled: bool) -> None:
        axes = np.eye(3) if wheeled else rotation_about(2, math.pi / 2)
        imu, mag = mounts
        self._imu = rotation_of(*settings.imu_rpy) if imu is None else axes @ imu[:3, :3]
        turn = rotation_of(*settings.mag_rpy) if mag is None else axes @ mag[:3, :3]
        self._mag = turn @ np.reshape(settings.soft_iron, (3, 3))
        self._offset_ut = np.array(settings.hard_iron_ut)
        self.lever_m = complex(*(settings.mag_xy if mag is None else mag[:2, 3]))
        self._turns_imu = not np.array_equal(self._imu, np.eye(3))
        self._changes_mag = self._offset_ut.any() or not np.array_equal(self._mag, np.eye(3))

    def matches(self, other: Correction) -> bool:
        pairs = (self._imu, other._imu), (self._mag, other._mag), (self.lever_m, other.lever_m)
        return all(np.allclose(ours, theirs, atol=1e-3) for ours, theirs in pairs)

    def of_sample(self, sample: Any) -> Any:
        if self._changes_mag and type(sample) is Mag:
            x, y, z = (self._mag @ (sample.field_ut - self._offset_ut)).tolist()
            return Mag(sample.stamp, (x, y, z))
        if self._turns_imu and type(sample) is Imu:
            (a, b, c), (p, q, r) = (np.array(sample[1:]) @ self._imu.T).tolist()
            return Imu(sample.stamp, (a, b, c), (p, q, r))
        return sample

    def of_recording(self, recording: Recording) -> Recording:
        mag, imu = recording.mag, recording.imu
        if self._changes_mag:
            sound = mag[mag[:, 1:].any(axis=1)]  # all zeros means no reading, and must not pass
            mag = _turned(sound - np.r_[0.0, self._offset_ut], self._mag)
        if self._turns_imu:
            imu = _turned(imu, self._imu)
        return replace(recording, mag=mag, imu=imu, lever_m=self.lever_m or recording.lever_m)

    def undone(self, recording: Recording) -> Recording:
        mag = _turned(recording.mag, np.linalg.inv(self._mag)) + np.r_[0.0, self._offset_ut]
        return replace(recording, mag=mag, imu=_turned(recording.imu, self._imu.T))


def mounted(recording: Recording, mounts: Mounts) -> Recording:
    """For a reader whose format says how the sensors sit."""
    correction = Correction(Settings(), mounts, wheeled=bool(len(recording.odom)))
    return replace(correction.of_recording(recording), mounts=mounts)


def as_measured(recording: Recording) -> Recording:
    """With the samples back in the axes of the sensors that `recording.mounts` describes."""
    if all(mount is None for mount in recording.mounts):
        return recording
    return Correction(Settings(), recording.mounts, bool(len(recording.odom))).undone(recording)


def corrected(recording: Recording, settings: Settings) -> Recording:
    """Ready to be mapped or tracked. Doing it again changes nothing."""
    if recording.corrected:
        return recording
    raw = as_measured(recording)
    if settings.motion == "steps" and len(raw.imu):
        raw = replace(raw, odom=raw.odom[:0])
    correction = Correction(settings, raw.mounts, wheeled=bool(len(raw.odom)))
    return replace(correction.of_recording(raw), corrected=True)


def _turned(table: Array, matrix: Array) -> Array:
    """Rows of a stamp and one or more vectors."""
    vectors = table[:, 1:].reshape(-1, 3) @ matrix.T
    return np.column_stack([table[:, 0], vectors.reshape(len(table), table.shape[1] - 1)])
