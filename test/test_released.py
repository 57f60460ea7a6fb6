"""What a release stored opens, whole, in every later one.

Each archive in released/ is a bridge's folder, as that release left it after three simulated walks
on two floors. Its site has `dtw` and a tiny `hlstm`, and no pictures. Never make one again.
"""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import errors, tracked

from magloc_ros.bridge import views
from magloc_ros.bridge.bridge import Bridge
from magloc_ros.recordings.reader import read_recording
from magloc_ros.settings import Settings
from magloc_ros.simulation.building import Building
from magloc_ros.simulation.walker import walk
from magloc_ros.site.store import load_site, load_survey

MOST_ERROR_M = {"field": 0.85, "dtw": 1.1, "hlstm": 1.25}  # dead reckoning is off by 1.7 m


@pytest.fixture(params=["0.1.0"])
def folder(request, tmp_path):
    archive = Path(__file__).with_name("released") / f"{request.param}.tar.xz"
    subprocess.run(["tar", "-xf", archive, "-C", tmp_path], check=True)
    return tmp_path


def assert_tracks(site):
    recording, truth = walk(Building(), [(3, 2), (15, 2), (15, 7)], 9, imu_hz=50, step_m=0.8)
    for method, most_m in MOST_ERROR_M.items():
        poses = tracked(site, recording, truth, Settings(method=method, floor="G"))
        assert errors(poses, truth).mean() < most_m, method


def assert_survey_is_whole(folder):
    walks = sorted((folder / "walks").iterdir())
    assert len(walks) == 3
    for stored, path in zip(load_survey(folder / "site"), walks, strict=True):
        walked = read_recording(path)
        assert (stored.name, stored.waypoints.floors) == (path.name, walked.waypoints.floors)
        np.testing.assert_array_equal(stored.imu, walked.imu)
        np.testing.assert_array_equal(stored.mag, walked.mag)
        np.testing.assert_array_equal(stored.waypoints.rows, walked.waypoints.rows)


def test_the_site_opens_as_it_is_and_tracks(folder, caplog):
    site = load_site(folder / "site")
    assert not caplog.text
    assert site.floors == ("1", "G")
    assert_survey_is_whole(folder)
    assert_tracks(site)


def test_the_site_is_rebuilt_from_its_survey(folder, magloc):
    shutil.rmtree(folder / "site" / "field")
    status, output, _ = magloc("map", "-o", folder / "site")
    assert (status, "made again" in output) == (0, False)
    assert_survey_is_whole(folder)
    assert_tracks(load_site(folder / "site"))


def test_the_bridge_resumes_with_its_plan_and_walks(folder):
    layout = views.layout(Bridge(folder, Settings()))
    (plan,) = layout["plans"]
    assert (plan["floor"], plan["width_m"], layout["hasSite"]) == ("G", 30, True)
    assert (folder / "plans" / plan["picture"]).is_file()
    walks = [(each["floor"], len(each["marks"])) for each in layout["walks"]]
    assert walks == [("G", 5), ("G", 5), ("1", 3)]
