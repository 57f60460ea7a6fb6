"""The accuracy to expect of a survey, from tracking some of its walks on a map of the others."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from magloc_ros.locators.field import FieldLocator
from magloc_ros.motion.stretches import Stretch
from magloc_ros.samples import Array, Start
from magloc_ros.settings import Settings
from magloc_ros.site.build import FEWEST_READINGS, Registration, site_of
from magloc_ros.site.placement import Walk
from magloc_ros.site.site import Site

FOLDS = 5
MAPPED_READINGS = 6000  # folds are run until their maps have used about this many


def cross_validate(registration: Registration) -> tuple[Array, int]:
    """The errors at the waypoints of the walks that were left out, and how many those were."""
    fit, walks = registration.fit, registration.survey.walks
    folds = int(np.clip(MAPPED_READINGS // len(fit.readings.walk), 1, min(FOLDS, len(walks))))
    errors = []
    for fold in range(folds):
        others = fit.readings.take(fit.readings.walk % FOLDS != fold)
        if len(others.walk) >= FEWEST_READINGS:
            site = site_of(registration._replace(fit=replace(fit, readings=others)))
            errors += [_tracked(site, walk) for walk in walks[fold::FOLDS]]
    return np.concatenate([np.empty(0), *errors]), len(errors)


def _tracked(site: Site, walk: Walk) -> Array:
    """From its first waypoint, with the default method."""
    # A search of the site in full would take most of the time, and seldom changes the track.
    locator = FieldLocator(site, Settings(floor=site.floors[walk.floors[0]], search_particles=1000))
    columns = (c.tolist() if c.ndim == 1 else c for c in walk.stretches)
    skipped = int(walk.locate(walk.marks[:1, 0])[0][0]) - 1  # walked before the first waypoint
    first, *rest = list(map(Stretch._make, zip(*columns, strict=True)))[skipped:]
    beliefs = [locator.begin(first.stamp, Start(*walk.marks[0, 1:3].tolist()))]
    beliefs += [locator.update(stretch, None) for stretch in rest]
    index, share = walk.locate(walk.marks[1:, 0])
    x, y, yaw = np.array([belief.fix[1:4] for belief in beliefs])[index - 1 - skipped].T
    since = share * walk.stretches.move[index] * site.gait.scale * np.exp(1j * yaw)
    truth = walk.marks[1:, 1] + 1j * walk.marks[1:, 2]
    return np.asarray(abs(x + 1j * y + since - truth))
