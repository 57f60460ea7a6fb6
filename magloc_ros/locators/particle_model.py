"""What the field filter assumes of a device, a walker and the map."""

from __future__ import annotations

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from magloc_ros.locators.particle_step import BIAS, ERROR, OFFSET, SCALE, SLIP, STATES, YAW, Model
from magloc_ros.motion.stretches import Stretch
from magloc_ros.samples import Array
from magloc_ros.site.character import BIAS_WALK, SCALE_WALK
from magloc_ros.site.site import Site

YAW_SIGMA = 0.3  # about each particle's own first guess
BIAS_SIGMA, DRIFTING_BIAS_SIGMA = 0.002, 0.03  # rad/s
FAR_OFFSET_UT = 15.0
OFFSET_WALK = 0.03**2  # µT²/s
SLIP_SIGMA, SLIP_M = 0.06, 15.0  # between where the device points and where it goes
TAILS = 5.0  # degrees of freedom of the Student-t likelihood
TEMPER = 0.7  # errors last longer than any short model of them admits
OFF_SURVEY_ODDS = 0.7  # a step, against one on surveyed ground


def first_sigmas(site: Site, far_off: NDArray[np.bool_], drifting: NDArray[np.bool_]) -> Array:
    sigmas = np.ones((len(far_off), STATES))
    sigmas[:, YAW] = YAW_SIGMA
    sigmas[:, BIAS] = np.where(drifting, DRIFTING_BIAS_SIGMA, BIAS_SIGMA)
    sigmas[:, SCALE] = site.gait.scale * site.gait.scale_prior
    sigmas[:, SLIP] = SLIP_SIGMA
    sigmas[:, OFFSET:ERROR] = np.where(far_off, FAR_OFFSET_UT, site.offset_sigma_ut)[:, None]
    return sigmas


def model_of(site: Site, stretch: Stretch) -> Model:
    gait, texture, swept = site.gait, site.texture, stretch.swept_m
    decay, gain = np.ones(STATES), np.zeros(STATES)
    decay[SLIP] = math.exp(-swept / SLIP_M)
    gain[YAW] = stretch.turn_variance
    gain[BIAS] = BIAS_WALK * stretch.duration
    gain[SCALE] = SCALE_WALK * abs(stretch.move)
    gain[SLIP] = SLIP_SIGMA**2 * (1 - decay[SLIP] ** 2)
    gain[OFFSET:ERROR] = OFFSET_WALK * stretch.duration
    return Model(
        move=stretch.move,
        along_variance=stretch.along_variance * gait.along_factor**2,
        across_variance=stretch.across_variance * gait.across_factor**2,
        turn=stretch.turn,
        duration=stretch.duration,
        rest_bias=stretch.yaw_bias,
        rest_bias_variance=min(stretch.yaw_bias_variance, 1.0),
        decay=decay,
        gain=gain,
        lever=cmath.rect(texture.lever_m, -stretch.turn / 2) - gait.scale * stretch.move / 2,
        field_ut=stretch.field_ut,
        from_device=stretch.from_device,
        pass_variance=np.square(texture.pass_ut),
        noise_variance=np.square(texture.noise_ut),
        fine_variance=np.square(texture.fine_ut),
        fresh=np.array(texture.fresh(swept)),
        tails=TAILS,
        temper=TEMPER,
        off_survey_odds=OFF_SURVEY_ODDS ** min(1.0, abs(stretch.move) / 0.7),
    )
