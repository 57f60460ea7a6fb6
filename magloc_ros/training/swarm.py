"""Particle swarm optimisation with the first paper's constants (Eq. 17 and 18)."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from magloc_ros.errors import MaglocError
from magloc_ros.output import replacing_file
from magloc_ros.samples import Array

ITERATIONS, INERTIA, OWN_PULL, SWARM_PULL = 10, 0.5, 2.0, 2.0
PARTICLES = 6
FASTEST = 0.3  # of the bounds, an iteration

Fitness = Callable[[Array], float]
Workers = Callable[[Fitness, list[Array]], Iterable[float]]  # a `map`


def through_joblib(fitness: Fitness, positions: list[Array]) -> Iterable[float]:
    """On as many processes as joblib is configured for."""
    results: Iterable[float] = Parallel(return_as="generator", batch_size=1)(
        map(delayed(fitness), positions)
    )
    return results


class Trial(NamedTuple):
    iteration: int
    particle: int
    position: list[float]
    fitness: float


class Checkpoint:
    """The fitness of every position tried. The swarm is seeded, so resuming is running it again."""

    def __init__(self, path: Path | None = None, problem: str = "") -> None:
        self._path, self._problem = path, problem
        self.known: dict[str, float] = {}
        if path and path.exists():
            try:
                saved = json.loads(path.read_bytes())
                if saved["problem"] == problem:
                    self.known = {at: float(value) for at, value in saved["fitness"].items()}
            except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
                raise MaglocError(f"{path}: is not a search's checkpoint; remove it") from error

    def add(self, position: str, fitness: float) -> None:
        self.known[position] = fitness
        if self._path:
            with replacing_file(self._path) as draft:
                draft.write_text(json.dumps({"problem": self._problem, "fitness": self.known}))


def minimise(
    fitness: Fitness,
    first: Array,
    enough: float,
    seed: int = 0,
    checkpoint: Checkpoint | None = None,
    workers: Workers = through_joblib,
) -> list[Trial]:
    """Search the unit cube, with one particle at `first`, until a fitness is below `enough`."""
    rng, checkpoint = np.random.default_rng(seed), checkpoint or Checkpoint()
    position = np.vstack([first, rng.random((PARTICLES - 1, len(first)))])
    velocity = rng.uniform(-FASTEST, FASTEST, position.shape)
    own, own_fitness, history = position.copy(), np.full(PARTICLES, np.inf), []
    with tqdm(desc="Searching", total=ITERATIONS * PARTICLES, unit="trial", disable=None) as bar:
        for iteration in range(ITERATIONS):
            found = _evaluate(partial(workers, fitness), position, checkpoint, bar)
            history += [
                Trial(iteration, i, position[i].tolist(), found[i]) for i in range(PARTICLES)
            ]
            better = np.array(found) < own_fitness
            own[better], own_fitness = position[better], np.fmin(own_fitness, found)
            bar.write(f"Iteration {iteration + 1} of {ITERATIONS}: best {own_fitness.min():.3f}")
            if own_fitness.min() < enough:
                break
            pulls = rng.random((2, *position.shape))
            velocity = INERTIA * velocity + OWN_PULL * pulls[0] * (own - position)
            velocity += SWARM_PULL * pulls[1] * (own[own_fitness.argmin()] - position)
            velocity = velocity.clip(-FASTEST, FASTEST)
            position = (position + velocity).clip(0, 1)
    return history


def _evaluate(
    run: Callable[[list[Array]], Iterable[float]],
    positions: Array,
    checkpoint: Checkpoint,
    bar: Any,
) -> list[float]:
    keys = [repr(position.round(9).tolist()) for position in positions]
    new = {key: at for key, at in zip(keys, positions, strict=True) if key not in checkpoint.known}
    bar.update(len(keys) - len(new))
    for key, result in zip(new, run(list(new.values())), strict=True):
        checkpoint.add(key, float(np.nan_to_num(result, nan=np.inf)))
        bar.update()
    return [checkpoint.known[key] for key in keys]
