import json
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from support import errors, tracked

from magloc_ros.errors import MaglocError
from magloc_ros.geometry import wrap
from magloc_ros.recordings.recording import Waypoints
from magloc_ros.simulation.building import Building
from magloc_ros.simulation.robot import drive
from magloc_ros.simulation.scenario import SURVEY_ROUTES, survey, visit
from magloc_ros.site.build import build_site
from magloc_ros.site.field_map import LEVEL_VARIANCE
from magloc_ros.site.placement import place
from magloc_ros.site.store import load_site, load_survey, save_site
from magloc_ros.site.survey import follow


def with_marks(recording, place=lambda xy: xy, floor=""):
    rows = recording.waypoints.rows.copy()
    moved = place(rows[:, 1] + 1j * rows[:, 2])
    rows[:, 1], rows[:, 2] = moved.real, moved.imag
    return replace(recording, waypoints=Waypoints(rows, (floor,) * len(rows)))


@pytest.fixture
def folder(site_folder, tmp_path):
    return shutil.copytree(site_folder, tmp_path / "site")


def edit_manifest(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_the_map_matches_the_building_and_knows_where_it_does_not(site):
    nodes, floors = site.field.surveyed(0.8)
    mapped = site.field.at(nodes, floors)
    true = Building().field_ut(np.c_[nodes.real, nodes.imag])
    miss = mapped[:, :3] - true
    assert miss.std(axis=0).max() < 0.3 * true.std(axis=0).min()
    assert abs(wrap(site.north - Building().north_yaw)) < 0.15
    far = site.field.at(np.array([1e3 + 0j]), 0)[0, LEVEL_VARIANCE]
    assert far > 10 * np.median(mapped[:, LEVEL_VARIANCE])


def test_a_walks_offset_does_not_reach_the_map(site):
    recordings = survey()
    recordings[0] = replace(recordings[0], mag=recordings[0].mag + np.array([0, 9, -7, 0]))
    nodes, floors = site.field.surveyed(0.8)
    change = (build_site(recordings).field.at(nodes, floors) - site.field.at(nodes, floors))[:, :3]
    assert change.std(axis=0).max() < 0.6


def test_the_axes_and_origin_are_the_users():
    def place(xy):
        return xy * np.exp(2j) + (512_000 + 5_480_000j)

    site = build_site([with_marks(each, place) for each in survey()])
    recording, truth = visit()
    moved = place(truth[:, 1] + 1j * truth[:, 2])
    truth = np.c_[truth[:, 0], moved.real, moved.imag, truth[:, 3]]
    assert errors(tracked(site, recording, truth), truth).mean() < 0.5


def test_a_saved_site_is_the_same_site(site, site_folder):
    loaded = load_site(site_folder)
    assert (loaded.gait, loaded.texture, loaded.north) == (site.gait, site.texture, site.north)
    np.testing.assert_array_equal(loaded.field.tiles, site.field.tiles)
    for kept, original in zip(load_survey(site_folder), survey(), strict=True):
        np.testing.assert_array_equal(kept.imu, original.imu)
        np.testing.assert_array_equal(kept.mag, original.mag)
        np.testing.assert_array_equal(kept.waypoints.rows, original.waypoints.rows)


def test_a_site_from_other_models_is_rebuilt_from_its_survey(site, folder):
    edit_manifest(folder, models={"steps": "older"}, field=None)
    np.testing.assert_allclose(load_site(folder).field.tiles, site.field.tiles, atol=1e-3)


def test_an_unknown_format_is_named(folder):
    edit_manifest(folder, format=99)
    with pytest.raises(MaglocError, match="format version 99"):
        load_site(folder)


@pytest.mark.parametrize("name", ["manifest.json", "field/map.npz"])
@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:-900] + b"\0" * 500 + b[-400:]],
)
def test_a_damaged_site_is_refused(folder, name, damage):
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(MaglocError, match="site is damaged"):
        load_site(folder)


def test_a_kill_while_saving_leaves_the_old_site(site, folder):
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    killed_at_the_last_file = (
        "import os, sys; from magloc_ros.cli.main import main; "
        "sys.addaudithook(lambda event, args: event == 'open' and str(args[0]).endswith('map.png') "
        "and os.kill(os.getpid(), 9)); main()"
    )
    done = subprocess.run([sys.executable, "-c", killed_at_the_last_file, "map", "-o", folder])
    assert done.returncode == -signal.SIGKILL
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before


def test_saving_spares_the_users_files(site, folder, tmp_path):
    (folder / "notes.txt").write_text("mine")
    save_site(site, folder)
    assert (folder / "notes.txt").read_text() == "mine"
    with pytest.raises(MaglocError, match="is not a site"):
        save_site(site, tmp_path)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda r: replace(r, waypoints=Waypoints()), "has no waypoints"),
        (lambda r: with_marks(r, lambda xy: xy * 100), "must be in metres"),
        (lambda r: with_marks(r, lambda xy: xy * 1e-5), "must be in metres"),
        (lambda r: replace(r, imu=r.imu[:100]), "holds no steps"),
    ],
)
def test_a_survey_that_cannot_be_used_is_named(spoil, cause):
    with pytest.raises(MaglocError, match=cause):
        build_site([spoil(survey()[0])])


def test_a_false_start_among_good_walks_is_left_out(caplog):
    good, other = survey()[:2]
    still = replace(other, name="still", imu=other.imu[:100])
    unfinished = replace(other, name="unfinished", waypoints=other.waypoints.take([0]))
    site = build_site([still, good, unfinished])
    assert [recording.name for recording in site.read_survey()] == [good.name]
    assert "still: holds no steps" in caplog.text
    assert "unfinished: has one waypoint" in caplog.text


@pytest.mark.parametrize("turn", [0.0, 2.0, 4.0])
def test_dense_waypoints_that_jitter_through_a_stop(turn):
    recording, _ = drive(Building(), SURVEY_ROUTES[1], 1, shunting=True)
    rng, rows = np.random.default_rng(0), recording.waypoints.rows
    jitter = rng.normal(0, 0.005, (len(rows), 2)) @ [1, 1j]
    noisy = with_marks(recording, lambda xy: xy * np.exp(1j * turn) + jitter)
    noisy.waypoints.rows[:, 3] = np.nan
    (walk,) = follow([noisy]).walks
    yaw = np.interp(walk.stretches.stamp, rows[:, 0], np.unwrap(rows[:, 3])) + turn
    assert np.median(abs(wrap(place([walk]).yaw[0] - yaw))) < 0.05
