"""Processes, files and comparisons that the tests of nodes share."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from magloc_ros.config import save_settings
from magloc_ros.nodes.children import isolate
from magloc_ros.nodes.process import has_ros
from magloc_ros.recordings.bag_writer import write_bag
from magloc_ros.settings import Settings
from magloc_ros.simulation import scenario
from magloc_ros.site.build import build_site
from magloc_ros.site.store import save_site

ROOT = Path(__file__).parents[2]
PATIENCE_S = 60  # only a failing test waits this long
MAGLOC = [sys.executable, "-m", "magloc_ros"]
NODE = [sys.executable, "-m", "magloc_ros.nodes"]

needs_ros = pytest.mark.skipif(not has_ros(), reason="needs ROS 2 or the `ros` extra")


def install(folder):
    """Install a copy of the package as pip does for users, and return the prefix."""
    source, prefix = folder / "source", folder / "prefix"
    for name in ("magloc_ros", "config", "launch", "libexec", "resource"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.py", "pyproject.toml", "package.xml"):
        shutil.copy(ROOT / name, source)
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed", "--quiet"]
    pip = [sys.executable, "-m", "pip", "install", "--no-warn-script-location", *options]
    subprocess.run([*pip, "--prefix", prefix, source], check=True)
    return prefix


def simulate(folder, robot):
    recording, truth = scenario.visit(robot=robot)
    site, bag, start = folder / "site", folder / "bag", truth[0, 1:]
    save_site(build_site(scenario.survey(robot=robot)), site)
    write_bag(recording, bag)
    return SimpleNamespace(
        site=site,
        bag=bag,
        recording=recording,
        start=start,
        config=write_start(folder / "start.yaml", *start),
        track=offline_track(site, bag, start, folder),
    )


def write_start(path, x, y, yaw=None):
    settings = Settings(
        set_initial_pose=True,
        initial_x=float(x),
        initial_y=float(y),
        initial_yaw=float(yaw or 0),
        initial_yaw_known=yaw is not None,
    )
    save_settings(settings, path)
    return path


def offline_track(site, recording, start, folder):
    """The t, x and y of the rows that `magloc track` calls tracking."""
    path = folder / "track.csv"
    where = f"--start={','.join(repr(float(value)) for value in start)}"
    subprocess.run([*MAGLOC, "track", site, recording, "-o", path, where], check=True)
    rows = np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf-8")
    rows = rows[rows["status"] == "tracking"]
    return np.column_stack([rows["t"], rows["x"], rows["y"]])


def distances(poses, track):
    t, x, y = np.array([pose[:3] for pose in poses]).T
    track_x, track_y = (np.interp(t, track[:, 0], track[:, axis]) for axis in (1, 2))
    return np.hypot(x - track_x, y - track_y)


def assert_same_track(poses, track):
    apart = distances(poses, track)
    print(f"{len(poses)} of {len(track)} poses; {apart.mean():.4f} m apart on average")
    assert len(poses) >= 0.95 * len(track)
    assert apart.mean() <= 0.1


def keep_ros_private(log_folder):
    isolate()
    os.environ["ROS_LOG_DIR"] = str(log_folder)


def listen(ros, message_type, topic, qos=400, raw=False):
    """A list that fills with the topic's messages while `ros` spins."""
    heard = []
    ros.node.create_subscription(message_type, topic, heard.append, qos, raw=raw)
    return heard


def wait(ros, until):
    assert ros.spin(until, PATIENCE_S), "gave up waiting"


def finish(ros, process):
    wait(ros, lambda: process.poll() is not None)
    assert process.returncode == 0, process.log()
