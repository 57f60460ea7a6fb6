"""The kinds of input that fuzzing found to crash a parser, or to get past it."""

import io
import json
import os
import shutil
import zipfile
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from test_recordings_apps import export
from test_recordings_logs import log

from magloc_ros.bridge.plans import Plans, read_plan
from magloc_ros.config import load_settings
from magloc_ros.errors import MaglocError
from magloc_ros.frames import FrameTree
from magloc_ros.recordings.plain import read_waypoints, write_plain
from magloc_ros.recordings.reader import read_recording
from magloc_ros.recordings.recording import Recording
from magloc_ros.site.store import load_site, load_survey, save_site

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def at_rest():
    t = np.arange(100) / 50
    mag, imu = np.tile([5.0, 20, -40], (100, 1)), np.tile([0, 0, 9.8, 0, 0, 0], (100, 1))
    return Recording("rest", np.c_[t, mag], np.c_[t, imu])


@pytest.mark.parametrize("value", [3.4e38, -1e308])
@pytest.mark.parametrize(("table", "column"), [("imu", 0), ("imu", 2), ("imu", 5), ("mag", 1)])
def test_absurd_samples_are_left_out(tmp_path, magloc, table, column, value):
    recording = at_rest()
    getattr(recording, table)[40:43, column] = value
    write_plain(recording, tmp_path)
    report = json.loads(magloc("check", tmp_path, "--json")[1])
    assert report["gravity"] == pytest.approx([0, 0, 9.8])
    assert "left out 3 samples" in report["problems"][0]


@pytest.mark.parametrize(("table", "column"), [("imu", 2), ("imu", 5), ("mag", 1)])
def test_a_lone_spike_is_left_out(tmp_path, caplog, table, column):
    recording = at_rest()
    getattr(recording, table)[40, column] = 65535
    write_plain(recording, tmp_path)
    assert len(getattr(read_recording(tmp_path), table)) == 99
    assert "left out 1 absurd" in caplog.text


def test_one_floor_that_is_spelled_in_two_ways_is_refused(tmp_path, magloc):
    for name, floor in (("a", "1"), ("b", "1.0")):
        write_plain(at_rest(), tmp_path / name)
        (tmp_path / name / "waypoints.csv").write_text(f"t,x,y,floor\n1,0,0,{floor}\n")
    status, _, errors = magloc("map", tmp_path / "a", tmp_path / "b", "-o", tmp_path / "site")
    assert (status, "b: has a floor '1.0'" in errors) == (2, True)


def test_stamps_that_barely_differ_give_a_refusal_in_valid_json(tmp_path, magloc):
    recording = at_rest()
    recording.mag[:, 0] *= 1e-310
    write_plain(recording, tmp_path)
    status, output, errors = magloc("check", tmp_path, "--json")
    assert (status, "time must be in seconds" in errors) == (2, True)
    assert np.isfinite(json.loads(output)["mag_hz"])


@pytest.mark.parametrize(("row", "cause"), [("1,1e300,0,", "lacks its"), ("1,0,0,inf", "absurd")])
def test_an_absurd_waypoint_is_refused(tmp_path, row, cause):
    (tmp_path / "marks.csv").write_text(f"t,x,y,yaw\n0,0,0,\n{row}\n")
    with pytest.raises(MaglocError, match=f"waypoint 2 .*{cause}"):
        read_waypoints(tmp_path / "marks.csv")


def test_absurd_stamps_do_not_move_a_logs_clock(tmp_path):
    spoiled = log() + "MAGN;inf;inf;5;20;-40;3\n" + "MAGN;2;1e300;5;20;-40;3\n" * 20
    (tmp_path / "log.txt").write_text(spoiled, "utf-8", "replace")
    assert read_recording(tmp_path / "log.txt").mag[:, 0] == pytest.approx(np.arange(100) / 50)


def test_infinite_stamps_that_open_an_export_are_left_out(tmp_path):
    path = export(tmp_path / "e", at_rest()) / "Magnetometer.csv"
    path.write_text(path.read_text().replace("\n", "\n0,-inf,1,2,3" * 2 + "\n", 1))
    assert len(read_recording(path.parent).mag) == 100


def test_a_zip_whose_names_are_not_what_it_says(tmp_path):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("é/mag.csv", "")
    (tmp_path / "a.zip").write_bytes(file.getvalue().replace("é".encode(), b"\xff\xff"))
    with pytest.raises(MaglocError, match="not a readable zip"):
        read_recording(tmp_path / "a.zip")


@pytest.mark.parametrize(("x", "w"), [(1e300, 1), (0, 1e-200), (0, 1e200), (np.nan, 1), (0, 0)])
def test_an_absurd_transform_is_not_taken(x, w):
    vector = SimpleNamespace(x=x, y=0, z=0)
    transform = SimpleNamespace(translation=vector, rotation=SimpleNamespace(x=0, y=0, z=0, w=w))
    assert not FrameTree().add(SimpleNamespace(transform=transform))


DOUBLING = "".join(f"k{n + 1}: &k{n + 1} {{a: *k{n}, b: *k{n}}}\n" for n in range(40))
CONFIGS = {
    "not YAML": "floor: 2020-13-45",
    "not YAML: .*maybe": "a: !!bool maybe",
    "not YAML: .*recursion": "a: " + "[" * 600,
    "holds itself": "a: &a {b: *a}",
    "over 20 aliases": f"k0: &k0 {{}}\n{DOUBLING}",
    "far too long": f"/**: {{ros__parameters: {{initial_pose.x: {'9' * 400}}}}}",
    "over the limit of 200 kB": "t,x,y\n" * 40_000,
}


@pytest.mark.parametrize("cause", CONFIGS)
def test_a_config_is_refused_in_one_line(tmp_path, cause):
    (tmp_path / "a.yaml").write_text(CONFIGS[cause])
    with pytest.raises(MaglocError, match=rf"\A.*a\.yaml: .*{cause}.*\Z"):
        load_settings(tmp_path / "a.yaml")


def test_a_few_aliases_are_read(tmp_path):
    (tmp_path / "a.yaml").write_text("/**: {ros__parameters: {seed: &n 500, particles: *n}}")
    assert load_settings(tmp_path / "a.yaml").particles == 500


@pytest.mark.parametrize(
    ("keys", "value"),
    [
        ("north", 10**400),
        ("gait.scale", 0),
        ("gait.waypoint_sigma_m", [1, 2]),
        ("field.cell_m", 1e-300),
        ("field.corner", [1]),
        ("field.texture.fine_m", -1),
        ("field.texture.pass_ut", 1),
        ("field.texture.noise_ut", [1e200, 1]),
    ],
    ids=lambda each: str(each)[:24],
)
def test_a_manifest_with_impossible_numbers_is_refused(site_folder, tmp_path, keys, value):
    path = shutil.copytree(site_folder, tmp_path / "site") / "manifest.json"
    branch = manifest = json.loads(path.read_text())
    *above, key = keys.split(".")
    for name in above:
        branch = branch[name]
    branch[key] = value
    path.write_text(json.dumps(manifest))
    with pytest.raises(MaglocError, match="site is damaged"):
        load_site(path.parent)


def test_a_recording_whose_name_is_not_utf_8_is_shown_and_stored(site, tmp_path, magloc):
    named = replace(at_rest(), name=os.fsdecode(b"caf\xe9"))
    write_plain(named, tmp_path / named.name)
    assert "caf\\udce9" in magloc("check", tmp_path / named.name)[1]
    save_site(replace(site, read_survey=lambda: [named]), tmp_path / "site")
    assert load_survey(tmp_path / "site")[0].name == named.name


@pytest.mark.parametrize(
    "change", [{"picture": 1}, {"picture": "../a.png"}, {"width_m": np.nan}, {"origin": [0]}]
)
def test_a_damaged_index_of_plans_is_refused(tmp_path, change):
    plan = {"picture": "a.png", "width_m": 30, "origin": [0, 0, 0]}
    (tmp_path / "plans.json").write_text(json.dumps({"1": plan | change}))
    with pytest.raises(MaglocError, match=r"plans\.json: is damaged"):
        Plans(tmp_path)


def test_a_photograph_whose_exif_is_damaged_is_refused():
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "maker"})  # turned on its side, and its make
    Image.new("L", (30, 20)).save(file := io.BytesIO(), "JPEG", exif=exif)
    with pytest.raises(MaglocError, match="not a PNG, JPEG"):
        read_plan(file.getvalue().replace(b"\x01\x0f\x00\x02", b"\x01\x3f\x00\x02"), None)
