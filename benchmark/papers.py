"""The three papers' tables and claims, on public data: `python -m benchmark.papers DATA`."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Memory, Parallel, delayed, parallel_config

from benchmark.papers_trials import MALL, MUSEUM, Outcome, Place, Variant, recipe_for, trial, tuned
from magloc_ros.config import load_settings
from magloc_ros.settings import Settings
from magloc_ros.settings.methods import METHODS

CONFIG = Path(__file__).parents[1] / "config"
QUICK_EFFORT = 0.25
Rows = dict[str, Variant]
Column = Callable[[Sequence[Outcome]], str]


def _default(method: str, **changes: Any) -> Variant:
    return Variant(Settings(method=method), changes)


def _preset(name: str, **changes: Any) -> Variant:
    return Variant(load_settings(CONFIG / f"{name}.yaml"), changes)


def _lasting(variant: Variant, seconds: int) -> Variant:
    return replace(variant, settings=replace(variant.settings, ensemble_seconds=seconds))


def _search_rows() -> Rows:
    forms = {"published": _preset("paper"), "default": _default("hlstm")}
    return {
        f"{name}, {'PSO' if searched else 'fixed'}": replace(variant, searched=searched)
        for name, variant in forms.items()
        for searched in (False, True)
    }


def _locator_rows() -> Rows:
    rows = {f"`{method}`": _default(method) for method in ("pdr", "maloc")}
    matchers = {f"`{method}`": _default(method) for method in ("dtw", "lstm")}
    matchers |= {"`hlstm` published": _preset("paper"), "`hlstm`": _default("hlstm")}
    for name, variant in matchers.items():
        rows |= {name: variant, f"{name}, no EMD": replace(variant, changes={"denoiser": ""})}
    return rows


def _scale_rows() -> Rows:
    return {
        "published, one scale": _preset("paper-multiscale", scales=1),
        "published, three scales": _preset("paper-multiscale"),
        "default, one scale": _default("multiscale", scales=1),
        "default, three scales": _default("multiscale"),
        "default, on Clough-Tocher": _default("multiscale", source="interpolation"),
    }


def _vote_rows() -> Rows:
    return {
        "published, 2 s, raw": _preset("paper-ensemble", features=("world",)),
        "published, 2 s": _preset("paper-ensemble"),
        "published, 4 s": _lasting(_preset("paper-ensemble"), 4),
        "default, 2 s": _lasting(_default("ensemble"), 2),
        "default, 4 s": _default("ensemble"),
    }


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _p90(values: np.ndarray) -> float:
    return float(np.percentile(values, 90))


def _fused(
    part: slice, *figures: Callable[[np.ndarray], float], name: str = "distance_m"
) -> Column:
    return lambda found: _shown([each.fused[name] for each in found[part] if each], figures)


def _alone(*figures: Callable[[np.ndarray], float], voter: int = 0) -> Column:
    return lambda found: _shown([each.alone_m[:, voter] for each in found[_BOTH] if each], figures)


def _inside(part: slice, stage: str = "fused") -> Column:
    def column(found: Sequence[Outcome]) -> str:
        marks = [getattr(each, stage) for each in found[part] if each]
        return _shown([each["inside"][each["claimed"]] for each in marks], [np.mean])

    return column


def _shown(parts: list[np.ndarray], figures: Iterable[Callable[[np.ndarray], float]]) -> str:
    values = np.concatenate([np.empty(0), *parts])
    known = len(values) and not np.isnan(values).any()
    return " / ".join(f"{figure(values):.2f}" for figure in figures) if known else "-"


def _chosen(name: str, form: str) -> Column:
    return lambda found: ", ".join(
        dict.fromkeys(format(getattr(each.recipe, name), form) for each in found if each)
    )


_FIRST, _SECOND, _BOTH, _MALL = slice(1), slice(1, 2), slice(2), slice(2, 3)
TABLES: dict[str, tuple[Callable[[], Rows], tuple[Place, ...], dict[str, Column]]] = {
    "search": (_search_rows, MUSEUM, {
        "Hidden units": _chosen("hidden", "d"),
        "Learning rate": _chosen("learning_rate", ".2g"),
        "Regularisation": _chosen("regularisation", ".2g"),
        "Alone: mean / RMSE": _alone(np.mean, _rms),
        "Fused: mean / RMSE": _fused(_BOTH, np.mean, _rms),
    }),
    "locators": (_locator_rows, MUSEUM + MALL, {
        "Museum, alone: mean / median": _alone(np.mean, np.median),
        "Phone 1: mean / RMSE": _fused(_FIRST, np.mean, _rms),
        "Phone 2: mean / RMSE": _fused(_SECOND, np.mean, _rms),
        "Mall: mean / RMSE": _fused(_MALL, np.mean, _rms),
    }),
    "scales": (_scale_rows, MUSEUM, {
        "Alone: mean / median": _alone(np.mean, np.median),
        "Fused: mean": _fused(_BOTH, np.mean),
        "Claimed": _fused(_BOTH, np.mean, name="claimed"),
        "Inside": _inside(_BOTH),
    }),
    "votes": (_vote_rows, MUSEUM, {
        **{
            name: _alone(np.mean, np.median, voter=voter)
            for name, voter in {"DNN": 1, "LSTM": 2, "GRU": 3, "Vote": 0}.items()
        },
        "Fused: mean": _fused(_BOTH, np.mean),
        "Claimed": _fused(_BOTH, np.mean, name="claimed"),
        "Inside": _inside(_BOTH),
    }),
    "methods": (lambda: {f"`{each}`": _default(each) for each in METHODS}, MUSEUM + MALL, {
        "Museum: mean / p90": _fused(_BOTH, np.mean, _p90),
        "Claimed": _fused(_BOTH, np.mean, name="claimed"),
        "Inside": _inside(_BOTH),
        "Fixes inside": _inside(_BOTH, "fixes"),
        "Mall: mean / p90": _fused(_MALL, np.mean, _p90),
        "Mall claimed": _fused(_MALL, np.mean, name="claimed"),
        "Mall inside": _inside(_MALL),
        "Training (CPU s)": lambda found: f"{found[0].training_s:.0f}",
    }),
}  # fmt: skip


def _hurried(place: Place, variant: Variant) -> tuple[Place, Variant]:
    settings = replace(variant.settings, training_effort=QUICK_EFFORT)
    return place._replace(every=2), replace(variant, settings=settings)


def _outcomes(root: Path, names: list[str], memory: Memory, quick: bool) -> dict[str, Outcome]:
    """Each trial of those tables, once, by the `repr` of its place and variant."""
    jobs = {
        repr((place, variant)): _hurried(place, variant) if quick else (place, variant)
        for rows, places, _ in map(TABLES.__getitem__, names)
        for variant in rows().values()
        for place in places
        if not (quick and place.split)
    }

    def recipe(job: tuple[Place, Variant]) -> Any:
        with parallel_config("loky", n_jobs=-1):
            return memory.cache(tuned)(root, *job) if job[1].searched else recipe_for(job[1])

    with ThreadPoolExecutor(4) as searches:  # one swarm alone would leave cores idle
        recipes = list(searches.map(recipe, jobs.values()))
    found = Parallel(n_jobs=-1, batch_size=1, verbose=5)(
        delayed(memory.cache(trial))(root, place, variant.settings, each)
        for (place, variant), each in zip(jobs.values(), recipes, strict=True)
    )
    return dict(zip(jobs, found, strict=True))


def _table(name: str, outcomes: dict[str, Outcome]) -> str:
    rows, places, columns = TABLES[name]
    lines = [["", *columns], ["---"] * (len(columns) + 1)]
    for label, variant in rows().items():
        found = [outcomes.get(repr((place, variant))) for place in places]
        lines.append([label, *(column(found) for column in columns.values())])
    filled = [each for each in zip(*lines, strict=True) if set(each[2:]) != {"-"}]
    lines = [list(line) for line in zip(*filled, strict=True)]
    splits = ", ".join(each.split for each in found if each)
    return "\n".join([f"Splits: {splits}", "", *(f"| {' | '.join(line)} |" for line in lines)])


def main() -> None:
    every = [*TABLES, "headings"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds museum/ and mall/")
    parser.add_argument("--tables", nargs="+", choices=every, default=every)
    parser.add_argument("--keep", type=Path, help="a folder of finished trials, to resume from")
    parser.add_argument(
        "--quick", action="store_true", help="one phone, every other walk, and less training"
    )
    args = parser.parse_args()
    ours = [name for name in args.tables if name in TABLES]
    outcomes = _outcomes(args.data, ours, Memory(args.keep, verbose=0), args.quick)
    for name in ours:
        print(f"## {name}\n\n{_table(name, outcomes)}\n", flush=True)
    if "headings" in args.tables:
        from benchmark.headings import table

        print(f"## headings\n\n{table(args.data)}")


if __name__ == "__main__":
    main()
