"""The networks and the baselines, trained briefly on the simulated building."""

import json
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from support import errors, tracked

from magloc_ros.ekf import Ekf
from magloc_ros.errors import MaglocError
from magloc_ros.localizer import Localizer
from magloc_ros.locators.features import features
from magloc_ros.locators.model import Model
from magloc_ros.locators.places import Places
from magloc_ros.locators.recipe import recipe_of
from magloc_ros.network import Network
from magloc_ros.samples import Fix, Start, State
from magloc_ros.settings import Settings
from magloc_ros.settings.methods import NETWORKS
from magloc_ros.simulation import scenario, walker
from magloc_ros.simulation.building import Building
from magloc_ros.site.build import register
from magloc_ros.training import routes, search, swarm
from magloc_ros.training.course import Course, Teacher
from magloc_ros.training.matchers import train
from magloc_ros.training.workers import workers_at


@pytest.fixture(scope="module")
def course(site):
    """`course(recipe)`. Only `dtw` pays for denoising here."""
    registration = register(site.read_survey())
    made = {}
    patch = pytest.MonkeyPatch()
    patch.setattr(routes, "WALKERS", 50)  # enough for so small a building

    def course(recipe):
        shape = recipe.rows, recipe.timed, recipe.denoiser
        if shape not in made:
            made[shape] = Course.of(site, registration, recipe)
        return made[shape]

    yield course
    patch.undo()


def brief(method, published=False, **changes):
    if method in NETWORKS:
        pytest.importorskip("torch", reason="needs the `train` extra")
    recipe = recipe_of(Settings(method=method, published=published))
    plain = "" if recipe.denoiser == "emd" and method != "dtw" else recipe.denoiser
    return replace(
        recipe, **{"rows": 20, "hidden": 32, "updates": 250, "denoiser": plain} | changes
    )


@pytest.fixture(scope="module")
def taught(site, course):
    @cache
    def taught(method):
        if method == "maloc":
            return site
        recipe = brief(method)
        return replace(site, trained={method: train(course(recipe), recipe).files()})

    return taught


@pytest.fixture(scope="module")
def walk():
    return scenario.visit()


@pytest.mark.parametrize("method", ["hlstm", "multiscale", "ensemble", "dtw", "maloc"])
def test_a_method_tracks_with_an_honest_covariance(taught, walk, method):
    poses = tracked(taught(method), *walk, Settings(method=method))
    missed = errors(poses, walk[1])
    sigmas = np.sqrt([np.trace(pose.covariance[:2, :2]) for pose in poses])
    assert missed.mean() < 0.9
    assert np.mean([pose.state is State.TRACKING for pose in poses]) > 0.9
    assert np.mean(missed < 2 * sigmas) > 0.85
    assert np.median(sigmas) < 1.5


@pytest.mark.parametrize("start", [None, Start(28.0, 2.0)], ids=["no start", "wrong start"])
def test_a_matcher_finds_itself(taught, start):
    walk = walker.walk(Building(), [*scenario.VISIT_ROUTE, (2, 18)], seed=1)
    poses = list(Localizer(taught("dtw"), Settings(method="dtw")).track(walk[0], start))
    claimed = np.array([pose.state is State.TRACKING for pose in poses])
    missed = errors(poses, walk[1])
    assert not claimed.all()
    assert claimed[-50:].all()
    assert missed[-50:].max() < 1.5
    assert start or missed[claimed].max() < 2


def test_a_model_of_steps_is_not_used_on_wheels(taught):
    with pytest.raises(MaglocError, match="knows only the motion that the site was surveyed with"):
        Localizer(taught("dtw"), Settings(method="dtw", motion="odometry"))


@pytest.mark.parametrize("method", NETWORKS)
@pytest.mark.parametrize("published", [False, True])
def test_onnx_agrees_with_torch(course, method, published):
    recipe = brief(method, published, updates=3)
    import torch

    from magloc_ros.training.loop import Trainer

    lessons = course(recipe)
    cells = lessons.cells(recipe)
    trainer = Trainer(recipe, cells, lessons.survey)
    trainer.train(Teacher(lessons, recipe), 1.0)
    seen = features(lessons.survey.windows[::90], recipe)
    exported = trainer.export()
    with torch.no_grad():
        expected = trainer.network.eval()(torch.from_numpy(seen)).numpy()
    np.testing.assert_allclose(Network(exported)(seen), expected, atol=1e-4)
    model = Model.read(Model(recipe, cells, exported).files())
    assert model.recipe == recipe
    places = model.places(model.scores(lessons.survey.windows[0]))
    np.testing.assert_allclose(places.weight.sum(axis=1), 1)


def test_scale_splitting_gives_the_papers_example():
    torch = pytest.importorskip("torch", reason="needs the `train` extra")
    from magloc_ros.training.networks import split_scale

    parts = split_scale(torch.arange(200)[None, :, None], base=50, multiple=2)[0, :, :, 0]
    assert parts.tolist() == [list(range(start, start + 100)) for start in (0, 50, 100)]


def test_held_out_walks_are_whole_and_in_neither_the_windows_nor_the_map(course):
    kept, held = course(brief("dtw")).split()
    assert len(held.walk) > 50
    assert not set(held.walk) & {*kept.survey.walk, *kept.registration.fit.readings.walk}


def test_the_motion_picks_between_places_that_look_alike():
    cells = np.arange(40) + 0j
    weight = np.exp(-(abs(cells - 8) ** 2)) + 3 * np.exp(-(abs(cells - 30) ** 2))
    places = Places(cells, np.zeros(40, int), weight[None] / weight.sum(), 0.1, 40.0)
    for believed, expected in (9.5, 8), (28, 30):
        at, covariance = places.near(Fix(0.0, believed, 0.0, 0.0, np.eye(3)), 0, 1.0)
        assert at == pytest.approx(expected, abs=0.02)
        assert covariance[0, 0] == pytest.approx(0.5 + 0.1, abs=0.02)
    assert places.odds(19 + 0j, np.eye(2), 1) < 0.1 < 1 < places.odds(8 + 0j, np.eye(2), 1)


def test_a_matchers_fix_counts_by_the_way_made_since_the_last(site):
    def variance_after(fixes):
        ekf = Ekf.starting(Start(0.0, 0.0, 0.0, position_sigma=3.0), site.gait)
        for _ in range(fixes):
            ekf = ekf.moved(0.5 / fixes + 0j, 0.0, 0.0)
            ekf = ekf.matched(Fix(0.0, ekf.state[0], 0.0, 0.0, np.eye(3)), site.texture)
        standing = ekf.matched(Fix(0.0, ekf.state[0], 0.0, 0.0, np.eye(3)), site.texture)
        np.testing.assert_array_equal(standing.covariance, ekf.covariance)
        return ekf.covariance[0, 0]

    assert variance_after(50) == pytest.approx(variance_after(2), rel=0.1)
    assert variance_after(2) < 4.5


def test_a_search_runs_on_a_dask_cluster(course, monkeypatch):
    distributed = pytest.importorskip("distributed", reason="needs the `cluster` extra")
    monkeypatch.setattr(swarm, "ITERATIONS", 1)
    recipe = brief("lstm", updates=60)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 2}
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        with workers_at(cluster.scheduler_address) as workers:
            found, history = search.search(course(recipe), recipe, workers=workers)
            with pytest.raises(MaglocError, match=r"the cluster ran no trial.*ZeroDivisionError"):
                list(workers(lambda _: 1 / 0, [np.zeros(3)]))
        with distributed.Client(cluster) as client:
            assert all(client.run(lambda: "torch" in sys.modules).values())
    trials = json.loads(history)
    assert (len(trials), trials[0]["hidden"]) == (swarm.PARTICLES, recipe.hidden)
    best = min(trials, key=lambda trial: trial["mean_error_m"])
    assert (found.learning_rate, found.updates) == (best["learning_rate"], recipe.updates)
