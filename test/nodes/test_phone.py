"""`magloc bridge` as a process on the topics."""

import json
import re
import signal
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2 or the `ros` extra")

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PointStamped, PoseWithCovarianceStamped
from phone_support import SensorServer, call, events, in_thread, pushes, shuffled_runs
from ros_support import MAGLOC, NODE, ROOT, finish, listen, offline_track, wait, write_start
from sensor_msgs.msg import Imu, MagneticField

from magloc_ros.localizer import STAGES
from magloc_ros.nodes.messages import read_fix, read_start
from magloc_ros.nodes.pacing import Pacer
from magloc_ros.nodes.wire import read_imu, read_mag
from magloc_ros.recordings.geographic import in_metres
from magloc_ros.recordings.plain import write_plain
from magloc_ros.recordings.reader import read_recording
from magloc_ros.recordings.recording import Recording
from magloc_ros.settings import Settings
from magloc_ros.simulation.building import Building
from magloc_ros.simulation.walker import walk
from magloc_ros.site.build import build_site
from magloc_ros.site.store import save_site


@pytest.fixture(scope="module")
def museum(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("museum")
    survey = [read_recording(path) for path in sorted(data("museum").glob("*Trial21_*"))]
    whole, walked = survey.pop(2), folder / "walk"
    save_site(site := build_site(survey), folder / "site")
    marks = in_metres(whole.waypoints, site.origin).rows[:, :3]
    # A log opens with a minute of waving the phone and standing.
    imu, mag = (table[table[:, 0] > marks[0, 0] - 5] for table in (whole.imu, whole.mag))
    write_plain(recording := Recording(whole.name, mag, imu), walked)
    return SimpleNamespace(
        site=folder / "site",
        recording=recording,
        marks=marks[1:],
        config=write_start(folder / "start.yaml", *marks[0, 1:]),
        track=offline_track(folder / "site", walked, marks[0, 1:], folder),
    )


@pytest.fixture
def phone():
    with in_thread(SensorServer()) as (server, _):
        yield server


def start_bridge(ros, start, folder, *options):
    process = start([*MAGLOC, "bridge", folder, "--port", "0", *options])
    wait(ros, lambda: "Ctrl-C" in process.log() or process.poll() is not None)
    process.url = re.search(r"http://\S+", process.log())[0]
    return process


def mean_error(track, marks):
    """Each mark against the last pose before it."""
    before = np.searchsorted(track[:, 0], marks[:, 0], "right") - 1
    return np.hypot(*(track[before, 1:3] - marks[:, 1:]).T).mean()


@pytest.mark.parametrize("form", ["android", "ios", "sensorserver"])
def test_a_real_walk_in_the_museum(museum, ros, start, phone, tmp_path, form):
    recording, heard = museum.recording, listen(ros, MagneticField, "imu/mag", raw=True)
    poses, pacer = listen(ros, PoseWithCovarianceStamped, "magloc/pose"), Pacer(ros)
    options = ["--params-file", museum.config, "-p", "reliable_sensors:=true"]
    # Four processes for one form; the others share one, which is quicker.
    nodes = [[*NODE, s] for s in STAGES] if form == "android" else [[*MAGLOC, "run", museum.site]]
    for command in nodes:
        start(command, *options, "-p", f"site:={museum.site}")
    source = ["--sensorserver", phone.address] if form == "sensorserver" else []
    bridge = start_bridge(ros, start, tmp_path / "bridge", *source)
    wait(ros, lambda: pacer.nodes() > len(nodes) and ros.node.count_publishers("imu/mag"))
    wait(ros, lambda: phone.sockets or not source)
    pacer.wait_for_nodes(acquainted=True)
    ros.spin(timeout_s=1)  # for the bridge to find the nodes in turn

    stream, sent = events(recording), 0
    for run in shuffled_runs(pushes(recording, form)):
        end = max(body["end"] for body in run)
        if source:
            due = np.searchsorted([t for t, _ in stream[sent : sent + 1000]], end)
            phone.send(stream[sent : (sent := sent + due)])
        else:
            assert [call(f"{bridge.url}push", body)[0] for body in run] == [200] * len(run)
        # At first the bridge waits to see which sensors there are.
        held_s = 3 if end < recording.mag[0, 0] + 3 else 0.2
        expected = np.searchsorted(recording.mag[:, 0], end - held_s)
        wait(ros, lambda expected=expected: len(heard) >= expected)
    wait(ros, lambda: len(heard) >= len(recording.mag) - 10)
    ros.spin(timeout_s=0.2)

    # Stamps are now ROS's, and the field's samples say which moment each was.
    fields = [read_mag(message) for message in heard]
    original = recording.mag[: len(fields)]
    np.testing.assert_allclose([each.field_ut for each in fields], original[:, 1:], atol=1e-6)
    track = np.array([read_fix(pose)[:3] for pose in poses])
    track[:, 0] = np.interp(track[:, 0], [each.stamp for each in fields], original[:, 0])
    live, offline = (mean_error(each, museum.marks) for each in (track, museum.track))
    print(f"{form}: mean error {live:.3f} m; magloc track {offline:.3f} m")
    assert len(track) > 0.9 * len(museum.track)
    assert abs(live - offline) <= 0.15


def test_the_launch_files_command_line_starts_the_bridge(ros, start, tmp_path):
    launch = ElementTree.parse(ROOT / "launch" / "phone.launch.xml").getroot()
    values = {arg.get("name"): arg.get("default") for arg in launch.findall("arg")}
    values |= {"folder": tmp_path / "a b", "port": 0, "config": ROOT / "config" / "magloc.yaml"}

    def expand(text):
        return re.sub(r"\$\(var (\w+)\)", lambda match: expand(str(values[match[1]])), text)

    (node,) = launch.findall("node")
    assert '/magloc" bridge "$@"' in (ROOT / "libexec" / node.get("exec")).read_text()
    # Launch splits the line before it substitutes.
    words = map(expand, re.findall(r"(?:\$\(.*?\)|\S)+", node.get("args")))
    process = start([*MAGLOC, "bridge", *words], "-r", "__node:=bridge")
    wait(ros, lambda: ros.node.count_publishers("imu/mag") or process.poll() is not None)
    assert process.poll() is None, process.log()
    assert (tmp_path / "a b" / ".token").is_file()


def test_topics_clicks_and_diagnostics(ros, start, tmp_path):
    first, second = (
        listen(ros, Imu, topic, raw=True) for topic in ("imu/data", "phone_2/imu/data")
    )
    reports = listen(ros, DiagnosticArray, "/diagnostics")
    starts = listen(ros, PoseWithCovarianceStamped, "initialpose")
    clicks = ros.node.create_publisher(PointStamped, "clicked_point", 10)
    bridge = start_bridge(ros, start, tmp_path / "bridge")
    recording = walk(Building(), [(2, 2), (60, 2)], imu_hz=50)[0]
    sending = zip(*(pushes(recording, "ios-raw", device=name) for name in "ab"), strict=True)

    def push_until(condition):
        while not ros.spin(condition, 0.25):
            for body in next(sending):
                call(f"{bridge.url}push", body)

    push_until(lambda: first and second and reports and clicks.get_subscription_count())
    imu = read_imu(first[-1])
    assert imu.acceleration[2] > 5
    assert imu.stamp == pytest.approx(ros.node.get_clock().now().nanoseconds / 1e9, abs=60)
    push_until(lambda: len(reports[-1].status) == 2)

    for frame in ("odom", "map"):
        click = PointStamped()
        click.header.frame_id, click.point.x, click.point.y = frame, 3.0, 4.0
        clicks.publish(click)
    push_until(lambda: "marked x" in bridge.log())
    assert "its frame is 'odom'" in bridge.log()
    walks = json.loads(call(f"{bridge.url}layout")[1])["walks"]
    assert [each["marks"] for each in walks] == [[[3, 4]]]

    call(f"{bridge.url}start", {"phone": "phone", "floor": "1", "x": 5, "y": 6})
    wait(ros, lambda: starts)
    assert read_start(starts[0], Settings())[:4] == (5, 6, None, 1)
    bridge.send_signal(signal.SIGINT)
    finish(ros, bridge)
