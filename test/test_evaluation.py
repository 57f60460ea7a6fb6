import base64
import io
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from magloc_ros.evaluation.report import page
from magloc_ros.evaluation.survey_quality import survey_quality
from magloc_ros.evaluation.trial import compare_fixes, figures_of, run_trial
from magloc_ros.recordings.plain import write_plain
from magloc_ros.recordings.reader import read_recording
from magloc_ros.recordings.recording import Waypoints
from magloc_ros.samples import Pose, State
from magloc_ros.settings import Settings
from magloc_ros.simulation.scenario import survey, visit
from magloc_ros.site.build import register, site_of


@pytest.fixture(scope="module")
def recording():
    return visit(imu_hz=50, mag_hz=25)[0]


@pytest.fixture(scope="module")
def folder(recording, tmp_path_factory):
    path = tmp_path_factory.mktemp("walks") / "<b>visit"
    write_plain(recording, path)
    return path


def test_json_report_and_tum_tracks_agree_with_the_track(magloc, site_folder, folder, tmp_path):
    Image.new("RGB", (30, 20), "lime").save(tmp_path / "plan.png")
    report, plan = tmp_path / "report.html", ("--plan", tmp_path / "plan.png", -1, 0, 30, 20)
    words = ("--method", "field", "--json", "--report", report, "--tum", tmp_path / "tum", *plan)
    status, out, _ = magloc("eval", site_folder, folder, *words)
    fused, fixes = json.loads(out)["field"].values()
    assert status == 0
    assert fixes["fix_ms"] > 0

    track, truth = (np.loadtxt(tmp_path / f"tum/1-<b>visit.{n}.tum") for n in ("field", "truth"))
    known = track[np.searchsorted(track[:, 0], truth[1:, 0], "right") - 1]
    errors = np.hypot(*(known - truth[1:])[:, 1:3].T)
    assert fused["mean"] == pytest.approx(errors.mean(), abs=1e-4)
    assert fused["p75"] == pytest.approx(np.percentile(errors, 75), abs=1e-4)
    assert np.linalg.norm(track[:, 4:], axis=1) == pytest.approx(1, abs=1e-5)
    start = "--start={},{}".format(*read_recording(folder).waypoints.rows[0, 1:3])
    magloc("track", site_folder, folder, "-o", tmp_path / "track.csv", start)
    table = np.loadtxt(tmp_path / "track.csv", delimiter=",", skiprows=1, usecols=range(3))
    assert track[:, :3] == pytest.approx(table, abs=1e-3)

    html = report.read_text("utf-8")
    assert f"<td>field</td><td>{len(errors)}</td><td>{fused['mean']:.2f}</td>" in html
    assert "&lt;b&gt;visit" in html
    assert "<b>visit" not in html
    sources = re.findall(r'(?:src|href)="([^"]*)"', html)
    assert [source.partition(",")[0] for source in sources] == ["data:image/png;base64"] * 5
    tracks = np.asarray(Image.open(io.BytesIO(base64.b64decode(sources[3].partition(",")[2]))))
    assert np.mean(tracks[..., 1] > tracks[..., 0] * 1.5) > 0.2  # the plan


def test_a_method_that_never_finds_itself(magloc, site_folder, folder):
    _, out, _ = magloc("eval", site_folder, folder, "--method", "pdr", "--cold", "--json")
    fused = json.loads(out)["pdr"]["fused"]
    assert (fused["claimed"], fused["coverage"]) == (0, None)


def test_a_floors_name_stays_text(site, recording):
    named = replace(site, floors=(r"<i>$\nonsense$",))
    trials = {"pdr": [run_trial(named, Settings(method="pdr"), recording, cold=False)]}
    html = page("<i>", named, trials, figures_of(trials, 3.0), 3.0)
    assert "Tracks, floor &lt;i&gt;" in html
    assert html.count("<i>") == html.count("</i>")


def test_bad_options_exit_2_and_write_nothing(magloc, site_folder, folder, tmp_path):
    precious, report = tmp_path / "walk.txt", ("--report", tmp_path / "report.html")
    precious.write_text("a recording")
    for words, cause in [
        (("--report", precious), "must end in .html"),
        (("--tum", precious), "is a file"),
        (("--wrong", "nan"), "above 0"),
        (("--method", "hlstm"), "has no hlstm model"),
        (("--plan", precious, 0, 0, 1, 1), "give --report"),
        ((*report, "--plan", precious, 0, 0, 1, 1), "cannot be read as a floor plan"),
        ((*report, "--plan", precious, 2, 0, 1, 1), "LEFT BOTTOM RIGHT TOP"),
    ]:
        status, _, err = magloc("eval", site_folder, folder, *words)
        assert status == 2
        assert cause in err
    assert [file.read_text() for file in tmp_path.iterdir()] == ["a recording"]


def test_a_fix_is_judged_at_its_own_stamp():
    marks = Waypoints(np.array([[t, t, 0, np.nan] for t in (0, 10, 20, 30.0)]), ("",) * 4)
    fixes = [Pose(t, t, 0.25, 0, np.eye(3), State.TRACKING, "", ()) for t in (9.0, 10.5, 19.0)]
    assert compare_fixes(fixes, marks).distance_m == pytest.approx([0.25, 0.25])


@pytest.fixture(scope="module")
def walks():
    return survey()


def quality_of(walks):
    registration = register(walks)
    return survey_quality(registration, site_of(registration))


def test_a_sound_survey_names_no_walk_and_predicts_its_error(walks, site, recording):
    quality = quality_of(walks)
    expected = float(re.search(r"mean ([\d.]+) m", quality.lines[1])[1])
    real = run_trial(site, Settings(), recording, cold=False).fused.distance_m.mean()
    assert quality.suspects == {}
    assert real / 3 < expected < real * 3
    assert Image.open(io.BytesIO(quality.png)).width > 500


def test_spoiled_walks_are_named(walks):
    def moved(walk, which, by):
        rows = walk.waypoints.rows.copy()
        rows[which, 1:3] += by
        return replace(walk, waypoints=replace(walk.waypoints, rows=rows))

    shifted = moved(walks[4], slice(None), (0, -8))
    quality = quality_of([walks[0], moved(walks[1], 3, (0, 6)), *walks[2:4], shifted, walks[5]])
    assert set(quality.suspects) == {1, 4}
    assert re.match("waypoints (3 and 4|4 and 5)", quality.suspects[1])
    assert "field differs" in quality.suspects[4]
    assert any(walks[4].name in line for line in quality.lines)


def test_one_walk_gives_no_estimate(walks):
    passes, expected = quality_of(walks[:1]).lines
    assert "100% walked once" in passes
    assert "unknown" in expected
