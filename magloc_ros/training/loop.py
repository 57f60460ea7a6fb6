"""The training loop of every locating network."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from scipy.spatial import KDTree
from scipy.special import softmax
from torch import Tensor
from tqdm import tqdm

from magloc_ros.locators.features import features
from magloc_ros.locators.model import Cells
from magloc_ros.locators.recipe import Recipe
from magloc_ros.training.export import to_onnx
from magloc_ros.training.lessons import Lessons
from magloc_ros.training.networks import PlaceNetwork

BATCHES_A_DRAW = 20
LABEL_CELLS, LABEL_SIGMA = 6, 0.5  # a soft label lets the answer fall between cells
WARM_UP = 0.05


class Trainer:
    """Trains in parts, so that a network can be judged on walks before it is shown them."""

    def __init__(self, recipe: Recipe, cells: Cells, survey: Lessons) -> None:
        torch.set_num_threads(1)  # more gain little at this size, and change the result
        torch.manual_seed(recipe.seed)
        self._recipe, self._cells, self._done = recipe, cells, 0
        apart = cells.apart(cells.position, cells.floor)
        self._tree = KDTree(np.c_[apart.real, apart.imag])
        outputs, unit = (2, float(apart.std())) if recipe.output == "point" else (len(apart), 1.0)
        seen = features(survey.windows, recipe)
        self._example = torch.from_numpy(seen[:2])
        self.network = PlaceNetwork(recipe, seen, outputs, unit)
        self._optimiser = torch.optim.AdamW(
            self.network.parameters(), weight_decay=recipe.regularisation, foreach=True
        )

    def train(self, draw: Callable[[int], Lessons], until: float, progress: bool = True) -> None:
        """Go on to a share of the recipe's updates."""
        recipe, last = self._recipe, round(until * self._recipe.updates)
        self.network.train()
        with tqdm(
            desc=f"Training {recipe.name}", total=recipe.updates, initial=self._done,
            disable=None if progress else True, leave=False,
        ) as bar:  # fmt: skip
            while count := min(BATCHES_A_DRAW, last - self._done):
                parts = self._tensors(draw(count * recipe.batch))
                for batch in range(count):
                    self._update(*(part[batch::count] for part in parts))
                bar.update(count)

    def export(self) -> bytes:
        return to_onnx(self.network, self._example)

    def _tensors(self, lessons: Lessons) -> list[Tensor]:
        """The features, and then points, or cells and their shares."""
        position = lessons.position[:, self.network.body.answers_for]
        apart = self._cells.apart(position, lessons.floor[:, None])
        points = np.stack([apart.real, apart.imag], axis=-1)
        seen = torch.from_numpy(features(lessons.windows, self._recipe))
        if self._recipe.output == "point":
            return [seen, torch.from_numpy(points / self.network.unit).float()]
        count = min(LABEL_CELLS, self._tree.n) if self._recipe.output == "cells" else 1
        distance, cell = self._tree.query(points, range(1, count + 1))
        share = softmax(-np.square(distance / (LABEL_SIGMA * self._cells.side_m)) / 2, axis=-1)
        return [seen, torch.from_numpy(share).float(), torch.from_numpy(cell)]

    def _update(self, seen: Tensor, label: Tensor, cell: Tensor | None = None) -> None:
        self._done += 1
        share = self._done / (self._recipe.updates + 1)
        rate = self._recipe.learning_rate * min(share / WARM_UP, 1.0, 1.5 * (1 - share))
        self._optimiser.param_groups[0]["lr"] = rate
        answers = self.network.answers(seen)
        if cell is None:
            loss = (answers - label).square().mean()
        else:
            loss = -(answers.log_softmax(-1).gather(-1, cell) * label).sum(-1).mean()
        self._optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, foreach=True)
        self._optimiser.step()
