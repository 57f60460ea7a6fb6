"""Error bounds on real recordings, none of which the tested site was built from."""

from dataclasses import replace

from magloc_ros.evaluation.metrics import compare, summarise
from magloc_ros.localizer import Localizer
from magloc_ros.recordings.geographic import in_metres
from magloc_ros.recordings.reader import read_recording
from magloc_ros.samples import Start
from magloc_ros.site.build import build_site
from magloc_ros.smoothing import smoothed


def figures(site, recordings, cold=False, smooth=False):
    found = []
    for recording in recordings:
        marks = in_metres(recording.waypoints, site.origin)
        start = None if cold else Start(*marks.rows[0, 1:3])
        unmarked = replace(recording, waypoints=marks.take([]))
        poses = list(Localizer(site).track(unmarked, start))
        found.append(compare(smoothed(poses, site.gait, False) if smooth else poses, marks))
    return summarise(found)


def test_the_museum_with_another_phone(data):
    files = sorted(data("museum").glob("*.txt"))
    first = [b"SM-G930F" in file.read_bytes()[:1000] for file in files]
    site = build_site([read_recording(f) for f, mine in zip(files, first, strict=True) if mine])
    walks = [read_recording(f) for f, mine in zip(files, first, strict=True) if not mine][::2]
    known = figures(site, walks)
    assert known["mean"] < 0.7
    assert known["claimed"] > 0.9
    assert known["coverage"] > 0.85
    assert figures(site, walks, smooth=True)["mean"] < known["mean"]
    assert figures(site, walks, cold=True)["median"] < 0.7


def test_a_mall_floor(data):
    files = sorted((data("mall") / "site1" / "F2" / "path_data_files").glob("*.txt"))
    site = build_site([read_recording(file) for i, file in enumerate(files) if i % 5])
    known = figures(site, map(read_recording, files[::5]))
    assert known["mean"] < 4.0
    assert known["median"] < 2.6
