"""`magloc map` with a method, and what a site keeps of it."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from magloc_ros.config import load_settings, save_settings
from magloc_ros.errors import MaglocError
from magloc_ros.locators.model import Model
from magloc_ros.recordings.plain import write_plain
from magloc_ros.settings import Settings
from magloc_ros.simulation.building import Building
from magloc_ros.simulation.walker import walk
from magloc_ros.site.build import build_site
from magloc_ros.site.store import load_site, save_site
from magloc_ros.training import search, swarm, workers

CONFIG = Path(__file__).parents[1] / "config"


@pytest.fixture(scope="module")
def corridor(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corridor")
    survey = [walk(Building(), [(2, 2), (20, 2)], seed)[0] for seed in range(3)]
    survey = [replace(each, name=f"walk{number}") for number, each in enumerate(survey)]
    save_site(build_site(survey), folder / "site")
    write_plain(survey[0], folder / "walk")
    save_settings(Settings(training_effort=0.01), folder / "brief.yaml")
    return folder


@pytest.fixture
def here(corridor, tmp_path, monkeypatch):
    shutil.copytree(corridor, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "site"


def add(site, **trained):
    save_site(replace(load_site(site), trained=trained), site)


def test_a_method_is_added_beside_the_others_and_follows_the_survey(magloc, here):
    add(here, lstm={"model.json": b"{}"})
    (here / "notes.txt").write_text("mine")
    assert magloc("map", "-o", here, "--method", "dtw")[0] == 0
    before = load_site(here)
    assert before.methods() == ["field", "lstm", "dtw", "maloc", "pdr"]
    passes = len(Model.read(before.trained["dtw"]).cells.floor)
    status, out, _ = magloc("map", "-o", here, "--remove", "walk2")
    assert (status, "dtw is made again" in out, "Dropping lstm" in out) == (0, True, True)
    assert len(Model.read(load_site(here).trained["dtw"]).cells.floor) < 0.8 * passes
    assert not (here / "lstm").exists()
    assert (here / "notes.txt").read_text() == "mine"


def test_a_method_that_the_site_lacks_says_how_to_add_it(magloc, here):
    status, _, message = magloc("track", here, "walk", "-o", "track.csv", "--method", "hlstm")
    assert (status, "`magloc map -o SITE --method hlstm`" in message) == (2, True)


def test_a_model_is_read_only_when_used_and_then_checked(here):
    add(here, dtw={"model.json": b"{}"})
    (here / "dtw" / "model.json").write_text("[]")
    site = load_site(here)
    assert "dtw" in site.methods()
    with pytest.raises(MaglocError, match=r"model\.json: is not the file that the manifest lists"):
        site.trained["dtw"]


def test_a_manifest_names_no_file_outside_the_site(here):
    manifest = json.loads((here / "manifest.json").read_text())
    (here / "manifest.json").write_text(json.dumps(manifest | {"trained": {"..": {"x": ""}}}))
    with pytest.raises(MaglocError, match="damaged"):
        load_site(here)


@pytest.mark.parametrize("words", [["--method", "hlstm"], ["--adapt-heading"]])
def test_without_torch_training_says_what_to_install(magloc, here, monkeypatch, words):
    monkeypatch.setitem(sys.modules, "torch", None)
    status, out, message = magloc("map", "-o", here, *words)
    assert (status, out, "pip install 'magloc_ros[train]'" in message) == (2, "", True)


@pytest.mark.parametrize("words", [["--search"], ["--method", "dtw", "--cluster", "x"]])
def test_options_that_would_do_nothing_are_refused(magloc, here, words):
    status, _, message = magloc("map", "-o", here, *words)
    assert (status, "--search" in message) == (2, True)


def test_a_search_resumes_and_its_result_outlasts_a_retraining(magloc, here, monkeypatch):
    pytest.importorskip("torch", reason="needs the `train` extra")
    monkeypatch.setattr(swarm, "ITERATIONS", 2)
    monkeypatch.setattr(workers, "cpu_count", lambda: 1)
    tried = []

    def fitness(_, position):
        tried.append(position)
        if len(tried) == 8:
            raise KeyboardInterrupt
        return 1 + position[0]

    monkeypatch.setattr(search.Fitness, "__call__", fitness)
    words = ["map", "-o", here, "--method", "lstm", "--config", "brief.yaml"]
    checkpoint = here.with_name("site.search.json")
    assert magloc(*words, "--search")[0] == 130
    assert (checkpoint.exists(), "lstm" in load_site(here).trained) == (True, False)
    assert magloc(*words, "--search")[0] == 0
    assert len(tried) <= 2 * swarm.PARTICLES + 1
    assert not checkpoint.exists()
    assert magloc(*words)[0] == 0
    files = load_site(here).trained["lstm"]
    trials = json.loads(files["search.json"])
    assert len(trials) == 2 * swarm.PARTICLES
    assert Model.read(files).recipe.hidden == min(trial["hidden"] for trial in trials) < 100


@pytest.mark.parametrize(
    ("preset", "method"),
    [("paper", "hlstm"), ("paper-multiscale", "multiscale"), ("paper-ensemble", "ensemble")],
)
def test_a_preset_selects_the_published_form(preset, method):
    settings = load_settings(CONFIG / f"{preset}.yaml")
    assert (settings.method, settings.published) == (method, True)
