"""Cuts the sliding windows that every matcher reads, live and in training."""

from __future__ import annotations

from collections import deque

import numpy as np
from scipy.integrate import cumulative_trapezoid

from magloc_ros.locators.denoise import EmdDenoiser
from magloc_ros.locators.recipe import TICK_S, Recipe
from magloc_ros.motion.levelling import LevelField
from magloc_ros.motion.stretches import FIELD_WINDOW_S, Stretch
from magloc_ros.samples import Array

# A window's columns. The field and the move are in the level frame of travel at the row's end.
STAMP, FORWARD, LEFT, UP, ALONG, ACROSS, TURN = range(7)
FIELD = slice(FORWARD, UP + 1)
EMD_SAMPLES, EMD_PERIOD_S = 64, 0.02
BACKLOG_S = 15.0  # samples may run this far ahead of the stretches


class Windows:
    """A window that is not yet full begins as if the device had stood at its first row."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._emd = EmdDenoiser() if recipe.denoiser == "emd" else None
        self._span_s = recipe.rows * TICK_S if recipe.timed else EMD_SAMPLES * EMD_PERIOD_S
        self._samples: deque[tuple[float, float, float, float, float]] = deque()
        self._steps: deque[Array] = deque(maxlen=recipe.rows)
        self._turn = 0.0

    def listen(self, sample: LevelField) -> None:
        stamp, level = sample.stamp, sample.horizontal_ut
        self._samples.append(
            (stamp, level.real, level.imag, sample.vertical_ut, sample.attitude.yaw)
        )
        self._forget(stamp - BACKLOG_S)

    def clear(self) -> None:
        self._steps.clear()

    def update(self, stretch: Stretch) -> Array | None:
        """The window that ends with this stretch; none for standing, or without a field."""
        self._forget(stretch.stamp - self._span_s)
        self._turn += stretch.turn - stretch.yaw_bias * stretch.duration
        if not stretch.move:
            return None
        turn, self._turn = self._turn, 0.0
        until = min(stretch.stamp, stretch.field_until)
        samples = np.array([each for each in self._samples if each[0] <= until])
        if np.isnan(stretch.field_ut[0]) or not len(samples):
            self.clear()
            return None
        field = self._denoised(self._emd, samples, stretch) if self._emd else stretch.field_ut
        self._steps.append(np.r_[stretch.stamp, field, stretch.move.real, stretch.move.imag, turn])
        steps = np.array(self._steps)
        if self._recipe.timed:
            return self._ticks(samples, steps)
        standing = np.repeat(steps[:1], self._recipe.rows - len(steps), axis=0)
        standing[:, ALONG:] = 0
        return np.concatenate([standing, steps])

    def _forget(self, before: float) -> None:
        while self._samples and self._samples[0][0] < before:
            self._samples.popleft()

    def _denoised(self, emd: EmdDenoiser, samples: Array, stretch: Stretch) -> Array:
        clean = emd(_means(samples, stretch.stamp, EMD_SAMPLES, EMD_PERIOD_S)[:, :3])
        count = max(round(min(stretch.duration, FIELD_WINDOW_S) / EMD_PERIOD_S), 1)
        return _facing(clean[-count:].mean(axis=0), samples[-1, -1])

    def _ticks(self, samples: Array, steps: Array) -> Array:
        rows, ends = self._recipe.rows, steps[:, STAMP]
        means = _means(samples, ends[-1], rows, TICK_S)
        edges, yaw = ends[-1] + TICK_S * np.arange(-rows, 1), means[:, -1]
        # Each step's move is spread over the time that it took.
        lasted = np.diff(ends, prepend=-np.inf).clip(1e-3, FIELD_WINDOW_S)
        made = (1 - (ends - edges[:, None]) / lasted).clip(0, 1) @ steps[:, ALONG : ACROSS + 1]
        field = _facing(means[:, :3], yaw)
        turn = np.diff(yaw, prepend=yaw[0])
        return np.column_stack([edges[1:], field, np.diff(made, axis=0), turn])


def _means(samples: Array, end: float, count: int, period_s: float) -> Array:
    """The means over equal periods up to `end`, whatever the sensor's rate."""
    edges = period_s * np.arange(-count, 1)
    stamps = np.union1d(samples[:, 0] - end, edges)
    values = np.array([np.interp(stamps, samples[:, 0] - end, each) for each in samples.T[1:]])
    sums = cumulative_trapezoid(values, stamps, initial=0)[:, np.searchsorted(stamps, edges)]
    return np.asarray(np.diff(sums).T / period_s)


def _facing(level_ut: Array, yaw: Array | float) -> Array:
    turned = (level_ut[..., 0] + 1j * level_ut[..., 1]) * np.exp(-1j * yaw)
    return np.stack([turned.real, turned.imag, level_ut[..., 2]], axis=-1)
