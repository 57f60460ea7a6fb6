"""Whatever is written is read back: recordings in each format and dialect, and sites."""

import csv
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from properties import angles, between, decades, seeded, seeds

from magloc_ros.recordings.bag_writer import write_bag
from magloc_ros.recordings.plain import write_plain
from magloc_ros.recordings.reader import read_recording
from magloc_ros.recordings.recording import Recording, Waypoints
from magloc_ros.site.character import Gait
from magloc_ros.site.store import load_site, save_site

letters = st.characters(categories=["L", "N", "P", "S"]) | st.sampled_from(',;"|/#\\ ')
names = st.text(letters, max_size=8).map(lambda text: " ".join(text.split()))


@st.composite
def recordings(draw):
    rng = np.random.default_rng(draw(seeds))
    begin = draw(st.sampled_from([0.0, 1.7e9]) | between(-1e5, 2e9))

    def table(*means):
        hz = draw(st.integers(20, 60))
        stamps = begin + (np.arange(hz) + rng.uniform(0, 0.5, hz)) / hz
        return np.column_stack([stamps, rng.normal(means, 0.5, (hz, len(means)))])

    motion = {"odom": table(5e5, -40, 0)} if draw(st.booleans()) else {}
    if not motion or draw(st.booleans()):
        motion["imu"] = table(0, 3, 9, 0, 0, 0)
    place = st.tuples(between(-180, 180), between(-90, 90), between(-3, 3) | st.just(np.nan))
    places = draw(st.lists(place, max_size=4))
    rows = np.reshape([(begin + i / 4, *each) for i, each in enumerate(places)], (-1, 4))
    marks = Waypoints(rows, tuple(draw(names) for _ in rows), bool(places) and draw(st.booleans()))
    return Recording("walk", table(20, -5, -40), waypoints=marks, **motion)


def assert_same(read, written, within=0.0):
    for table in ("mag", "imu", "odom"):
        np.testing.assert_allclose(getattr(read, table), getattr(written, table), 0, within)
    np.testing.assert_allclose(read.waypoints.rows, written.waypoints.rows, 0, within)
    assert read.waypoints.floors == written.waypoints.floors
    assert read.waypoints.geographic == written.waypoints.geographic


@seeded(40)
@given(recordings())
def test_a_plain_folder_and_a_bag_give_the_recording_back(recording):
    with TemporaryDirectory() as scratch:
        write_plain(recording, plain := Path(scratch, "plain"))
        assert_same(read_recording(plain), recording)
        write_bag(recording, bag := Path(scratch, "bag"))
        assert_same(read_recording(bag), recording, within=1e-9)


dialects = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "lineterminator": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    }
)
HABITS = ("decimal comma", "capitals", "title", "extra column", "blank row", "shuffled", "BOM")


@seeded(80)
@given(recordings(), dialects, st.sets(st.sampled_from(HABITS)), st.randoms(use_true_random=True))
def test_every_dialect_gives_the_same_recording(recording, dialect, habits, random):
    with TemporaryDirectory() as scratch:
        write_plain(recording, Path(scratch))
        for path in list(Path(scratch).iterdir()):
            header, *rows = csv.reader(path.read_text("utf-8").splitlines())
            numbers = len(header) - ("floor" in header)
            for row in rows * ("decimal comma" in habits):
                row[:numbers] = [cell.replace(".", ",") for cell in row[:numbers]]
            if "shuffled" in habits:
                random.shuffle(rows)
            rows.insert(0, [name.upper() for name in header] if "capitals" in habits else header)
            rows = [row + ["a note"] * ("extra column" in habits) for row in rows]
            order = random.sample(range(len(rows[0])), len(rows[0]))
            rows = [[row[column] for column in order] for row in rows]
            if "blank row" in habits:
                rows.insert(random.randint(0, len(rows)), random.choice([[], [""] * len(order)]))
            encoding = "utf-8-sig" if "BOM" in habits else "utf-8"
            with path.open("w", encoding=encoding, newline="") as file:
                csv.writer(file, **dialect).writerows([["Hall 2"]] * ("title" in habits) + rows)
        assert_same(read_recording(Path(scratch)), recording)


@seeded(15)
@given(
    st.lists(recordings(), min_size=1, max_size=3),
    st.fixed_dictionaries(
        {
            "floors": st.tuples(names),
            "wheeled": st.booleans(),
            "origin": st.none() | st.tuples(between(-180, 180), between(-90, 90)),
            "north": angles,
            "gait": st.builds(Gait, *[decades(-2, 1)] * 5),
            "offset_sigma_ut": decades(-1, 2),
            "trained": st.dictionaries(
                st.sampled_from(["dtw", "hlstm-published", "heading"]),
                st.dictionaries(st.sampled_from(["model.json", "a.onnx"]), st.binary(), min_size=1),
            ),
        }
    ),
    st.complex_numbers(max_magnitude=10),
)
def test_a_stored_site_is_the_same_site(site, survey, changes, lever_m):
    survey = [replace(each, name=f"é {i}", lever_m=lever_m) for i, each in enumerate(survey)]
    site = replace(site, read_survey=lambda: survey, **changes)
    with TemporaryDirectory() as scratch:
        save_site(site, Path(scratch))
        stored = load_site(Path(scratch))
        for name in (*changes, "texture"):
            assert getattr(stored, name) == getattr(site, name)
        for name in ("cell_m", "corner", "index", "tiles", "trails", "likeness"):
            assert np.array_equal(getattr(stored.field, name), getattr(site.field, name))
        for kept, walked in zip(stored.read_survey(), survey, strict=True):
            assert (kept.name, kept.lever_m) == (walked.name, lever_m)
            assert_same(kept, walked)
