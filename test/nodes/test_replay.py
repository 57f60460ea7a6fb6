"""Four processes and a player over DDS give what `magloc track` gives."""

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2 or the `ros` extra")

from ros_support import assert_same_track, offline_track, write_start

from magloc_ros.errors import MaglocError
from magloc_ros.nodes.replay import replay
from magloc_ros.recordings.bag_writer import write_bag
from magloc_ros.recordings.geographic import in_metres
from magloc_ros.recordings.reader import read_recording
from magloc_ros.site.build import build_site
from magloc_ros.site.store import save_site

FLAT_OUT = 1000.0


def test_a_simulated_walk(walker):
    assert_same_track(replay(walker.site, walker.bag, walker.config, FLAT_OUT), walker.track)


def test_a_real_walk_in_the_museum(data, tmp_path):
    *survey, walk = map(read_recording, sorted(data("museum").glob("*Trial21_*")))
    site = build_site(survey)
    folder, bag = tmp_path / "site", tmp_path / "bag"
    save_site(site, folder)
    write_bag(walk, bag)
    start = in_metres(walk.waypoints, site.origin).rows[0, 1:3]
    poses = replay(folder, bag, write_start(tmp_path / "start.yaml", *start), FLAT_OUT)
    assert_same_track(poses, offline_track(folder, bag, start, tmp_path))


def test_a_process_that_fails_ends_the_replay(walker, tmp_path):
    with pytest.raises(MaglocError, match="ended with status 2"):
        replay(tmp_path / "absent", walker.bag, walker.config, FLAT_OUT)
