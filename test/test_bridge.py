"""The bridge over HTTP and WebSocket, without ROS."""

import io
import json
import re
import signal
import stat
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from phone_support import (
    EPOCH_S,
    PATIENCE_S,
    SensorServer,
    call,
    events,
    in_thread,
    nanoseconds,
    pushes,
    served,
    shuffled_runs,
    until,
)
from PIL import Image

from magloc_ros.bridge import limits
from magloc_ros.bridge.sensor_server import url_of
from magloc_ros.config import load_settings
from magloc_ros.recordings.correction import corrected
from magloc_ros.recordings.points import Point
from magloc_ros.recordings.reader import read_recording
from magloc_ros.simulation.building import Building
from magloc_ros.simulation.walker import walk


@pytest.fixture(scope="module")
def recording():
    return walk(Building(), [(2, 2), (22, 2)], imu_hz=50)[0]


@pytest.fixture
def app(tmp_path):
    with served(tmp_path / "building", points={"door": Point(7, 8)}) as app:
        yield app


def assert_published(samples, recording):
    for table, original in zip(samples, (recording.imu, recording.mag), strict=True):
        assert len(table) >= len(original) - 5
        np.testing.assert_allclose(table[:, 1:], original[: len(table), 1:], atol=1e-4)
        periods = np.diff(original[: len(table), 0])
        np.testing.assert_allclose(np.diff(table[:, 0]), periods, rtol=0.002)


def problems(app):
    return " ".join(app.get("state")["phones"][0]["problems"])


def only_walk(app):
    (folder,) = (app.folder / "walks").iterdir()
    return read_recording(folder)


def png(size=(200, 100)):
    Image.new("1", size).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.mark.parametrize("form", ["android", "ios", "ios-raw", "ios-standardised"])
def test_shuffled_and_repeated_batches_give_the_recording(app, recording, form):
    for run in shuffled_runs(pushes(recording, form)):
        assert app.push([*run, run[0]]) == (200, "OK")
    assert_published(app.published[""], recording)
    assert problems(app) == ""


def test_stamps_are_on_this_computers_clock(app, recording):
    app.push(pushes(recording), delay_s=0.03)
    stamps = app.published[""].mag[:, 0]
    assert abs(stamps - 1000.03 - recording.mag[: len(stamps), 0]).max() < 0.03


def test_signs_misjudged_from_a_phone_lying_face_down_are_mended_and_told(app, recording):
    imu = recording.imu.copy()
    imu[imu[:, 0] < 4, 2:4] *= -1
    app.push(pushes(replace(recording, imu=imu), "ios"))
    published = app.published[""].imu
    walking = published[published[:, 0] > 1004.6]
    assert len(walking) > 400
    assert (walking[:, 3] > 5).all()
    assert np.diff(published[:, 0]).max() > 1
    assert "signs were misjudged" in problems(app)


@pytest.mark.parametrize(
    ("without", "text"),
    [
        (["gravity"], "switch on both Accelerometer and Gravity"),
        (["magnetometer"], "switch on Magnetometer"),
        (["accelerometer", "gravity", "gyroscope", "magnetometer"], "Switch on Accelerometer"),
    ],
)
def test_a_missing_sensor_is_named_on_the_phone(app, recording, without, text):
    bodies = pushes(recording, "ios", without=without)
    assert app.push(bodies[:2])[0] == 200
    status, answer = app.push(bodies[2:24])
    assert (status, text in answer) == (499, True)


def test_a_slow_a_stalled_and_a_silent_phone_are_told_apart(app, recording):
    slow = replace(recording, imu=recording.imu[::10])
    assert "accelerometer's rate is under 20 Hz" in app.push(pushes(slow)[:20])[1]
    stalled = replace(recording, mag=recording.mag[:100])
    assert "magnetometer has stopped" in app.push(pushes(stalled, session="next")[:30])[1]
    app.now += 10
    assert "Nothing is coming" in problems(app)


def test_a_new_recording_on_an_earlier_clock_never_turns_time_back(app, recording):
    app.push(pushes(recording)[:20])
    app.push(pushes(recording, session="next")[:20])
    app.push(pushes(recording)[20:24])  # stragglers of the first
    stamps = app.published[""].imu[:, 0]
    assert len(stamps) == pytest.approx(500, abs=5)
    assert (np.diff(stamps) > 0).all()


def test_each_phone_has_a_namespace_up_to_the_limit(app, recording):
    assert app.call("push", {"payload": [{"name": "test"}]})[0] == 200
    assert app.push(pushes(recording, device="x")[:1], "push/a.b")[0] == 499
    app.push(pushes(recording, device="named")[:6], "push/anna")
    for number in range(limits.MAX_PHONES - 1):
        app.push(pushes(recording, device=str(number))[:6])
    assert [*app.published] == ["anna", "", *(f"phone_{n}" for n in range(2, 8))]
    status, text = app.push(pushes(recording, device="one too many")[:1])
    assert (status, "8 phones" in text) == (499, True)


def test_taps_are_on_the_sensors_clock_however_late_batches_come(app, recording):
    bodies = pushes(recording, period_s=0.5)
    app.push(bodies[:6], delay_s=3)
    assert app.tap(1, 2, at=6.2)[0] == 200
    assert app.tap(1, 2, at=6.2)[0] == 200  # sent again
    app.push(bodies[6:14] + bodies[15:30])
    app.tap(3, 4, at=12.0)  # the request itself is 3 s late
    app.call("end", {"phone": "phone", "floor": "1"})
    app.push([*bodies[30:], bodies[14]])  # long after it was given up
    saved = only_walk(app)
    expected = [[6.2, 1, 2], [12.0, 3, 4]]
    np.testing.assert_allclose(saved.waypoints.rows[:, :3] - [EPOCH_S, 0, 0], expected, atol=0.03)
    assert np.diff(saved.imu[:, 0]).max() < 0.05
    assert saved.imu[-1, 0] - EPOCH_S < 15.1


def test_samples_lost_during_a_walk_are_told_of(app, recording):
    bodies = pushes(recording)
    app.push(bodies[:8])
    app.tap(1, 2, at=2)
    app.push(bodies[16:48])
    assert "walk that part again" in problems(app)
    app.now += 100
    assert app.tap(3, 4, at=app.now - 1000)[0] == 400


def test_annotations_mark_the_survey(app, recording):
    bodies = pushes(recording)
    for number, text in ((8, "1.5,2"), (20, "Door"), (30, "lunch")):
        time = nanoseconds(number / 4)
        bodies[number]["payload"] += [
            {"name": "annotation", "time": time, "values": {"text": text}}
        ]
    app.push(bodies[:40])
    marks = only_walk(app).waypoints.rows[:, :3] - [EPOCH_S, 0, 0]
    np.testing.assert_allclose(marks, [[2, 1.5, 2], [5, 7, 8]], atol=1e-3)
    assert "'lunch' names no place" in problems(app)


def test_a_build_that_fails_says_why_and_a_plan_in_use_stays(app, recording):
    app.call("plan?floor=1", png())
    assert app.call("scale", {"floor": "1", "apart": 0.5, "metres": 20})[0] == 200
    bodies = pushes(recording)
    app.push(bodies[:8])
    app.tap(0, 0, at=2)
    app.push(bodies[8:])
    app.tap(500, 0, at=15)
    assert "remove them first" in app.call("plan?floor=1", png())[1]
    app.call("build", {})
    assert "times as far apart" in until(lambda: app.get("state")["buildFault"])


def test_every_request_needs_the_token(app):
    root = app.url.rsplit("/", 2)[0]
    for path in ("/", "/state", "/page/app.js", f"/{'0' * 24}/", "/%C3%A9/"):
        assert call(root + path)[0] == 403
    assert call(f"{root}/push", {"payload": []})[0] == 403
    assert app.call("page/app.js")[0] == 200
    assert app.call("page/..%2Fserver.py")[0] == app.call("plans/plans.json")[0] == 404


def test_what_is_too_large_or_malformed_is_refused(app, recording):
    app.push(pushes(recording)[:8])
    for path, limit in (
        ("push", limits.MAX_PUSH_BYTES),
        ("plan?floor=1", limits.MAX_PICTURE_BYTES),
    ):
        # No body follows, so the answer cannot have waited for one.
        assert app.call(path, b"", {"Content-Length": str(limit + 1)})[0] == 413
    assert app.call("mark", iter([b" " * limits.MAX_COMMAND_BYTES, b"{}"]))[0] == 413
    mark = {"phone": "phone", "floor": "1", "x": 1, "y": 2, "moment": app.now}
    note = {"name": "annotation", "time": nanoseconds(2), "values": {"text": "1,2"}}
    for path, body, cause in [
        ("push", {"payload": [note] * (limits.MAX_ANNOTATIONS + 1)}, "at most 50 annotations"),
        ("plan?floor=1", png((8000, 8000)), "megapixels"),
        ("plan?floor=1", b"<svg/>", "not a PNG"),
        ("plan?floor=1&yaml=image:+a.pgm", png(), "needs a resolution"),
        ("push", b"[" * 100_000, "not a JSON object"),
        ("push", {"messageId": 9, "payload": [{"name": "gravity"}]}, "not a Sensor Logger push"),
        ("mark", mark | {"x": float("nan")}, "x must be a number"),
        ("mark", mark | {"floor": "=1+1"}, "cannot begin with ="),
        ("remove", {"walk": ".."}, "no such walk"),
    ]:
        status, text = app.call(path, body)
        assert (status, cause in text) == (400, True), text
    assert not app.folder.exists()


def test_sensor_server_is_followed_across_a_lost_connection(tmp_path, recording):
    with (
        in_thread(SensorServer()) as (phone, _),
        served(tmp_path, [url_of(phone.address)]) as app,
    ):
        until(lambda: phone.sockets)
        assert sorted(phone.asked) == sorted({event["type"] for _, event in events(recording)})
        phone.close(4001, "no gyroscope")
        assert "4001: 'no gyroscope'" in until(lambda: app.get("state")["problems"] or None)[0]
        until(lambda: len(phone.sockets) == 2)
        phone.send(events(recording))
        until(lambda: "" in app.published and len(app.published[""].mag) >= len(recording.mag) - 4)
        assert_published(app.published[""], recording)
        assert app.get("state")["problems"] == []


def test_the_command_without_ros_keeps_a_survey_through_a_crash(tmp_path, recording):
    without_ros = (
        "import sys; sys.modules['rclpy'] = None; from magloc_ros.cli.main import main; main()"
    )
    command = [sys.executable, "-c", without_ros, "bridge", tmp_path / "b", "--port", "0"]
    tokens = []
    for ending in (signal.SIGKILL, signal.SIGINT):
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout.readline() == "Running without ROS.\n"
                address = re.search(r"http://127.0.0.1:\d+/(\w+)/", process.stdout.readline())
                url, token = address.group(0, 1)
                tokens.append(token)
                walks = json.loads(call(f"{url}layout")[1])["walks"]
                for body in pushes(recording)[:24] * (ending == signal.SIGKILL):
                    call(f"{url}push", body)
                    if body["messageId"] in (8, 16):
                        now = json.loads(call(f"{url}state")[1])["now"]
                        mark = {"phone": "phone", "floor": "1", "x": 1, "y": 2, "moment": now}
                        call(f"{url}mark", mark)
                process.send_signal(ending)
                process.wait(PATIENCE_S)
            finally:
                process.kill()
    assert process.returncode == 0
    assert tokens[0] == tokens[1]
    assert stat.S_IMODE((tmp_path / "b" / ".token").stat().st_mode) == 0o600
    assert [len(each["marks"]) for each in walks] == [2]
    assert len(read_recording(tmp_path / "b" / "walks" / walks[0]["name"]).imu) > 250


def test_the_config_for_conduit_turns_its_axes_into_a_phones(recording):
    def as_conduit(table):
        x, y, z = table[:, 1:].reshape(-1, 3).T
        return np.column_stack([table[:, 0], np.c_[-z, -x, y].reshape(len(table), -1)])

    sent = replace(recording, imu=as_conduit(recording.imu), mag=as_conduit(recording.mag))
    turned = corrected(sent, load_settings(Path(__file__).parents[1] / "config" / "conduit.yaml"))
    np.testing.assert_allclose(turned.imu, recording.imu, atol=1e-3)
    np.testing.assert_allclose(turned.mag, recording.mag, atol=1e-3)
