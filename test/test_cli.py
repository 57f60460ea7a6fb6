import csv
from dataclasses import replace

import numpy as np
import pytest

from magloc_ros.recordings.plain import write_plain
from magloc_ros.recordings.recording import Waypoints
from magloc_ros.simulation.scenario import survey, visit
from magloc_ros.site.store import load_survey


@pytest.fixture
def walk(tmp_path):
    write_plain(visit()[0], tmp_path / "walk")
    return tmp_path / "walk"


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_map_then_track(magloc, walk, tmp_path):
    folders = [tmp_path / f"survey-{i}" for i in range(3)]
    for recording, folder in zip(survey(), folders, strict=False):
        write_plain(recording, folder)
    site, track = tmp_path / "site", tmp_path / "track.csv"
    assert magloc("map", *folders, "-o", site)[0] == 0
    assert (site / "map.png").read_bytes().startswith(b"\x89PNG")
    assert magloc("track", site, walk, "-o", track, "--start=5,2")[0] == 0
    rows = rows_of(track)
    assert ",".join(rows[0]) == "t,x,y,yaw,var_x,cov_xy,var_y,status,floor"
    assert np.diff([float(row["t"]) for row in rows]).mean() < 0.101
    assert np.hypot(float(rows[-1]["x"]) - 22, float(rows[-1]["y"]) - 18) < 1


def test_a_bag_gives_the_same_track(magloc, site_folder, walk, tmp_path):
    assert magloc("convert", walk, "-o", tmp_path / "bag")[0] == 0
    ends = []
    for recording in (walk, tmp_path / "bag"):
        magloc("track", site_folder, recording, "-o", tmp_path / "track.csv", "--start=5,2")
        ends.append([float(rows_of(tmp_path / "track.csv")[-1][axis]) for axis in "xy"])
    assert ends[0] == pytest.approx(ends[1], abs=0.1)


def test_eval_compares_methods(magloc, site_folder, walk):
    status, out, _ = magloc("eval", site_folder, walk)
    header, *lines = (line.split() for line in out.splitlines()[:-2])
    means = {line[0]: float(line[header.index("mean")]) for line in lines}
    assert status == 0
    assert means["field"] < min(0.5, means["pdr"])


def test_bad_input_exits_2_and_spares_earlier_output(magloc, site_folder, walk, tmp_path):
    track, empty, unmarked = tmp_path / "track.csv", tmp_path / "empty", tmp_path / "unmarked"
    track.write_text("earlier")
    empty.mkdir()
    write_plain(replace(visit()[0], waypoints=Waypoints()), unmarked)
    for words, cause in [
        (("track", site_folder, empty, "-o", track), f"{empty}: is empty"),
        (("track", empty, walk, "-o", track), f"{empty}: is not a site"),
        (("track", site_folder, walk, "-o", track, "--floor", "7"), "no floor '7'"),
        (("track", site_folder, walk, "-o", track, "--start=1"), "expected X,Y"),
        (("track", site_folder, walk, "-o", track, "--start=900,0"), "from its surveyed ground"),
        (("track", site_folder, walk, "-o", walk / "imu.csv"), f"is part of {walk}"),
        (("map", unmarked, "-o", tmp_path / "new"), f"{unmarked}: has no waypoints"),
        (("map", walk, "-o", walk), f"{walk}: holds other files"),
        (("eval", site_folder, unmarked), f"{unmarked}: needs two or more waypoints"),
    ]:
        status, _, err = magloc(*words)
        assert (status, track.read_text()) == (2, "earlier")
        assert cause in err
    assert not (tmp_path / "new").exists()


def test_a_survey_is_updated_by_name(magloc, tmp_path):
    site, recordings = tmp_path / "site", survey()
    for name, recording in zip(["a", "b", "c", "again/a"], recordings, strict=False):
        write_plain(recording, tmp_path / name)
    magloc("map", tmp_path / "a", tmp_path / "b", "-o", site)
    new = tmp_path / "c", tmp_path / "again/a"
    assert magloc("map", *new, "-o", site, "--update", "--remove", "b")[0] == 0
    stored = {recording.name: len(recording.imu) for recording in load_survey(site)}
    assert stored == {"c": len(recordings[2].imu), "a": len(recordings[3].imu)}
    spoilt = replace(recordings[2], waypoints=recordings[2].waypoints.take([0]))
    write_plain(spoilt, tmp_path / "c")
    assert magloc("map", tmp_path / "c", "-o", site, "--update")[0] == 2
    assert len(load_survey(site)) == 2
    assert "has no 'b'" in magloc("map", "-o", site, "--remove", "b")[2]


def test_eval_starts_when_the_first_waypoint_is_passed(magloc, site_folder, tmp_path):
    recording = visit()[0]
    later = recording.waypoints.take(np.arange(2, len(recording.waypoints)))
    write_plain(replace(recording, waypoints=later), tmp_path / "walk")
    header, row = magloc("eval", site_folder, tmp_path / "walk", "--method=pdr")[1].splitlines()[:2]
    assert float(row.split()[header.split().index("mean")]) < 3
