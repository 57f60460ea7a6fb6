"""Denoising, windows and features."""

from dataclasses import replace

import numpy as np
import pytest

from magloc_ros.locators.denoise import EmdDenoiser, wavelet_denoised
from magloc_ros.locators.features import features
from magloc_ros.locators.recipe import recipe_of
from magloc_ros.locators.windows import ALONG, FIELD, STAMP, Windows
from magloc_ros.motion.levelling import LevelField, Levelling
from magloc_ros.motion.stretches import Stretch
from magloc_ros.settings import Settings
from magloc_ros.simulation.scenario import visit
from magloc_ros.site.survey import stretches_of


def recipe(method, **settings):
    return recipe_of(Settings(method=method, **settings))


@pytest.fixture(scope="module")
def walk():
    recording, _ = visit()
    levelling = Levelling(wheeled=False)
    levelled = [each for sample in recording.samples() for each in levelling.update(sample)]
    fields = [each for each in levelled if isinstance(each, LevelField)]
    return fields, stretches_of(recording, wheeled=False)[:45]


def cut(recipe, fields, stretches, ahead_s=0.0):
    windows = Windows(recipe)
    order = sorted([*fields, *stretches], key=lambda e: e.stamp + ahead_s * isinstance(e, Stretch))
    found = [windows.update(e) if isinstance(e, Stretch) else windows.listen(e) for e in order]
    return np.array([window for window in found if window is not None])


@pytest.mark.parametrize("denoise", [EmdDenoiser(), wavelet_denoised], ids=["emd", "wavelet"])
def test_a_denoiser_removes_noise_and_keeps_the_signal(denoise):
    signal = 40 + 5 * np.sin(np.linspace(0, 3, 64))[:, None] * np.linspace(-1, 1, 9)
    noise = np.random.default_rng(0).normal(0, 0.5, signal.shape)
    assert np.sqrt(np.mean((denoise(signal + noise) - signal) ** 2)) < 0.8 * noise.std()
    np.testing.assert_allclose(denoise(np.full((64, 3), 7.0)), 7.0)


@pytest.mark.parametrize("method", ["hlstm", "ensemble"])
def test_a_window_holds_no_sample_that_ran_ahead(walk, method):
    prompt = cut(recipe(method), *walk)
    assert len(prompt) > 30
    np.testing.assert_array_equal(prompt, cut(recipe(method), *walk, ahead_s=2.0))


def test_denoised_rows_stay_near_the_steps_own_field(walk):
    denoised, plain = (cut(replace(recipe("hlstm"), denoiser=d), *walk) for d in ("emd", ""))
    assert 0 < np.mean(abs(denoised - plain)[:, -1, FIELD]) < 0.2


@pytest.mark.parametrize("seconds", [2, 3, 4])
def test_the_ensemble_reads_its_seconds_at_10_hz(walk, seconds):
    window = cut(recipe("ensemble", ensemble_seconds=seconds), *walk)[-1]
    np.testing.assert_allclose(np.diff(window[:, STAMP]), [0.1] * (10 * seconds - 1), atol=1e-5)
    recent = walk[1][-4:]
    speed = sum(s.move.real for s in recent) / sum(s.duration for s in recent)
    assert window[-15:, ALONG].sum() / 1.5 == pytest.approx(speed, rel=0.15)


def test_a_gap_in_the_field_begins_a_new_window(walk):
    fields, stretches = walk
    gap = stretches[-3]._replace(field_ut=np.full(3, np.nan))
    window = cut(recipe("multiscale"), fields, [*stretches[:-3], gap, *stretches[-2:]])[-1]
    assert np.isfinite(window).all()
    assert np.count_nonzero(window[:, ALONG]) == 2


def test_the_six_features():
    window = np.zeros((1, 2, 7))
    window[0, :, FIELD] = [[0, 6, 8], [3, 4, 12]]
    found = features(window, recipe("hlstm", published=True))
    np.testing.assert_allclose(found[0], [[0, 6, 8, 10, 0, 6], [3, 4, 12, 13, 3, 5]])


def test_min_max_scaling_is_within_the_window_and_blind_to_gain(walk):
    published = recipe("ensemble", published=True)
    windows = cut(published, *walk)[-5:]
    found = features(windows, published)
    np.testing.assert_allclose(found.min(axis=1), 0, atol=1e-6)
    np.testing.assert_allclose(found.max(axis=1), 1, atol=0.01)
    windows[..., FIELD] *= 1.3
    np.testing.assert_allclose(features(windows, published), found, atol=0.01)
