import re
import subprocess
import sys

import pytest
from ros_support import MAGLOC, needs_ros

WITHOUT_ROS = [
    sys.executable,
    "-c",
    "import sys; sys.modules['rclpy'] = None\nimport magloc_ros.__main__",
]


def magloc(command, folder, *arguments):
    return subprocess.run([*command, *arguments], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("command", "route"),
    [pytest.param(MAGLOC, "over DDS", marks=needs_ros), (WITHOUT_ROS, "without nodes")],
)
def test_the_demo_replaces_its_own_folder_and_reports(tmp_path, command, route):
    folder = tmp_path / "magloc-demo"
    folder.mkdir()
    (folder / ".magloc-demo").touch()
    (folder / "track.png").touch()
    result = magloc(command, tmp_path, "demo")
    assert result.returncode == 0, result.stderr
    assert "simulated" in result.stdout
    assert route in result.stdout
    assert float(re.search(r"mean ([\d.]+) m", result.stdout)[1]) < 0.5
    assert (folder / "track.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("names", [["track.png"], [".magloc-demo", "thesis.tex"]])
def test_the_demo_leaves_other_files_alone(tmp_path, names):
    folder = tmp_path / "magloc-demo"
    folder.mkdir()
    for name in names:
        (folder / name).write_text("mine")
    result = magloc(MAGLOC, tmp_path, "demo")
    assert (result.returncode, names[-1] in result.stderr) == (2, True)
    assert {file.name: file.read_text() for file in folder.iterdir()} == dict.fromkeys(
        names, "mine"
    )


@pytest.mark.parametrize("command", ["run", "play"])
def test_a_command_that_needs_ros_says_how_to_get_it(tmp_path, command):
    result = magloc(WITHOUT_ROS, tmp_path, command, "anything")
    assert (result.returncode, "`ros` extra" in result.stderr) == (2, True)
