"""Read a recording of any format."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from magloc_ros.errors import MaglocError
from magloc_ros.recordings import getsensordata, indoor_competition, plain
from magloc_ros.recordings.recording import Recording
from magloc_ros.recordings.tagged_log import opening
from magloc_ros.recordings.validation import validated

_BAG_SUFFIXES = (".bag", ".mcap", ".db3")
_FORMATS = (
    "a folder with mag.csv and imu.csv or odom.csv, a rosbag, "
    "an Indoor Location Competition trace or a GetSensorData log"
)


def read_recording(
    path: Path, waypoints: Path | None = None, topics: Collection[str] = ()
) -> Recording:
    """Read and validate. Warnings go to the `magloc_ros.recordings` logger.

    The table at `waypoints` replaces the recording's own. `topics` chooses among a bag's.
    """
    try:
        recording = _read(path, topics, with_waypoints=waypoints is None)
        if waypoints is not None:
            recording = replace(recording, waypoints=plain.read_waypoints(waypoints))
            if not recording.waypoints:
                raise MaglocError(f"{waypoints}: holds no waypoints")
    except OSError as error:
        raise MaglocError(f"{error.filename or path}: {error.strerror or error}") from error
    return validated(recording)


def _read(path: Path, topics: Collection[str], *, with_waypoints: bool) -> Recording:
    if path.is_dir():
        return _read_folder(path, topics, with_waypoints=with_waypoints)
    if not path.stat().st_size:
        raise MaglocError(f"{path}: is empty")
    if path.suffix in _BAG_SUFFIXES:
        return _read_bag(path, topics)
    if path.name.lower() in plain.FILE_NAMES:
        raise MaglocError(f"{path}: is one table of a recording; name its folder instead")
    text = opening(path)
    if indoor_competition.is_trace(text):
        return indoor_competition.read_trace(path)
    if getsensordata.is_log(text):
        return getsensordata.read_log(path)
    raise MaglocError(f"{path}: is not a recording; expected {_FORMATS} (text in UTF-8)")


def _read_folder(folder: Path, topics: Collection[str], *, with_waypoints: bool) -> Recording:
    files = sorted(folder.iterdir())
    names = {file.name.lower() for file in files}
    bags = [file for file in files if file.suffix in _BAG_SUFFIXES]
    if "mag.csv" not in names:
        if "metadata.yaml" in names:
            return _read_bag(folder, topics)
        if len(bags) == 1:
            return _read_bag(bags[0], topics)
        if bags:
            raise MaglocError(
                f"{folder}: holds {len(bags)} bag files and no metadata.yaml; name one"
            )
    if names & plain.FILE_NAMES:
        return plain.read_plain(folder, with_waypoints=with_waypoints)
    cause = "is not a recording" if files else "is empty"
    raise MaglocError(f"{folder}: {cause}; expected {_FORMATS}")


def _read_bag(path: Path, topics: Collection[str]) -> Recording:
    # Importing rosbags takes longer than reading a short walk in any other format.
    from magloc_ros.recordings.bag_reader import read_bag

    return read_bag(path, topics)
