"""Exports of Sensor Logger and phyphox, zips, and `magloc check`."""

import json
import shutil
import tracemalloc
import zipfile

import numpy as np
import pytest
from phone_support import nanoseconds, sensor_tables

from magloc_ros.errors import MaglocError
from magloc_ros.recordings.plain import write_plain
from magloc_ros.recordings.reader import read_recording
from magloc_ros.simulation.building import Building
from magloc_ros.simulation.walker import walk

NAMES = {
    "totalacceleration": "TotalAcceleration",
    "accelerometeruncalibrated": "AccelerometerUncalibrated",
}


@pytest.fixture(scope="module")
def short():
    return walk(Building(), [(2, 2), (6, 2)], imu_hz=50)[0]


def export(folder, recording, form="android", metadata=None, annotations=()):
    folder.mkdir()
    for name, rows in sensor_tables(recording, form).items():
        lines = [f"{nanoseconds(t)},{t},{z},{y},{x}\n" for t, x, y, z in rows.tolist()]
        path = folder / f"{NAMES.get(name, name.title())}.csv"
        path.write_text("time,seconds_elapsed,z,y,x\n" + "".join(lines))
    if metadata:
        (folder / "Metadata.csv").write_text(metadata)
    lines = [f"{nanoseconds(t)},{t},{text},70\n" for t, text in annotations]
    header = "time,seconds_elapsed,text,millisecond_press_duration\n" * bool(lines)
    (folder / "Annotation.csv").write_text(header + "".join(lines))
    return folder


def phyphox(folder, recording, delimiter=",", point=".", prefixes=("", "", "")):
    folder.mkdir()
    tables = [recording.imu[:, :4], recording.imu[:, [0, 4, 5, 6]], recording.mag]
    units = ("m/s^2", "rad/s", "µT")
    for number, (rows, unit, prefix) in enumerate(zip(tables, units, prefixes, strict=True)):
        header = ['"Time (s)"', *(f'"{prefix}{axis} ({unit})"' for axis in "XYZ")]
        cells = [[f"{value:.9E}".replace(".", point) for value in row] for row in rows]
        text = "\n".join(delimiter.join(row) for row in [header, *cells])
        (folder / f"Sensor {number}.csv").write_text(text, "utf-8")
    return folder


def assert_same(read, recording):
    np.testing.assert_allclose(read.imu, recording.imu, atol=1e-6)
    np.testing.assert_allclose(read.mag, recording.mag, atol=1e-6)


@pytest.mark.parametrize(
    ("form", "metadata", "warned"),
    [
        ("android", None, False),
        ("ios-raw", None, False),
        ("ios", "device name,platform,appVersion\nA phone, new,ios,1.11", False),
        ("ios", "platform,appVersion,standardisation\nios,1.48,false", False),
        ("ios-standardised", "platform,appVersion,standardisation\nios,1.48,true", False),
        ("ios", None, True),
        ("ios-standardised", "platform,appVersion\nios,1.29", True),
    ],
)
def test_sensor_loggers_signs(tmp_path, short, caplog, form, metadata, warned):
    assert_same(read_recording(export(tmp_path / "e", short, form, metadata)), short)
    assert ("iOS's sign or Android's" in caplog.text) == warned


def test_annotations_mark_places(tmp_path, short, caplog):
    texts = ["1.5,-2", '"3, 4"', "5 6", "front DOOR", "coffee"]
    folder = export(tmp_path / "e", short, annotations=[*enumerate(texts), (9e6, "7,8")])
    assert read_recording(folder).waypoints.rows[:, :3].tolist() == [
        [0, 1.5, -2],
        [1, 3, 4],
        [2, 5, 6],
    ]
    assert "2 annotations that name no place" in caplog.text
    assert "1 annotations outside the sensors' time" in caplog.text
    (tmp_path / "points.csv").write_text("Name;X;Y\nFront door;9,5;10\n")
    marks = read_recording(folder, tmp_path / "points.csv").waypoints
    assert marks.rows[-1, :3].tolist() == [3, 9.5, 10]


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"delimiter": "\t", "point": ","},
        {"delimiter": ";", "point": ",", "prefixes": ("Acceleration ", "Gyro ", "Magnetic field ")},
    ],
)
def test_phyphox_in_each_form(tmp_path, short, form):
    assert_same(read_recording(phyphox(tmp_path / "e", short, **form)), short)


def test_phyphox_in_capitals(tmp_path, short):
    path = phyphox(tmp_path / "e", short) / "Sensor 2.csv"
    path.write_text(path.read_text("utf-8").upper(), "utf-8")
    assert_same(read_recording(path.parent), short)


def test_phyphox_tables_that_are_no_sensors_are_passed_over(tmp_path, short):
    folder = phyphox(tmp_path / "e", short)
    (folder / "FFT.csv").write_text('"Frequency (Hz)","x (m/s^2)"\n1,2\n')
    shutil.copy(folder / "Sensor 0.csv", folder / "Linear Acceleration.csv")
    assert_same(read_recording(folder), short)
    shutil.copy(folder / "Sensor 1.csv", folder / "Copy.csv")
    with pytest.raises(MaglocError, match="more than one gyroscope"):
        read_recording(folder)


def test_a_pause_of_phyphox_becomes_a_gap(tmp_path, short):
    folder = phyphox(tmp_path / "e", short)
    (folder / "meta").mkdir()
    (folder / "meta" / "time.csv").write_text(
        '"event","experiment time","system time"\n"START",0,100\n"PAUSE",2,102\n"START",2,109\n'
    )
    t = short.mag[:, 0]
    np.testing.assert_allclose(read_recording(folder).mag[:, 0], t + 7 * (t >= 2), atol=1e-6)


@pytest.mark.parametrize("write", [export, phyphox, lambda folder, r: write_plain(r, folder)])
def test_a_zip_of_a_folder_as_macos_makes_it(tmp_path, short, write):
    write(tmp_path / "walk", short)
    path = tmp_path / shutil.make_archive(tmp_path / "walk", "zip", tmp_path, "walk")
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("__MACOSX/walk/._Gyroscope.csv", b"\0\5\26\7")
    assert_same(read_recording(path), short)
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(MaglocError, match="not a readable zip"):
        read_recording(path)


@pytest.mark.parametrize(
    ("stated", "cause"),
    [(None, "100 times its size"), (2 * 10**9, "limit of 1 GB"), (1000, "not a readable zip")],
)
def test_a_zip_that_swells_is_refused_in_little_memory(tmp_path, stated, cause):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("imu.csv", "")
        archive.writestr("mag.csv", b"0" * 30_000_000)
        archive.filelist[1].file_size = stated or 30_000_000
    tracemalloc.start()
    with pytest.raises(MaglocError, match=cause):
        read_recording(tmp_path / "a.zip")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000


def test_check_names_the_sensor_to_switch_on(tmp_path, short, magloc):
    folder = export(tmp_path / "e", short, "ios-raw")
    status, output, _ = magloc("check", folder)
    assert (status, output.splitlines()[-1]) == (0, "No problems found.")
    (folder / "Magnetometer.csv").write_text("")
    status, output, errors = magloc("check", folder, "--json")
    assert status == 2
    assert "switch on Magnetometer" in errors
    assert json.loads(output)["problems"] == [errors.strip().removeprefix("magloc check: ")]


@pytest.mark.parametrize(
    ("name", "gravity", "field_ut", "problem"),
    [
        ("sensorlogger-android.zip", (0.0, 0.3, 9.8), 98.7, None),
        ("sensorlogger-ios", (1.4, 7.5, 5.4), 47.8, None),
        ("sensorlogger-uncalibrated", (0.0, 3.9, 3.3), 606.9, "offset of about 600 µT; calibrate"),
        ("phyphox-ios-paused", (0.4, -9.9, -0.9), 44.9, "paused for 7.6 s"),
        ("phyphox-semicolon", (1.0, -1.2, 9.5), 47.0, None),
    ],
)
def test_real_exports(data, magloc, name, gravity, field_ut, problem):
    status, output, _ = magloc("check", data("formats") / name, "--json")
    report = json.loads(output)
    assert status == 0
    assert report["gravity"] == pytest.approx(gravity, abs=0.1)
    assert report["field_ut"] == pytest.approx(field_ut, abs=0.06)
    assert problem in " ".join(report["problems"]) if problem else not report["problems"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("sensorlogger-no-gravity", "switch on both Accelerometer and Gravity"),
        ("phyphox-no-gravity", "switch on Accelerometer"),
        ("sensorlogger-too-slow", "one sample in 10 s"),
        ("sensorlogger-empty.zip", "is empty"),
    ],
)
def test_real_exports_that_cannot_be_used(data, magloc, name, cause):
    status, _, errors = magloc("check", data("formats") / name)
    assert status == 2
    assert cause in errors
