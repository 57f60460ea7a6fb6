import numpy as np
import pytest

from magloc_ros.clocks import ClockOffset

T = np.arange(0, 120, 0.02)


def offsets(lags):
    clock, found = ClockOffset(), []
    for motion, lag in zip(T, lags, strict=True):
        clock.update(motion - lag, motion)
        found.append(clock.offset_s)
    return np.array(found)


@pytest.mark.parametrize(
    "lags",
    [0.3 + 0 * T, T % 1.0, np.maximum(4 - T, 0)],
    ids=["a short delay", "batches", "a queue that is worked off"],
)
def test_late_delivery_is_not_another_clock(lags):
    assert not offsets(lags).any()


def test_another_clock_is_followed_as_it_drifts_and_when_it_is_set_right():
    lags = np.where(T < 100, -1.7e9 + 0.01 * T, 0) + np.random.default_rng(0).uniform(
        0, 0.05, len(T)
    )
    found = offsets(lags)
    assert abs(found - lags)[(T > 3) & (T < 100)].max() < 0.25
    assert found[-1] == 0
