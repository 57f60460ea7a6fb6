"""A walker's site for a robot, or the reverse."""

from __future__ import annotations

from dataclasses import replace

from magloc_ros.settings import Settings
from magloc_ros.site.site import Site

WALKERS_SITE = "a walker surveyed the site; if this is a robot, set `motion` to odometry"


def site_for(site: Site, settings: Settings) -> Site:
    """If `motion` is not the surveyor's, what was learned of the surveyor does not apply."""
    wheeled = site.wheeled if settings.motion == "site" else settings.motion == "odometry"
    if wheeled == site.wheeled:
        return site
    gait = replace(site.gait, scale=1.0, along_factor=1.0, across_factor=1.0)
    return replace(site, wheeled=wheeled, gait=gait, texture=replace(site.texture, lever_m=0.0))


def mismatch(site: Site) -> str:
    """The warning for one who does not move as the surveyor did."""
    surveyor, user = ("robot", "walker") if site.wheeled else ("walker", "robot")
    return (
        f"a {surveyor} surveyed the site and a {user} is using it; "
        "the field differs with height, so the pose may be poor or lost"
    )
