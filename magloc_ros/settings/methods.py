"""Settings of the locators."""

from __future__ import annotations

from dataclasses import dataclass

from magloc_ros.settings.definition import setting

METHODS = ("field", "hlstm", "multiscale", "ensemble", "lstm", "dtw", "maloc", "pdr")
FILTERS = ("field", "maloc", "pdr")  # their fixes hold the motion; the others' are measurements
TWO_FORMS = ("hlstm", "multiscale", "ensemble")  # as published, and improved
NETWORKS = (*TWO_FORMS, "lstm")


def model_name(method: str, published: bool) -> str:
    """The subfolder of a site that holds what a matcher has learned."""
    return f"{method}-published" if published and method in TWO_FORMS else method


@dataclass(frozen=True)
class MethodSettings:
    method: str = setting("field", "How fixes are made.", choices=METHODS)
    published: bool = setting(False, "Use hlstm, multiscale or ensemble as its paper has it.")
    floor: str = setting("", "The floor that a start pose is on; empty means any floor.")
    particles: int = setting(1000, "Hypotheses kept while tracking.", range=(100, 100_000))
    search_particles: int = setting(
        60_000, "The most hypotheses kept while searching.", range=(1000, 1_000_000)
    )
    training_effort: float = setting(
        1.0, "A factor on how long `magloc map` trains a network.", range=(0.01, 100.0)
    )
    ensemble_seconds: int = setting(
        4, "How much data `magloc map` trains the ensemble to read.", range=(2, 4)
    )
    seed: int = setting(0, "The same seed and input give the same output.", range=(0, 2**31 - 1))
