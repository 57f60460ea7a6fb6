"""What a network sees of a batch of windows. Z-scores are its own first layer."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from magloc_ros.geometry import wrap
from magloc_ros.locators.denoise import wavelet_denoised
from magloc_ros.locators.recipe import Recipe
from magloc_ros.locators.windows import ACROSS, ALONG, FIELD, TURN

Batch = NDArray[np.float32]
_Columns = list[Batch]


def features(windows: NDArray[np.floating], recipe: Recipe) -> Batch:
    """From window, row and column to window, row and feature."""
    field = windows[..., FIELD].astype(np.float64)
    if recipe.denoiser == "wavelet":
        field = wavelet_denoised(field)
    axes, columns = (
        np.moveaxis(each, -1, 0).astype(np.float32, "C") for each in (field, windows[..., ALONG:])
    )
    return np.stack([f for name in recipe.features for f in _SETS[name](axes, columns)], axis=-1)


def _world(field: Batch, _: Batch) -> _Columns:
    """With north taken from the field itself, as Android does, nothing is left on the east axis."""
    level = np.square(field[:2]).sum(axis=0)
    return [np.sqrt(level), field[2], np.sqrt(level + field[2] ** 2)]


def _six(field: Batch, motion: Batch) -> _Columns:
    """Eq. 11 of the first paper, with the change along the walk for the gradient."""
    level, _, strength = _world(field, motion)
    return [*field, strength, _change(strength), level]


def _minmax(field: Batch, motion: Batch) -> _Columns:
    values = np.array(_world(field, motion))
    low = values.min(axis=-1, keepdims=True)
    return list((values - low) / (values.max(axis=-1, keepdims=True) - low + 1e-3))


def _shape(field: Batch, motion: Batch) -> _Columns:
    """How the field varies, which a sensor's offset hardly alters, and the way that is faced."""
    level, up, _ = _world(field, motion)
    seen = np.arctan2(field[1], field[0])
    # The gyro tells the field's own turning from the walker's.
    bend = wrap(_change(seen) + motion[TURN - ALONG])
    bend[:, 0] = 0
    twist = _from_mean(bend.cumsum(axis=-1))
    return [
        *(_change(level), _change(up), bend * level),
        *(_from_mean(level), _from_mean(up), twist * level),
        *(np.cos(twist - seen), np.sin(twist - seen)),
    ]


def _motion(_: Batch, motion: Batch) -> _Columns:
    return [motion[0], motion[ACROSS - ALONG], motion[TURN - ALONG]]


def _change(values: Batch) -> Batch:
    return np.diff(values, prepend=values[:, :1])


def _from_mean(values: Batch) -> Batch:
    """Against the mean so far, so that no row depends on a later one."""
    counts = np.arange(1, values.shape[-1] + 1, dtype=np.float32)
    return np.asarray(values - values.cumsum(axis=-1) / counts)


_SETS: dict[str, Callable[[Batch, Batch], _Columns]] = {
    "world": _world,
    "six": _six,
    "minmax": _minmax,
    "shape": _shape,
    "motion": _motion,
}
