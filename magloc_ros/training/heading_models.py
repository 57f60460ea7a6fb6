"""The heading networks. Each gives a cosine, a sine and a variance."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from magloc_ros.heading.networks import FEATURES, WINDOW

HIDDEN = 20
HARMONICS = 16  # of the heading, in which a site's own bearings are learned
LEAST_VARIANCE = 0.04**2


class Recurrent(nn.Module):
    """The paper's eight layers (section 3.4), from the input to the dense one."""

    def __init__(self, inputs: int, outputs: int, dropout: float, both_ways: bool = True) -> None:
        super().__init__()
        width = HIDDEN * (1 + both_ways)
        self.dropout = nn.Dropout(dropout)
        self.first = nn.LSTM(inputs, HIDDEN, batch_first=True, bidirectional=both_ways)
        self.second = nn.LSTM(width, HIDDEN, batch_first=True, bidirectional=both_ways)
        self.dense = nn.Linear(WINDOW * width, outputs)

    def forward(self, rows: Tensor) -> Tensor:
        hidden = self.dropout(self.second(self.dropout(self.first(rows)[0]))[0])
        return torch.as_tensor(self.dense(hidden.flatten(1)))


class Widened(nn.Module):
    """Another network, with its variance multiplied."""

    def __init__(self, network: nn.Module, factor: float) -> None:
        super().__init__()
        self.network, self.factors = network, torch.tensor([1.0, 1.0, factor])

    def forward(self, windows: Tensor) -> Tensor:
        return torch.as_tensor(self.network(windows) * self.factors)


class Published(nn.Module):
    """Features scaled to [0, 1] by the training set's range (Eq. 23), and one variance for all."""

    low: Tensor
    span: Tensor

    def __init__(self, windows: Tensor, both_ways: bool) -> None:
        super().__init__()
        low, high = windows.flatten(0, 1).aminmax(dim=0)
        self.register_buffer("low", low)
        self.register_buffer("span", (high - low).clamp(min=1e-3))
        self.dropout = nn.Dropout(0.2)
        self.layers = Recurrent(FEATURES, 2, 0.2, both_ways)
        self.log_variance = nn.Parameter(torch.tensor([-2.5]))

    def forward(self, windows: Tensor) -> Tensor:
        out = self.layers(self.dropout((windows - self.low) / self.span))
        return torch.cat([out, self.log_variance.exp() + 0 * out[:, :1]], 1)


class Learned(nn.Module):
    """Corrects the filter by a multiple of the filter's own sigma, and rescales its variance.

    The general weights see only turns. `bearings` sees the heading itself, and is zero until the
    network is adapted to a site.
    """

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(12, HIDDEN)
        self.bearings = nn.Linear(2 * HARMONICS, HIDDEN, bias=False)
        self.layers = Recurrent(HIDDEN, 4, 0.2)
        for weights in (self.bearings.weight, *self.layers.dense.parameters()):
            nn.init.zeros_(weights)

    def forward(self, windows: Tensor) -> Tensor:
        rows, variance = windows[:, :-1], windows[:, -1, :1]
        east, north, up, size, pitch, roll, heading, _ = rows.unbind(2)
        present = (size > 0).float()
        count = present.sum(1, keepdim=True).clamp(min=1)
        usual_up, usual_size = (each.sum(1, keepdim=True) / count for each in (up, size))
        turn, cos, sin = heading - heading[:, -1:], heading.cos(), heading.sin()
        field = [east, north - 1, (up - usual_up) * (3 * usual_up).tanh(), size - usual_size]
        field += [east * cos + (north - 1) * sin, (north - 1) * cos - east * sin]
        features = [(3 * each).clamp(-3, 3) for each in field]
        features += [turn.cos(), turn.sin(), 3 * roll, pitch - pitch[:, -1:], present]
        features.append(0.5 * variance.log().expand_as(turn) + 2)
        waves = heading[..., None] * torch.arange(1, HARMONICS + 1)
        hidden = self.embed(torch.stack(features, 2))
        hidden = hidden + self.bearings(torch.cat([waves.cos(), waves.sin()], 2))
        out = self.layers(hidden * present[..., None]) / 4
        angle = out[:, :1] * variance.sqrt().clamp(max=0.5) + 0.1 * out[:, 1:2]
        scaled = variance * out[:, 2:3].clamp(-2, 2).exp() + 0.01 * out[:, 3:].clamp(max=5).exp()
        return torch.cat([angle.cos(), angle.sin(), scaled + LEAST_VARIANCE], 1)
