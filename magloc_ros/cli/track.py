"""`magloc track`"""

from __future__ import annotations

from argparse import Namespace

from magloc_ros.evaluation.track_file import write_track
from magloc_ros.localizer import Localizer
from magloc_ros.recordings.reader import read_recording
from magloc_ros.samples import Start
from magloc_ros.settings import Settings
from magloc_ros.site.store import load_site


def run(args: Namespace, settings: Settings) -> None:
    site = load_site(args.site)
    recording = read_recording(args.recording, topics=args.topic)
    start = Start(*args.start) if args.start else None
    write_track(Localizer(site, settings).track(recording, start), args.output)
