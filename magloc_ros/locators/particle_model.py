"""What the field filter assumes of a device, a walker and the map."""

from __future__ import annotations

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from magloc_ros.locators.kalman_bank import BIAS, ERROR, OFFSET, SCALE, SLIP, STATES, YAW
from magloc_ros.locators.particle_step import Model
from magloc_ros.motion.stretches import Stretch
from magloc_ros.samples import Array
from magloc_ros.site.character import BIAS_WALK, SCALE_WALK
from magloc_ros.site.site import Site

YAW_SIGMA = 0.3  # about each particle's own first guess
BIAS_SIGMA, DRIFTING_BIAS_SIGMA = 0.002, 0.03  # rad/s
FAR_OFFSET_UT = 15.0
OFFSET_WALK = 0.03**2  # µT²/s
SLIP_SIGMA, SLIP_M = 0.05, 40.0  # between where the device points and where it goes
TAILS = 5.0  # degrees of freedom of the Student-t likelihood
# These two are for a move of a step's length.
STEP_M = 0.7
OFF_SURVEY_ODDS = 0.65  # against being on surveyed ground
WAY_POWER = 0.15  # of the odds of its direction, which a run of steps shares


def first_sigmas(site: Site, far_off: NDArray[np.bool_], drifting: NDArray[np.bool_]) -> Array:
    sigmas = np.ones((STATES, len(far_off)))
    sigmas[YAW] = YAW_SIGMA
    sigmas[BIAS] = np.where(drifting, DRIFTING_BIAS_SIGMA, BIAS_SIGMA)
    sigmas[SCALE] = site.gait.scale * site.gait.scale_prior
    sigmas[SLIP] = SLIP_SIGMA
    sigmas[OFFSET:ERROR] = np.where(far_off, FAR_OFFSET_UT, site.offset_sigma_ut)
    return sigmas


class Modeller:
    """Gives the model for each stretch of one walk in turn."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._change_ut_m = site.texture.usual_change_ut_m
        self._last_ut = [math.nan] * 3

    def model(self, stretch: Stretch) -> Model:
        gait, texture, swept = self._site.gait, self._site.texture, stretch.swept_m
        decay, gain = np.ones(ERROR), np.zeros(ERROR)
        decay[SLIP] = math.exp(-swept / SLIP_M)
        gain[BIAS] = BIAS_WALK * stretch.duration
        gain[SCALE] = SCALE_WALK * abs(stretch.move)
        gain[SLIP] = SLIP_SIGMA**2 * (1 - decay[SLIP] ** 2)
        gain[OFFSET:ERROR] = OFFSET_WALK * stretch.duration
        mount = (texture.lever_m + stretch.lever) * cmath.rect(1.0, -stretch.turn / 2)
        steps = min(1.0, abs(stretch.move) / STEP_M)
        # Rough waypoints misplace a map by much the same over many steps, so they count for less.
        caution = gait.sharpness**-0.5
        return Model(
            move=stretch.move,
            along_variance=stretch.along_variance * gait.along_factor**2,
            across_variance=stretch.across_variance * gait.across_factor**2,
            turn=stretch.turn,
            turn_variance=stretch.turn_variance,
            duration=stretch.duration,
            rest_bias=stretch.yaw_bias,
            rest_bias_variance=min(stretch.yaw_bias_variance, 1.0),
            decay=decay,
            gain=gain,
            lever=mount - gait.scale * stretch.move / 2,
            field_ut=stretch.field_ut,
            from_device=stretch.from_device,
            pass_variance=np.square(texture.pass_ut) * caution,
            noise_variance=np.array(texture.white_variance(swept, self._change(stretch)))
            * caution**2,
            fine_variance=np.square(texture.fine_ut),
            fresh=np.array(texture.fresh(swept)),
            tails=TAILS,
            temper=1 / caution,
            off_survey_odds=OFF_SURVEY_ODDS**steps,
            way_power=WAY_POWER * steps,
        )

    def _change(self, stretch: Stretch) -> float:
        """How fast the field has been changing along the walk, which sets its ripples' size."""
        last, now = self._last_ut, stretch.field_ut.tolist()
        turned = cmath.rect(1.0, stretch.yaw_bias * stretch.duration - stretch.turn)
        level = complex(*now[:2]) - complex(*last[:2]) * turned
        walked = max(stretch.swept_m, 0.06 if self._site.wheeled else 0.4)
        change, self._last_ut = math.hypot(abs(level), now[2] - last[2]) / walked, now
        if stretch.move and math.isfinite(change):
            self._change_ut_m += (change - self._change_ut_m) * (
                0.5 if change > self._change_ut_m else 0.25
            )
        # A few readings estimate it poorly, so it is drawn towards the survey's.
        return float(self._change_ut_m**0.7 * self._site.texture.usual_change_ut_m**0.3)
