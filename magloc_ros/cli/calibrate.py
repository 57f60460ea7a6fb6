"""`magloc calibrate`: a magnetometer's hard and soft iron, as a config file."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from magloc_ros.calibration import calibrate
from magloc_ros.cli import options
from magloc_ros.config import settings_text
from magloc_ros.errors import MaglocError
from magloc_ros.output import replacing_file
from magloc_ros.recordings.reader import read_recording
from magloc_ros.settings import Settings

_MARK = b"# Written by `magloc calibrate`.\n"


def add_arguments(parser: ArgumentParser) -> None:
    options.add_recording(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="CONFIG.yaml")


def run(args: Namespace, settings: Settings) -> None:
    found = calibrate(read_recording(args.recording, topics=args.topic))
    settings = replace(
        settings,
        hard_iron_ut=tuple(found.hard_iron_ut.round(2).tolist()),
        soft_iron=tuple(found.soft_iron.round(4).ravel().tolist()),
    )
    with replacing_file(args.output) as draft:
        if args.output.is_file() and not args.output.read_bytes().startswith(_MARK):
            raise MaglocError(f"{args.output}: is not a calibration; name another file")
        draft.write_bytes(_MARK + settings_text(settings, defaults_too=False).encode())
    print(
        f"  hard iron   {', '.join(f'{axis:.1f}' for axis in found.hard_iron_ut)} uT\n"
        f"  soft iron   {', '.join(f'{gain:.3f}' for gain in found.soft_iron.diagonal())} "
        "on the diagonal\n"
        f"  field       {found.strength_ut:.1f} uT, steady to {found.misfit_ut:.1f}\n"
        f"Wrote {args.output}; give it as --config to whatever reads this device, `map` too"
    )
