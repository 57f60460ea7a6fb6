"""A trained network, live."""

import os
import shutil
import subprocess
from dataclasses import replace

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2 or the `ros` extra")
pytest.importorskip("torch", reason="needs the `train` extra")

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped
from ros_support import MAGLOC, assert_same_track, finish, listen

from magloc_ros.config import load_settings, save_settings
from magloc_ros.localizer import Localizer
from magloc_ros.nodes.messages import read_fix
from magloc_ros.samples import Start, State
from magloc_ros.site.store import load_site


def test_the_nodes_run_hlstm_without_torch(ros, start, walker, tmp_path):
    site, config = shutil.copytree(walker.site, tmp_path / "site"), tmp_path / "hlstm.yaml"
    settings = replace(load_settings(walker.config), method="hlstm", training_effort=0.03)
    save_settings(settings, config)
    subprocess.run([*MAGLOC, "map", "-o", site, "--config", config], check=True)
    offline = Localizer(load_site(site), settings).track(walker.recording, Start(*walker.start))
    track = np.array([pose[:3] for pose in offline if pose.state is State.TRACKING])

    poses = listen(ros, PoseWithCovarianceStamped, "magloc/pose")
    nodes = start(
        [*MAGLOC, "run", site, "--config", config],
        *("-p", "reliable_sensors:=true"),
        env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
    )
    finish(ros, start([*MAGLOC, "play", walker.bag, "--rate", "1000", "--nodes", "2"]))
    assert len(track) > 300
    assert_same_track([read_fix(pose) for pose in poses], track)
    imported = {line.rpartition("|")[2].strip() for line in nodes.log().splitlines()}
    assert {"onnxruntime", "PyEMD"} <= imported
    assert "torch" not in imported
