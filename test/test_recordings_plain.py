import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from magloc_ros.errors import MaglocError
from magloc_ros.recordings.limits import MAX_TEXT_BYTES
from magloc_ros.recordings.plain import read_waypoints, write_plain
from magloc_ros.recordings.reader import read_recording
from magloc_ros.recordings.recording import Waypoints
from magloc_ros.recordings.table import Table
from magloc_ros.simulation import scenario

CLEAN = "t,x,y\n0.5,1.25,-3\n2,1200.5,4e-1\n"
ROWS = [[0.5, 1.25, -3], [2, 1200.5, 0.4]]


@pytest.fixture
def folder(tmp_path):
    write_plain(scenario.visit(imu_hz=20, mag_hz=5)[0], tmp_path / "walk")
    return tmp_path / "walk"


def saved(tmp_path, text):
    path = tmp_path / "marks.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def numbers(tmp_path, text):
    return Table(saved(tmp_path, text), "txy").numbers("txy").tolist()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").upper(),
        CLEAN.replace("\n", ",,\n\n,,,,\n"),
        "Survey of hall 2, Monday\n\n" + CLEAN,
        "# " + CLEAN + "# the end\n",
        'y,note,t,x\n-3,"door, left\nside",0.5,1.25\n0.4,,2,1200.5\n',
        ",t,x,y\n0,0.5,1.25,-3\n1,2,1200.5,0.4\n",
        '"t","x","y"\n"0,5","1,25","-3"\n"2","1200,5","0,4"\n',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert numbers(tmp_path, text) == ROWS


@pytest.mark.parametrize("tail", ["3.000,1.0", "3.000,1.000,-4", "3.000,1.000,-41.2", "3.0,1.0,"])
def test_a_cut_off_last_line_is_left_out(tmp_path, caplog, tail):
    assert numbers(tmp_path, "t,x,y\n2.000,1.000,-41.275\n" + tail) == [[2, 1, -41.275]]
    assert "line 3, which looks cut off" in caplog.text


def test_a_long_table_loses_no_row_and_names_its_lines(tmp_path, caplog):
    text = "t;x;y\n" + "".join(f"{n},25;1,000;2,000\n" for n in range(20_000))
    assert [row[0] for row in numbers(tmp_path, text + "7;1")] == [*np.arange(20_000) + 0.25]
    assert "line 20002, which looks cut off" in caplog.text
    with pytest.raises(MaglocError, match=r"mixes '0,25' on line 2 with '1\.200' on line 20002"):
        numbers(tmp_path, text + "7;1.200;2\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("0,1,2\n", "needs a header line with the columns t,x,y; it begins '0,1,2'"),
        ("t,x,z\n0,1,2\n", "header lacks y"),
        ("t,x,y,X\n0,1,2,3\n", "more than one column named x"),
        ("t,x,y\n0,5,1,25,3,5\n", "line 2 has 6 cells, but the header has 3"),
        ("t,x,y\n0,1\n1,2,3\n", "line 2 has 2 cells"),
        ("title\nt,x,y\n\n#N/A,1,2\n", "line 4: t is '#N/A'"),
        ("t;x;y\n0,5;1.200;3\n", "mixes '0,5' on line 2 with '1.200' on line 2"),
        ('t,x,y\n1,"1,200",3\n', "may mark decimals or thousands"),
        (CLEAN.encode("utf-16"), "is not UTF-8"),
        ("t,x,y\n0,1,2\n1,,2\n", "waypoint 2 lacks its time or position"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(MaglocError, match=f"marks.csv: .*{cause}"):
        read_waypoints(saved(tmp_path, text))


def test_waypoints_are_sorted_with_their_floors_and_yaws(tmp_path):
    marks = read_waypoints(saved(tmp_path, "t,x,y,Floor,yaw\n2,1,1,Étage\xa01,\n1,0,0,-1,0.5\n"))
    np.testing.assert_array_equal(marks.rows, [[1, 0, 0, 0.5], [2, 1, 1, np.nan]])
    assert marks.floors == ("-1", "Étage 1")


@pytest.mark.parametrize("robot", [False, True])
def test_writing_and_reading_keep_every_digit(folder, robot):
    rows = np.array([[1, 11.1 / 7, 49.4, np.nan], [9, 11.2, 49.5, -0.3]])
    marks = Waypoints(rows, ('B1, "west"', ""), geographic=True)
    written = replace(scenario.visit(robot=robot)[0], waypoints=marks)
    write_plain(written, folder)
    read = read_recording(folder)
    for table in ("mag", "imu", "odom"):
        np.testing.assert_array_equal(getattr(read, table), getattr(written, table))
    np.testing.assert_array_equal(read.waypoints.rows, rows)
    assert (read.waypoints.floors, read.waypoints.geographic) == (marks.floors, True)


def test_attached_waypoints_replace_the_folders_own(folder, tmp_path):
    (folder / "waypoints.csv").write_text("damaged")
    assert read_recording(folder, saved(tmp_path, CLEAN)).waypoints.rows[:, :3].tolist() == ROWS
    with pytest.raises(MaglocError, match="holds no waypoints"):
        read_recording(folder, saved(tmp_path, "t,x,y\n"))


@pytest.mark.parametrize(
    ("removed", "cause"),
    [("mag.csv", "has no mag.csv"), ("imu.csv", "neither imu.csv nor odom.csv"), ("*", "is empty")],
)
def test_missing_tables_are_named(folder, removed, cause):
    for file in folder.glob(removed):
        file.unlink()
    with pytest.raises(MaglocError, match=f"walk: .*{cause}"):
        read_recording(folder)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("gone", "No such file"), ("mag.csv", "name its folder"), ("notes.txt", "is not a recording")],
)
def test_a_path_that_is_no_recording(folder, name, cause):
    (folder / "notes.txt").write_text("Second floor, east wing")
    with pytest.raises(MaglocError, match=f"{name}: .*{cause}"):
        read_recording(folder / name)


def test_an_oversized_table_is_refused_unread(folder):
    with (folder / "imu.csv").open("r+b") as file:
        file.truncate(MAX_TEXT_BYTES + 1)
    with pytest.raises(MaglocError, match="over the limit of 1 GB"):
        read_recording(folder)


def test_reading_a_folder_loads_no_slow_library(folder):
    script = (
        "import pathlib, sys; from magloc_ros.recordings.reader import read_recording\n"
        "read_recording(pathlib.Path(sys.argv[1]))\n"
        "print({'pandas', 'scipy', 'rosbags'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, folder], text=True) == "set()\n"
