"""Settings of the locators."""

from __future__ import annotations

from dataclasses import dataclass

from magloc_ros.settings.definition import setting

METHODS = ("field", "pdr")
FILTERS = ("field", "pdr")  # their fixes already hold the motion; the others' are measurements


@dataclass(frozen=True)
class MethodSettings:
    method: str = setting("field", "How fixes are made.", choices=METHODS)
    floor: str = setting("", "The floor that a start pose is on; empty means any floor.")
    particles: int = setting(1000, "Hypotheses kept while tracking.", range=(100, 100_000))
    search_particles: int = setting(
        60_000, "The most hypotheses kept while searching.", range=(1000, 1_000_000)
    )
    seed: int = setting(0, "The same seed and input give the same output.", range=(0, 2**31 - 1))
