"""Trains the step network from walks with waypoints.

No step has a label. The loss compares sums of steps with the displacement between waypoints,
after each walk's unknown start heading and stride are fitted away.

    python -m magloc_ros.training.steps RECORDING... -o steps.onnx
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import trange

from magloc_ros.motion.attitude import AttitudeFilter
from magloc_ros.motion.step_detector import (
    BINS,
    BOUNCE,
    DURATION,
    FORWARD,
    LEFT,
    UP,
    WIDTH,
    YAW,
    StepDetector,
)
from magloc_ros.motion.steps import HISTORY
from magloc_ros.recordings.reader import read_recording
from magloc_ros.recordings.recording import Recording
from magloc_ros.samples import Imu
from magloc_ros.training.export import to_onnx

HIDDEN = 48
ITERATIONS = 500
STRIDE_SIGMA = 0.08  # between walks
WAYPOINT_VARIANCE = 0.15  # m², an axis
SPANS = (1, 2, 4)  # legs that are summed


class StepNetwork(nn.Module):
    """Corrects the fourth-root formula. Gives forward, left, and the variance of each."""

    def __init__(self) -> None:
        super().__init__()
        head = nn.Linear(HIDDEN, 4)
        nn.init.normal_(head.weight, std=0.01)
        nn.init.zeros_(head.bias)
        self.layers = nn.Sequential(
            nn.Linear(HISTORY * (WIDTH + 4), HIDDEN), nn.SiLU(), nn.Dropout(0.1),
            nn.Linear(HIDDEN, HIDDEN), nn.SiLU(), head,
        )  # fmt: skip

    def forward(self, steps: Tensor) -> Tensor:
        duration, bounce = steps[..., DURATION, None], steps[..., BOUNCE, None]
        spreads = [steps[..., axis].std(-1, keepdim=True) for axis in (FORWARD, LEFT, UP)]
        features = [
            0.7 * _compressed(steps[..., : UP.stop]),
            _compressed(3 * steps[..., YAW]),
            4 * (duration - 0.55),
            torch.log(bounce + 0.1) - 1,
            torch.log(torch.cat(spreads, -1) + 0.1),
            torch.ones_like(duration),
        ]
        out = self.layers((torch.cat(features, -1) * (duration > 0)).flatten(1))
        size, yaw = bounce[:, 0, 0], steps[:, 0, YAW]
        along = 0.45 * size**0.25 * (size / 1.5).clamp(max=1) * (1 + out[:, 0])
        across, cos, sin = 0.3 * out[:, 1], yaw.cos().mean(1), yaw.sin().mean(1)
        move = torch.stack([along * cos - across * sin, along * sin + across * cos], 1)
        return torch.cat([move, 0.05**2 + 0.15**2 * torch.exp(2 * out[:, 2:].clamp(max=2))], 1)


class Symmetric(nn.Module):
    """Averages a step with its mirror image, so that no walker is given a drift to one side."""

    def __init__(self, network: StepNetwork) -> None:
        super().__init__()
        self.network, self.mirror = network, torch.ones(WIDTH)
        self.mirror[LEFT] = self.mirror[YAW] = -1

    def forward(self, steps: Tensor) -> Tensor:
        both = torch.stack([steps, steps * self.mirror], 1).flatten(0, 1)
        out: Tensor = self.network(both).reshape(-1, 2, 4)
        return (out[:, 0] + out[:, 1] * torch.tensor([1.0, -1.0, 1.0, 1.0])) / 2


def _compressed(x: Tensor) -> Tensor:
    return x.sign() * torch.log(1 + 1.5 * x.abs())


class Walks(NamedTuple):
    steps: Tensor
    facing: Tensor  # complex, at the end of each step
    step_walk: Tensor
    step_number: Tensor  # within its walk
    mark: Tensor  # complex
    mark_walk: Tensor
    mark_step: Tensor
    mark_share: Tensor  # of that step made by the time of the mark

    def at_marks(self, values: Tensor) -> Tensor:
        return values.cumsum(0)[self.mark_step] - values[self.mark_step] * (1 - self.mark_share)

    def legs(self, at_marks: Tensor, span: int) -> Tensor:
        return (at_marks[span:] - at_marks[:-span])[self.mark_walk[span:] == self.mark_walk[:-span]]

    def leg_walk(self, span: int) -> Tensor:
        return self.mark_walk[span:][self.mark_walk[span:] == self.mark_walk[:-span]]


def collect(recordings: Sequence[Recording]) -> Walks:
    parts: list[tuple[Any, ...]] = []
    count = 0
    for recording in recordings:
        attitude, detector, found = AttitudeFilter(), StepDetector(), []
        for sample in recording.samples():
            now = attitude.update(sample) if type(sample) is Imu else None
            if now and (step := detector.update(now)) is not None:
                found.append((now.stamp, now.yaw, *step))
        if len(found) <= HISTORY:
            continue
        table, marks = np.array(found), recording.waypoints.rows
        stamps, steps = table[:, 0], table[:, 2:].astype(np.float32)
        index = np.searchsorted(stamps, marks[:, 0]).clip(0, len(stamps) - 1)
        share = (1 - (stamps[index] - marks[:, 0]) / steps[index, DURATION]).clip(0, 1)
        walk = len(parts)
        parts.append((
            steps, np.exp(1j * table[:, 1]), np.full(len(steps), walk), np.arange(len(steps)),
            marks[:, 1] + 1j * marks[:, 2], np.full(len(marks), walk), index + count, share,
        ))  # fmt: skip
        count += len(steps)
    return Walks._make(torch.tensor(np.concatenate(column)) for column in zip(*parts, strict=True))


def _augmented(walks: Walks) -> tuple[Tensor, Tensor]:
    """Another gait and device for each walk, and which walks were mirrored (-1)."""

    def draw(sigma: float) -> Tensor:
        return sigma * torch.randn(int(walks.step_walk[-1]) + 1, 1)[walks.step_walk]

    steps, mirror, vigour = walks.steps.clone(), draw(1).sign(), draw(0.35).exp()
    level = torch.complex(steps[:, FORWARD], steps[:, LEFT] * mirror)
    level *= vigour * torch.exp(draw(0.35) + 1j * draw(0.1))
    steps[:, FORWARD], steps[:, LEFT] = level.real, level.imag
    steps[:, UP] *= vigour
    steps[:, BOUNCE, None] *= vigour
    steps[:, DURATION, None] *= draw(0.08).exp()
    steps[:, YAW] *= mirror
    steps[:, : UP.stop] += 0.15 * torch.randn(len(steps), 3 * BINS)
    return steps, mirror[:, 0]


def _loss(network: StepNetwork, walks: Walks) -> Tensor:
    steps, mirror = _augmented(walks)
    history = [steps.roll(i, 0) * (walks.step_number >= i)[:, None] for i in range(HISTORY)]
    forward, left, along, across = network(torch.stack(history, 1)).T
    path = walks.at_marks(torch.complex(forward, left * mirror) * walks.facing)
    # A 2 x 2 covariance as the mean of its axes, and a complex number for its elongation.
    size = walks.at_marks((along + across).double() / 2)
    shape = walks.at_marks((along - across) / 2 * walks.facing**2)

    legs, walk, count = walks.legs(path, 1), walks.leg_walk(1), int(walks.mark_walk[-1]) + 1
    agreement = legs.new_zeros(count).index_add(0, walk, walks.legs(walks.mark, 1) * legs.conj())
    energy = size.new_zeros(count).index_add(0, walk, legs.abs() ** 2)
    stride = (agreement.abs() + STRIDE_SIGMA**-2) / (energy + STRIDE_SIGMA**-2)
    fitted = stride * agreement.sgn() + 1e-9
    loss = ((stride - 1) / STRIDE_SIGMA).square().sum() / 2 / len(legs)
    for span in SPANS:
        miss = walks.legs(path, span) - walks.legs(walks.mark, span) / fitted[walks.leg_walk(span)]
        mean, skew = walks.legs(size, span) + 2 * WAYPOINT_VARIANCE, walks.legs(shape, span)
        determinant = mean**2 - skew.abs() ** 2
        misfit = (mean * miss.abs() ** 2 - (skew.conj() * miss**2).real) / determinant
        loss = loss + (determinant.log() / 2 + 3 * torch.log1p(misfit / 4)).mean()  # Student-t
    return torch.as_tensor(loss)


def train(recordings: Sequence[Recording], iterations: int = ITERATIONS) -> Symmetric:
    torch.manual_seed(0)
    walks, network = collect(recordings), StepNetwork()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=4.0)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=iterations)
    for _ in trange(iterations, desc="Training", disable=None):
        optimiser.zero_grad()
        torch.autograd.backward(_loss(network, walks))
        optimiser.step()
        schedule.step()
    return Symmetric(network).eval()


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the step network.")
    parser.add_argument("recordings", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()
    network = train([read_recording(path) for path in args.recordings])
    args.output.write_bytes(to_onnx(network, torch.ones(1, HISTORY, WIDTH)))


if __name__ == "__main__":
    main()
