"""The papers' networks. Each maps a batch of windows to answers, for the rows in `answers_for`."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from magloc_ros.locators.features import Batch
from magloc_ros.locators.recipe import Recipe

BASE_SCALE = 5  # rows
FOLDED_STEPS = 10  # the improved ensemble's recurrent networks read several ticks at once


class Recurrent(nn.Module):
    """LSTM and GRU layers, each with dropout, and a dense one. It answers all along the window."""

    def __init__(self, recipe: Recipe, inputs: int, outputs: int) -> None:
        super().__init__()
        hidden = recipe.hidden
        self.layers = nn.ModuleList([nn.LSTM(inputs, hidden, batch_first=True)])
        if recipe.method == "hlstm":
            self.layers.append(nn.GRU(hidden, hidden, batch_first=True))
        self.dropout, self.dense = nn.Dropout(recipe.dropout), nn.Linear(hidden, outputs)
        self.answers_for = list(range(recipe.rows - 1, 0, -3))[::-1]

    def forward(self, rows: Tensor) -> Tensor:
        for layer in self.layers:
            rows = self.dropout(layer(rows)[0])
        answers: Tensor = self.dense(rows[:, self.answers_for])
        return answers


def split_scale(rows: Tensor, base: int, multiple: int) -> Tensor:
    """The subsequences of `multiple * base` rows, `base` apart, along a new second axis."""
    length = multiple * base
    starts = range(0, int(rows.shape[1]) - length + 1, base)
    return torch.stack([rows[:, start : start + length] for start in starts], dim=1)


class Scale(nn.Module):
    """One LSTM over every subsequence of a scale, whose features are spliced."""

    def __init__(self, recipe: Recipe, inputs: int, multiple: int, width: int) -> None:
        super().__init__()
        self.multiple = multiple
        self.spliced = (recipe.rows // BASE_SCALE - multiple + 1) * recipe.hidden
        self.lstm = nn.LSTM(inputs, recipe.hidden, batch_first=True)
        self.after = nn.Sequential(
            nn.Linear(self.spliced, width),
            nn.BatchNorm1d(width),
            nn.ReLU(),
            nn.Dropout(recipe.dropout),
        )

    def forward(self, rows: Tensor) -> Tensor:
        ends = self.lstm(split_scale(rows, BASE_SCALE, self.multiple).flatten(0, 1))[0][:, -1]
        found: Tensor = self.after(ends.reshape(-1, self.spliced))
        return found


class MultiScale(nn.Module):
    """The whole window is the first scale, and its shortest subsequences are the others."""

    def __init__(self, recipe: Recipe, inputs: int, outputs: int) -> None:
        super().__init__()
        width, multiples = 128, [recipe.rows // BASE_SCALE, *range(1, recipe.scales)]
        self.scales = nn.ModuleList(Scale(recipe, inputs, each, width) for each in multiples)
        self.attention = nn.Sequential(nn.Linear(width, 32), nn.Tanh(), nn.Linear(32, 1))
        self.dense = nn.Sequential(
            nn.Linear(width * recipe.scales, width), nn.ReLU(), nn.Linear(width, outputs)
        )
        self.answers_for = [recipe.rows - 1]

    def forward(self, rows: Tensor) -> Tensor:
        found = torch.stack([scale(rows) for scale in self.scales], dim=1)
        weights = self.attention(found).softmax(dim=1) * len(self.scales)
        answer: Tensor = self.dense((weights * found).flatten(1))
        return answer[:, None]


class Ensemble(nn.Module):
    """A DNN, an LSTM and a GRU that share nothing but their input."""

    def __init__(self, recipe: Recipe, inputs: int, outputs: int) -> None:
        super().__init__()
        hidden = recipe.hidden
        self.steps = recipe.rows if recipe.published else FOLDED_STEPS
        self.folded = recipe.rows * inputs // self.steps
        self.dnn = nn.Sequential(
            nn.Flatten(),
            nn.Linear(recipe.rows * inputs, 2 * hidden),
            nn.ReLU(),
            nn.Linear(2 * hidden, hidden),
            nn.ReLU(),
        )
        self.lstm = nn.LSTM(self.folded, hidden, batch_first=True)
        self.gru = nn.GRU(self.folded, hidden, batch_first=True)
        self.dropout = nn.Dropout(recipe.dropout)
        self.heads = nn.ModuleList(nn.Linear(hidden, outputs) for _ in range(3))
        self.answers_for = [recipe.rows - 1] * 3

    def forward(self, rows: Tensor) -> Tensor:
        folded = rows.reshape(-1, self.steps, self.folded)
        found = self.dnn(rows), self.lstm(folded)[0][:, -1], self.gru(folded)[0][:, -1]
        answers = [head(self.dropout(each)) for head, each in zip(self.heads, found, strict=True)]
        return torch.stack(answers, dim=1)


_BODIES: dict[str, type[Recurrent | MultiScale | Ensemble]] = {
    "hlstm": Recurrent,
    "lstm": Recurrent,
    "multiscale": MultiScale,
    "ensemble": Ensemble,
}


class PlaceNetwork(nn.Module):
    """Z-scores from the survey, and a body. Called, it answers for the newest row alone."""

    def __init__(self, recipe: Recipe, survey: Batch, outputs: int, unit: float) -> None:
        super().__init__()
        self.body, self.unit = _BODIES[recipe.method](recipe, survey.shape[-1], outputs), unit
        self.newest = self.body.answers_for.count(recipe.rows - 1)
        self.mean = torch.from_numpy(survey.mean(axis=(0, 1)))
        # A robot's survey may never vary in a feature, such as its sideways move.
        self.sigma = torch.from_numpy(np.maximum(survey.std(axis=(0, 1)), 0.02))

    def answers(self, features: Tensor) -> Tensor:
        answers: Tensor = self.body((features - self.mean) / self.sigma)
        return answers

    def forward(self, features: Tensor) -> Tensor:
        return self.answers(features)[:, -self.newest :] * self.unit
