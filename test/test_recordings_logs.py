import numpy as np
import pytest

from magloc_ros.errors import MaglocError
from magloc_ros.recordings.geographic import in_metres
from magloc_ros.recordings.reader import read_recording
from magloc_ros.recordings.recording import Waypoints


def trace():
    lines = ["#\tSiteName:商场\tFloorName:B1", "1599999999900\tTYPE_WAYPOINT\t10.5\t20"]
    for ms in range(1_600_000_000_000, 1_600_000_002_000, 20):
        lines += [
            f"{ms}\tTYPE_ACCELEROMETER\t0.1\t0.2\t9.8\t3",
            f"{ms}\tTYPE_GYROSCOPE\t0.01\t0.02\t3.0E-2\t3",
            f"{ms}\tTYPE_MAGNETIC_FIELD\t5\t20\t-40\t3",
            f"{ms}\tTYPE_MAGNETIC_FIELD_UNCALIBRATED\t500\t20\t-40\t495\t0\t0\t3",
        ]
    return "\n".join(lines) + "\n"


def log(mag_boot=7000):
    lines = ["% GetSensorData", "POSI;0.5;1;49.5;11.25;-2;100", "POSI;1;2;0.0;0.0;0;0"]
    for i in range(100):
        t, delay = i / 50, (0, 0.015, 0.05)[i % 3]
        lines += [
            f"ACCE;{t + delay:.4f};{t + 7000:.4f};0.1;0.2;9.8;3",
            f"GYRO;{t + delay + 0.004:.4f};{t + 7000:.4f};0.01;0.02;0.03;3",
            f"MAGN;{t + delay:.4f};{t + mag_boot:.4f};5;20;-40;3",
        ]
    return "\n".join([*lines, "WIFI;2;7002;caf\udce9;00:00;2400;-60", ""])


def read(tmp_path, text):
    (tmp_path / "log.txt").write_text(text, "utf-8", "surrogateescape")
    return read_recording(tmp_path / "log.txt")


def test_a_competition_trace(tmp_path):
    recording = read(tmp_path, trace())
    assert recording.imu[1].tolist() == [1_600_000_000.02, 0.1, 0.2, 9.8, 0.01, 0.02, 0.03]
    assert recording.mag[:, 1:].tolist() == [[5, 20, -40]] * 100
    assert recording.waypoints.rows[:, :3].tolist() == [[1_599_999_999.9, 10.5, 20]]
    assert recording.waypoints.floors == ("B1",)
    assert not recording.waypoints.geographic


@pytest.mark.parametrize("text", [log(), log(mag_boot=12), log().replace(".", ",")], ids=range(3))
def test_a_getsensordata_log_is_evenly_spaced_on_the_marks_clock(tmp_path, text):
    recording = read(tmp_path, text)
    assert recording.imu[:, 0] == pytest.approx(np.arange(100) / 50, abs=1e-6)
    assert recording.mag[:, 0] == pytest.approx(np.arange(100) / 50, abs=1e-6)
    assert recording.imu[7, 1:] == pytest.approx([0.1, 0.2, 9.8, 0.01, 0.02, 0.03])
    assert recording.waypoints.rows[:, :3].tolist() == [[0.5, 11.25, 49.5]]
    assert recording.waypoints.floors == ("-2",)
    assert recording.waypoints.geographic


def test_a_log_that_stops_in_mid_line_loses_that_line(tmp_path):
    assert len(read(tmp_path, log() + "MAGN;2.0;7002.0;5;20;-4").mag) == 100


def test_damaged_and_incomplete_logs_are_refused(tmp_path):
    with pytest.raises(MaglocError, match="line 2: TYPE_WAYPOINT needs 3 numbers"):
        read(tmp_path, trace().replace("10.5", "ten"))
    with pytest.raises(MaglocError, match="has no gyroscope samples"):
        read(tmp_path, log().replace("GYRO", "AHRS"))
    with pytest.raises(MaglocError, match="has no magnetometer samples"):
        read(tmp_path, log().replace("MAGN", "AHRS"))


@pytest.mark.parametrize(
    ("origin", "place", "metres"),
    [
        # A degree is 111,319 by 110,574 m at the equator, and 78,847 by 111,132 m at 45 degrees.
        ((0, 0), (0.001, -0.001), (111.319, -110.574)),
        ((-70, 45), (-70.001, 45.001), (-78.847, 111.132)),
        ((179.9995, 0), (-179.9995, 0), (111.319, 0)),
    ],
)
def test_degrees_become_metres_east_and_north(origin, place, metres):
    marks = in_metres(Waypoints(np.array([[3, *place, 0.5]]), ("2",), geographic=True), origin)
    assert marks.rows[0] == pytest.approx([3, *metres, 0.5], abs=0.003)
    assert (marks.floors, marks.geographic) == (("2",), False)
    assert in_metres(marks, origin) is marks


@pytest.mark.parametrize(
    ("name", "gravity", "field_ut", "waypoints"),
    [
        ("ilc-all-lines.txt", (-0.5, -0.1, 9.9), 46.7, 3),
        ("getsensordata-all-lines.txt", (0.9, 4.3, 6.9), 37.0, 10),
        ("ros1-upside-down.bag", (-0.2, -0.1, -9.9), 40.0, 0),
        ("ros1-microtesla.bag", (0.2, 0.3, 9.8), 84.3, 0),
        ("ros2-nested-mcap", (-1.5, -1.1, -10.3), 49.0, 0),
    ],
)
def test_real_files(data, name, gravity, field_ut, waypoints):
    recording = read_recording(data("formats") / name)
    magnitudes = np.linalg.norm(recording.mag[:, 1:], axis=1)
    assert recording.imu[:, 1:4].mean(axis=0) == pytest.approx(gravity, abs=0.06)
    assert np.median(magnitudes) == pytest.approx(field_ut, abs=0.06)
    assert len(recording.waypoints) == waypoints


@pytest.mark.parametrize("name", ["museum", "mall"])
def test_no_real_walk_is_refused_or_warned_of(data, caplog, name):
    counts = [len(read_recording(file).waypoints) for file in data(name).rglob("*.txt")]
    assert min(counts) >= 2
    assert not caplog.text
