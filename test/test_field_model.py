from dataclasses import replace

import numpy as np
import pytest

from magloc_ros.simulation.scenario import survey
from magloc_ros.site.build import register
from magloc_ros.site.kernel import covariance_slopes, field_covariance, reading_covariance
from magloc_ros.site.likeness import fit_likeness, trails_of
from magloc_ros.site.trails import WALK, survey_pieces


@pytest.fixture(scope="module")
def fit():
    return register(survey()).fit


def test_the_kernel_has_no_curl(fit):
    h = 1e-4
    around = (1 + 2j) + h * np.array([1, -1, 1j, -1j])
    level, _ = field_covariance(around, np.array([0j]), fit.texture)
    bx, by = level[:4], level[4:]
    assert abs(by[0] - by[1]).max() > 1e-5
    np.testing.assert_allclose(by[0] - by[1], bx[2] - bx[3], atol=1e-9)


def test_the_slopes_agree_with_finite_differences(fit):
    readings, texture = fit.readings.take(slice(0, None, 9)), fit.texture
    rng, n = np.random.default_rng(0), len(readings.walk)
    weights = [(w := rng.normal(size=(size, size))) + w.T for size in (2 * n, n)]

    def total(**changes):
        parts = reading_covariance(readings, replace(texture, **changes))
        return sum((w * part).sum() for w, part in zip(weights, parts, strict=True))

    more, (level, up) = 1 + 1e-6, texture.ripple
    nudged = [
        total(fine_m=texture.fine_m * more),
        total(ripple=(level, up * more)),
        total(lever_m=texture.lever_m + 1e-6),
    ]
    slopes = covariance_slopes(readings, texture, *weights)
    assert slopes[[0, 11, 14]] == pytest.approx((np.array(nudged) - total()) / 1e-6, rel=0.01)


def test_a_piece_of_trail_is_most_like_its_own_place_however_it_is_turned(fit):
    trails = trails_of(fit.readings)
    likeness, (pieces, rows) = fit_likeness(trails), survey_pieces(trails)
    others, hits = pieces.take(rows[:, WALK] > 0), []
    for number in np.flatnonzero(rows[:, WALK] == 0)[::20]:
        one = pieces.take([number])
        turned = [part * np.complex64(1j) if np.iscomplexobj(part) else part for part in one.parts]
        index, turn, features = others.compare(one._replace(parts=turned))
        best = (features @ likeness).argmax()
        hits.append(
            abs(others.middle[index[best]] - one.middle[0]) < 1.5 and turn[best].imag < -0.9
        )
    assert np.mean(hits) > 0.8
