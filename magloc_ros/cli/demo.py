"""`magloc demo`: the whole job on a simulated building."""

from __future__ import annotations

import signal
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np

from magloc_ros.config import save_settings
from magloc_ros.errors import MaglocError
from magloc_ros.evaluation.picture import draw_site
from magloc_ros.localizer import Localizer
from magloc_ros.nodes.children import isolate
from magloc_ros.nodes.process import has_ros
from magloc_ros.output import replacing_folder
from magloc_ros.recordings.bag_writer import write_bag
from magloc_ros.recordings.reader import read_recording
from magloc_ros.samples import Array, State
from magloc_ros.settings import Settings
from magloc_ros.simulation import scenario
from magloc_ros.site.build import build_site
from magloc_ros.site.store import PICTURE, load_site, save_site

_SITE, _BAG, _CONFIG, _PICTURE = "site", "visit", "config.yaml", "track.png"
_MARK = ".magloc-demo"
_RATE = 10.0


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, default=Path("magloc-demo"), metavar="FOLDER")


def run(args: Namespace, settings: Settings) -> None:
    output = Path(args.output)
    # Unwind as for Ctrl-C, or the nodes would outlive the demo.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with replacing_folder(output) as draft:
        _refuse_other_content(output)
        (draft / _MARK).touch()
        _say("Everything here is simulated: the building, the walker and the sensors.")
        survey = scenario.survey()
        _say(f"Mapping the field from {len(survey)} survey walks.")
        site = build_site(survey)
        save_site(site, draft / _SITE, {PICTURE: draw_site(site)})

        visit, truth = scenario.visit()
        write_bag(visit, draft / _BAG)
        track = _localize(draft, replace(settings, set_initial_pose=False, tf_broadcast=False))
        if not len(track):
            raise MaglocError(f"the {settings.method} method never found the simulated walker")
        _report(track, truth)
        tracks = {"truth": truth[:, 1:3], "magloc": track[:, 1:]}
        (draft / _PICTURE).write_bytes(draw_site(site, tracks))
    _say(f"Saved a picture of the map and the track as {output / _PICTURE}")


def _localize(folder: Path, settings: Settings) -> Array:
    """The t, x and y of each pose while tracking."""
    save_settings(settings, folder / _CONFIG)
    if has_ros():
        from magloc_ros.nodes.replay import replay

        _say("Playing a new walk to the four nodes, over DDS on loopback.")
        isolate()
        fixes = replay(folder / _SITE, folder / _BAG, folder / _CONFIG, _RATE)
        return np.array([fix[:3] for fix in fixes])
    _say("ROS 2 was not found, so a new walk goes through the same stages without nodes.")
    poses = Localizer(load_site(folder / _SITE), settings).track(read_recording(folder / _BAG))
    return np.array([pose[:3] for pose in poses if pose.state is State.TRACKING])


def _report(track: Array, truth: Array) -> None:
    t, x, y = track.T
    true_x, true_y = (np.interp(t, truth[:, 0], truth[:, axis]) for axis in (1, 2))
    errors = np.hypot(x - true_x, y - true_y)
    _say(
        f"With no start given, it found the walker after {t[0] - truth[0, 0]:.1f} s. "
        f"Error from then on: mean {errors.mean():.2f} m, worst {errors.max():.2f} m."
    )


def _refuse_other_content(folder: Path) -> None:
    names = {entry.name for entry in folder.iterdir()} if folder.exists() else set()
    others = names - {_SITE, _BAG, _CONFIG, _PICTURE, _MARK} if _MARK in names else names
    if others:
        raise MaglocError(
            f"{folder}: holds {min(others)}, which the demo did not write; name another folder"
        )


def _say(line: str) -> None:
    print(line, flush=True)
