"""Trains the general heading networks, and adapts them to a site.

    python -m magloc_ros.training.heading FLOOR... -o FOLDER

Each FLOOR is a folder of recordings with waypoints on the same axes.
"""

from __future__ import annotations

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import trange

from magloc_ros.geometry import wrap
from magloc_ros.heading.compass import NorthFinder
from magloc_ros.heading.networks import FEATURES, WINDOWS
from magloc_ros.heading.stage import network_finder
from magloc_ros.network import MODELS, Network, shipped
from magloc_ros.recordings.reader import read_recording
from magloc_ros.samples import Array
from magloc_ros.settings import Settings
from magloc_ros.site.build import Registration, register, site_of
from magloc_ros.training.export import to_onnx
from magloc_ros.training.heading_data import (
    Labelled,
    elsewhere,
    examples,
    labelled,
    other_device,
    readings_of,
    scored,
    simulated,
    turned,
)
from magloc_ros.training.heading_models import Learned, Published, Widened

BATCH = 128
# Steps and learning rate. The learned form starts from a good filter, and soon overfits.
SCHEDULES = {"learned": (800, 4e-3), "bilstm": (3000, 1e-2), "lstm": (3000, 1e-2)}
DROPOUT_SHARE = 0.6  # of the steps
COPIES = 12  # of each real walk, each varied
SIMULATED_WALKS = 1000
SITE_READINGS = 60_000  # a large survey gets fewer copies
HELD_OUT = 4  # every this many walks of a survey
FEWEST_HELD_READINGS = 40
LEAST_GAIN = 0.03
WEIGHTS = "heading_learned.npz"  # what adapting starts from; ONNX stores an LSTM in another order

_log = logging.getLogger(__name__)


def fit(network: nn.Module, windows: Tensor, angles: Tensor, steps: int, rate: float) -> None:
    weights = [each for each in network.parameters() if each.requires_grad]
    optimiser = torch.optim.AdamW(weights, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps)
    for step in trange(steps, desc="Training the heading", disable=None, leave=False):
        # Dropped inputs bias a regression by tens of degrees, so training ends without dropout.
        network.train(step < DROPOUT_SHARE * steps)
        batch = torch.randint(len(angles), (BATCH,))
        out, wanted = network(windows[batch]), angles[batch]
        miss = out[:, :2] - torch.stack([wanted.cos(), wanted.sin()], 1)
        square = miss.square().sum(1)
        surprise = (square.detach() / out[:, 2]).clamp(max=25) + out[:, 2].log()
        optimiser.zero_grad()
        torch.autograd.backward((square + 0.02**2).sqrt().mean() + 0.02 * surprise.mean())
        nn.utils.clip_grad_norm_(weights, 1.0)
        optimiser.step()
        schedule.step()
    network.eval()


def train(walks: Sequence[Labelled], form: str) -> nn.Module:
    """Weights for any building and device."""
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    both = [*walks] * COPIES + [simulated(walks, rng) for _ in range(SIMULATED_WALKS)]
    varied = [other_device(turned(elsewhere(walk, rng), rng), rng) for walk in both]
    windows, angles = map(torch.from_numpy, examples(varied, form, every=4))
    network = Learned() if form == "learned" else Published(windows, form == "bilstm")
    if isinstance(network, Learned):
        network.bearings.requires_grad_(False)
    fit(network, windows, angles, *SCHEDULES[form])
    return network


def general() -> Learned:
    network = Learned()
    with np.load(MODELS / WEIGHTS) as stored:
        network.load_state_dict({name: torch.from_numpy(stored[name]) for name in stored})
    return network.eval()


def exported(network: nn.Module, form: str) -> bytes:
    return to_onnx(network, torch.ones(1, WINDOWS[form].length, FEATURES))


def adapt(registration: Registration, settings: Settings) -> dict[str, bytes]:
    """The files of a network trained on a survey; none unless it is better on held-out walks."""
    form = settings.heading
    if registration.survey.wheeled or form not in WINDOWS:
        _log.warning("the heading uses no network here, so there is nothing to adapt")
        return {}
    walks = labelled(registration)
    held = walks[HELD_OUT - 1 :: HELD_OUT]
    if sum(scored(walk).sum() for walk in held) < FEWEST_HELD_READINGS:
        _log.warning("the survey has too few walks to check an adapted heading on")
        return {}
    site = site_of(registration)

    def errors(network: Network) -> tuple[float, float]:
        """The mean error in degrees, and by how much the variance is too small."""
        miss, variance = np.hstack([_misses(w, network_finder(form, network, site)) for w in held])
        return float(np.degrees(miss.mean())), float(np.quantile(miss**2 / variance, 0.95) / 3.84)

    network = _on_site([w for i, w in enumerate(walks, 1) if i % HELD_OUT], form, settings.seed)
    _, shortfall = errors(Network(exported(network, form)))
    model = exported(Widened(network, max(shortfall, 1.0)), form)
    before, after = errors(shipped(f"heading_{form}"))[0], errors(Network(model))[0]
    better = after < (1 - LEAST_GAIN) * before
    _log.warning(
        "heading error on %d held-out walks: %.1f degrees, adapted %.1f; keeping the %s weights",
        len(held), before, after, "adapted" if better else "general",
    )  # fmt: skip
    return {f"{form}.onnx": model} if better else {}


def _on_site(walks: Sequence[Labelled], form: str, seed: int) -> nn.Module:
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    copies = np.clip(SITE_READINGS // sum(len(walk.offset) for walk in walks), 1, COPIES)
    varied = [other_device(walk, rng) for _ in range(copies) for walk in walks]
    windows, angles = map(torch.from_numpy, examples([*walks, *varied], form, every=2))
    network: nn.Module = general() if form == "learned" else Published(windows, form == "bilstm")
    fit(network, windows, angles, *SCHEDULES[form])
    return network


def _misses(walk: Labelled, finder: NorthFinder) -> Array:
    offset, _, variance = np.array([finder.update(each) for each in readings_of(walk)]).T
    return np.asarray(np.array([abs(wrap(offset - walk.offset)), variance])[:, scored(walk)])


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the general heading networks.")
    parser.add_argument("floors", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--form", choices=WINDOWS, action="append", help="default: all")
    args = parser.parse_args()
    surveys = ([read_recording(path) for path in sorted(floor.iterdir())] for floor in args.floors)
    walks = [walk for survey in surveys for walk in labelled(register(survey))]
    for form in args.form or WINDOWS:
        network = train(walks, form)
        (args.output / f"heading_{form}.onnx").write_bytes(exported(network, form))
        if form == "learned":
            weights = {name: value.numpy() for name, value in network.state_dict().items()}
            np.savez(args.output / WEIGHTS, **weights)


if __name__ == "__main__":
    main()
