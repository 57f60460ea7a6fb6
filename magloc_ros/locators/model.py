"""What a matcher has learned of a site: from a window to the places that it may be from."""

from __future__ import annotations

import io
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from magloc_ros.errors import MaglocError
from magloc_ros.geometry import Points
from magloc_ros.locators.features import features
from magloc_ros.locators.places import Places
from magloc_ros.locators.recipe import Recipe
from magloc_ros.locators.voting import vote
from magloc_ros.network import Network
from magloc_ros.samples import Array

DESCRIPTION, CELLS, WEIGHTS, PASSES = "model.json", "cells.npz", "network.onnx", "passes.npy"


class Cells(NamedTuple):
    """The places that a model tells apart."""

    position: Points
    floor: NDArray[np.intp]
    side_m: float
    area_m2: float

    def apart(self, position: Any, floor: Any) -> Any:
        """Positions about the site's middle, with its floors laid side by side."""
        return position - self.position.mean() + floor * self._floor_pitch_m()

    def together(self, apart: complex) -> tuple[complex, int]:
        floor = int(np.clip(round(apart.real / self._floor_pitch_m()), 0, self.floor.max()))
        return apart + complex(self.position.mean()) - floor * self._floor_pitch_m(), floor

    def _floor_pitch_m(self) -> float:
        return 2 * float(np.ptp(self.position.real)) + 10 * self.side_m


@dataclass(frozen=True)
class Model:
    recipe: Recipe
    cells: Cells
    content: bytes  # a network, or for `dtw` the survey's passes
    variance: float = 1.0  # this and the temperature are fitted on held-out walks
    temperature: float = 1.0
    wheeled: bool = False

    @classmethod
    def read(cls, files: Mapping[str, bytes]) -> Model:
        try:
            described = json.loads(files[DESCRIPTION])
            recipe = described.pop("recipe")
            with np.load(io.BytesIO(files[CELLS])) as saved:
                sizes = float(saved["side_m"]), float(saved["area_m2"])
                cells = Cells(saved["position"], saved["floor"], *sizes)
            recipe = Recipe(**recipe | {"features": tuple(recipe["features"])})
            return cls(recipe, cells, files[_content_name(recipe)], **described)
        except (KeyError, TypeError) as error:
            raise MaglocError(
                f"the site's {DESCRIPTION} is not of this release ({error}); train the method "
                "again with `magloc map`"
            ) from error

    def files(self) -> dict[str, bytes]:
        cells = io.BytesIO()
        np.savez(cells, **self.cells._asdict())
        fitted = {name: getattr(self, name) for name in ("variance", "temperature", "wheeled")}
        return {
            DESCRIPTION: json.dumps({"recipe": asdict(self.recipe), **fitted}, indent=2).encode(),
            CELLS: cells.getvalue(),
            _content_name(self.recipe): self.content,
        }

    def scores(self, window: Array) -> Array:
        """A row a voter: of a score for each cell, or of a point's two coordinates."""
        return np.asarray(self._scorer(window))

    def places(self, scores: Array) -> Places:
        cells = self.cells
        if self.recipe.output == "point":
            apart = complex(*scores[0])
        else:
            weight = softmax(scores / self.temperature, axis=1)
            if self.recipe.output == "cells":
                return Places(cells.position, cells.floor, weight, self.variance, cells.area_m2)
            apart = vote(cells.apart(cells.position, cells.floor), weight, cells.side_m)
        position, floor = (np.array([each]) for each in cells.together(apart))
        return Places(position, floor, np.ones((1, 1)), self.variance, cells.area_m2)

    @cached_property
    def _scorer(self) -> Any:
        if self.recipe.method == "dtw":
            from magloc_ros.locators.warping import Warping  # loads Numba

            return Warping(np.load(io.BytesIO(self.content)))
        network = Network(self.content)
        return lambda window: network(features(window[None], self.recipe))[0]


def _content_name(recipe: Recipe) -> str:
    return PASSES if recipe.method == "dtw" else WEIGHTS
