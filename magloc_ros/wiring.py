"""Which streaming objects make up each of the four stages."""

from __future__ import annotations

from collections.abc import Collection

from magloc_ros.errors import MaglocError
from magloc_ros.fusion import Fusion
from magloc_ros.heading.stage import Headings
from magloc_ros.locators.locator import Locating
from magloc_ros.motion.levelling import Levelling
from magloc_ros.motion.steps import Steps
from magloc_ros.motion.stretches import Stretches
from magloc_ros.pipeline import Pipeline
from magloc_ros.samples import Fix, Heading, Odometry, Pose, Stage, Status
from magloc_ros.settings import Settings
from magloc_ros.settings.methods import FILTERS
from magloc_ros.site.site import Site


def wire(
    names: Collection[str],
    site: Site | None,
    settings: Settings,
    wheeled: bool,
    lever_m: complex,
    prompt: bool,
) -> tuple[Pipeline, Locating | None]:
    """The stages of those names, and the locator among them."""
    names = set(names) - {"steps"} if wheeled else set(names)
    if site is None and names & {"locator", "fusion"}:
        raise MaglocError("the locator and fusion stages need a site")
    stages: list[Stage] = []
    locating = None
    if names - {"fusion"}:
        stages.append(Levelling(wheeled, with_field=bool(names & {"heading", "locator"})))
    if "steps" in names:
        stages.append(Steps())
    if "heading" in names:
        stages.append(Headings(site, settings))
    if site and "locator" in names:
        locating = Locating(site, settings)
        stages += [Stretches(wheeled, lever_m, "steps" not in names), locating]
    if site and "fusion" in names:
        stages.append(Fusion(site, settings.method in FILTERS, prompt))
    return Pipeline(stages, [Odometry, Heading, Fix, Status, Pose]), locating
