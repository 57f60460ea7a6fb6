"""Keeps what a site has had trained in step with its survey."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from magloc_ros.errors import MaglocError
from magloc_ros.locators.model import Model
from magloc_ros.locators.recipe import Recipe, recipe_of
from magloc_ros.settings import Settings
from magloc_ros.settings.methods import FILTERS, NETWORKS
from magloc_ros.site.build import Registration
from magloc_ros.site.site import Site
from magloc_ros.site.trained import Trained
from magloc_ros.training.course import Course
from magloc_ros.training.extra import require_torch
from magloc_ros.training.matchers import train
from magloc_ros.training.search import HISTORY, search
from magloc_ros.training.swarm import Workers

HEADING = "heading"
Files = Mapping[str, bytes]


@dataclass(frozen=True)
class Upkeep:
    site: Site
    registration: Registration
    settings: Settings
    earlier: Trained  # of the site that this one replaces
    same_basis: bool
    workers: Workers

    def trained(self, adapt_heading: bool, checkpoint: Path | None) -> Trained:
        """What was asked for, and all that there was before. A checkpoint asks for a search."""
        asked: dict[str, Files] = {}
        if self.settings.method not in FILTERS:
            recipe = recipe_of(self.settings)
            asked[recipe.name] = self._matcher(recipe, checkpoint)
        others = {name: self._carried(name) for name in self.earlier if name not in asked}
        if adapt_heading:
            asked[HEADING] = {**others.get(HEADING, {}), **self._heading([self.settings.heading])}
        return {name: files for name, files in (others | asked).items() if files}

    def _carried(self, name: str) -> Files:
        try:
            if self.same_basis:
                return self.earlier[name]
            print(f"The survey or the mapper has changed, so {name} is made again", flush=True)
            if name == HEADING:
                return self._heading(Path(file).stem for file in self.earlier[name])
            return self._matcher(Model.read(self.earlier[name]).recipe, None)
        except MaglocError as error:
            print(f"Dropping {name}: {error}", flush=True)
            return {}

    def _matcher(self, recipe: Recipe, checkpoint: Path | None) -> Files:
        if recipe.method in NETWORKS:
            require_torch(f"training {recipe.name}")
        course = Course.of(self.site, self.registration, recipe)
        recipe, history = (
            search(course, recipe, checkpoint, self.workers) if checkpoint else self._tuned(recipe)
        )
        print(f"Training {recipe.name}", flush=True)
        if history:
            print(
                f"  with the search's {recipe.hidden} hidden units, learning rate "
                f"{recipe.learning_rate:.2g} and regularisation {recipe.regularisation:.2g}"
            )
        return train(course, recipe).files() | ({HISTORY: history} if history else {})

    def _tuned(self, recipe: Recipe) -> tuple[Recipe, bytes]:
        """What a search found stays until the next search."""
        try:
            files = self.earlier[recipe.name]
            found, history = Model.read(files).recipe, files[HISTORY]
        except (KeyError, MaglocError):
            return recipe, b""
        return replace(
            recipe,
            hidden=found.hidden,
            learning_rate=found.learning_rate,
            regularisation=found.regularisation,
        ), history

    def _heading(self, forms: Iterable[str]) -> dict[str, bytes]:
        """Only the forms that adapting improves; it logs which those are."""
        require_torch("adapting the heading")
        from magloc_ros.training.heading import adapt

        print("Adapting the heading", flush=True)
        adapted = (adapt(self.registration, replace(self.settings, heading=f)) for f in forms)
        return {name: content for files in adapted for name, content in files.items()}
