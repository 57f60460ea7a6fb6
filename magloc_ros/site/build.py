"""From survey recordings to a site."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from magloc_ros.errors import MaglocError
from magloc_ros.recordings.recording import Recording
from magloc_ros.site.fitting import Fit, fit
from magloc_ros.site.gridding import grid
from magloc_ros.site.likeness import fit_likeness, trails_of
from magloc_ros.site.placement import Placement, place
from magloc_ros.site.readings import gather
from magloc_ros.site.site import Site
from magloc_ros.site.survey import Survey, follow

SHARP_ENOUGH = 0.85  # then the map holds all that the trails could add
FEWEST_READINGS = 10


class Registration(NamedTuple):
    """A survey's walks, where they went, and the field along them."""

    survey: Survey
    placement: Placement
    fit: Fit


def build_site(recordings: Sequence[Recording], origin: tuple[float, float] | None = None) -> Site:
    """`origin` keeps an earlier site's frame, where waypoints are in degrees."""
    return site_of(register(recordings, origin))


def register(
    recordings: Sequence[Recording], origin: tuple[float, float] | None = None
) -> Registration:
    with threadpool_limits(1):  # the matrices are too small to gain from more
        survey = follow(recordings, origin)
        placement = place(survey.walks)
        readings = gather(survey.walks, placement)
        if len(readings.walk) < FEWEST_READINGS:
            raise MaglocError(f"{recordings[0].name}: the survey is too short to map anything")
        moves = abs(np.concatenate([walk.stretches.move for walk in survey.walks]))
        fitted = fit(readings, len(survey.walks), float(np.median(moves[moves > 0])))
    return Registration(survey, placement, fitted)


def site_of(registration: Registration) -> Site:
    survey, placement, fitted = registration
    lane_m = max(4 * placement.gait.waypoint_sigma_m, min(fitted.texture.fine_m / 6, 0.6))
    with threadpool_limits(1):
        field = grid(fitted, len(survey.floors), lane_m)
        if placement.gait.sharpness < SHARP_ENOUGH:
            trails = trails_of(fitted.readings)
            field = replace(field, trails=trails, likeness=fit_likeness(trails))
    return Site(
        floors=survey.floors,
        wheeled=survey.wheeled,
        origin=survey.origin,
        north=float(np.arctan2(fitted.mean_ut[1], fitted.mean_ut[0])),
        gait=placement.gait,
        texture=fitted.texture,
        offset_sigma_ut=fitted.offset_sigma_ut,
        field=field,
        read_survey=lambda: survey.recordings,
    )
