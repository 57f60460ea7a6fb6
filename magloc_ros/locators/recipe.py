"""What a matcher is made of. A site stores it, so tracking reads the windows that training did."""

from __future__ import annotations

from dataclasses import dataclass, replace

from magloc_ros.settings import Settings
from magloc_ros.settings.methods import model_name

TICK_S = 0.1  # between the rows of a window that goes by time


@dataclass(frozen=True)
class Recipe:
    method: str
    published: bool = False
    rows: int = 20  # of a window
    timed: bool = False  # a row is a tick, not a step
    denoiser: str = ""  # "emd" or "wavelet"
    features: tuple[str, ...] = ("six", "shape", "motion")
    source: str = "map"  # of the training walks: "survey", "map" or "interpolation"
    output: str = "cells"  # or "point", or "grid" for plain cells of 1 m
    scales: int = 3
    hidden: int = 96
    dropout: float = 0.0
    learning_rate: float = 0.008
    regularisation: float = 0.01  # decoupled weight decay
    batch: int = 64
    updates: int = 4000
    seed: int = 0

    @property
    def name(self) -> str:
        return model_name(self.method, self.published)


_HLSTM = Recipe(
    "hlstm", True, denoiser="emd", features=("six",), source="survey", output="point",
    hidden=100, dropout=0.2, learning_rate=0.004, regularisation=0.04, updates=2000,
)  # fmt: skip
_RECIPES = (
    Recipe("hlstm", rows=24, denoiser="emd"),
    _HLSTM,
    replace(_HLSTM, method="lstm", published=False),
    Recipe("multiscale", hidden=48, learning_rate=0.005, batch=128, updates=3000),
    Recipe(
        "multiscale", True, rows=50, features=("world",), source="interpolation", output="point",
        hidden=128, dropout=0.1, learning_rate=0.005, regularisation=0.0, batch=32, updates=2000,
    ),
    Recipe(
        "ensemble", timed=True, denoiser="wavelet", features=("minmax", "six", "shape", "motion"),
        learning_rate=0.005, batch=128, updates=3000,
    ),
    Recipe(
        "ensemble", True, timed=True, denoiser="wavelet", features=("minmax",), source="survey",
        output="grid", hidden=64, dropout=0.5, learning_rate=0.005, regularisation=0.0,
        updates=3000,
    ),
    Recipe("dtw", rows=16, denoiser="emd", source="survey", updates=0),
)  # fmt: skip


def recipe_of(settings: Settings) -> Recipe:
    name = model_name(settings.method, settings.published)
    recipe = next(recipe for recipe in _RECIPES if recipe.name == name)
    return replace(
        recipe,
        rows=round(settings.ensemble_seconds / TICK_S) if recipe.timed else recipe.rows,
        updates=round(recipe.updates * settings.training_effort),
        seed=settings.seed,
    )
