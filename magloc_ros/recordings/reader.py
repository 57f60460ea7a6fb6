"""Read a recording of any format."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from magloc_ros.errors import MaglocError
from magloc_ros.recordings import getsensordata, indoor_competition, phyphox, plain, sensor_logger
from magloc_ros.recordings.files import Source, files_in, opening, zipped_folder
from magloc_ros.recordings.points import Point, is_points_table, read_points
from magloc_ros.recordings.recording import Recording
from magloc_ros.recordings.validation import validated

_BAG_SUFFIXES = (".bag", ".bag.active", ".mcap", ".db3")
_FORMATS = (
    "a folder with mag.csv and imu.csv or odom.csv, a rosbag, a Sensor Logger or phyphox export "
    "as CSV, an Indoor Location Competition trace or a GetSensorData log"
)


def read_recording(
    path: Path, waypoints: Path | None = None, topics: Collection[str] = ()
) -> Recording:
    """Read and validate. Warnings go to the `magloc_ros.recordings` logger.

    The table at `waypoints` replaces the recording's own, or names the places of its annotations.
    `topics` chooses among a bag's.
    """
    return validated(read_unchecked(path, waypoints, topics))


def read_unchecked(path: Path, waypoints: Path | None, topics: Collection[str]) -> Recording:
    try:
        if waypoints is None:
            return _read(path, topics, {}, with_waypoints=True)
        if is_points_table(waypoints):
            recording = _read(path, topics, read_points(waypoints), with_waypoints=False)
            if not recording.waypoints:
                raise MaglocError(f"{path}: has no annotation that names a point of {waypoints}")
            return recording
        if not (marks := plain.read_waypoints(waypoints)):
            raise MaglocError(f"{waypoints}: holds no waypoints")
        return replace(_read(path, topics, {}, with_waypoints=False), waypoints=marks)
    except OSError as error:
        raise MaglocError(f"{error.filename or path}: {error.strerror or error}") from error


def _read(
    path: Path, topics: Collection[str], points: Mapping[str, Point], *, with_waypoints: bool
) -> Recording:
    if path.is_dir():
        if bag := _bag_in(path):
            return _read_bag(bag, topics)
        return _read_tables(str(path), path, points, with_waypoints=with_waypoints)
    if not path.stat().st_size:
        raise MaglocError(f"{path}: is empty")
    if path.name.endswith(_BAG_SUFFIXES):
        return _read_bag(path, topics)
    if path.suffix.lower() == ".zip":
        with zipped_folder(path) as folder:
            return _read_tables(str(path), folder, points, with_waypoints=with_waypoints)
    alone = {path.name.lower(): path}
    if plain.FILE_NAMES & {*alone} or sensor_logger.is_export(alone) or phyphox.sensor_files(alone):
        raise MaglocError(f"{path}: is one table of a recording; name its folder instead")
    text = opening(path)
    if indoor_competition.is_trace(text):
        return indoor_competition.read_trace(path)
    if getsensordata.is_log(text):
        return getsensordata.read_log(path)
    raise MaglocError(f"{path}: is not a recording; expected {_FORMATS} (text in UTF-8)")


def _bag_in(folder: Path) -> Path | None:
    names = files_in(folder)
    if "mag.csv" in names:
        return None
    if "metadata.yaml" in names:
        return folder
    bags = [file for file in folder.iterdir() if file.name.endswith(_BAG_SUFFIXES)]
    if len(bags) > 1:
        raise MaglocError(
            f"{folder}: holds {len(bags)} bag files and no metadata.yaml; name one, or if they are "
            "parts of one rosbag2, run `ros2 bag reindex` on the folder"
        )
    return bags[0] if bags else None


def _read_tables(
    name: str, folder: Source, points: Mapping[str, Point], *, with_waypoints: bool
) -> Recording:
    files = files_in(folder)
    if "mag.csv" not in files and sensor_logger.is_export(files):
        recording = sensor_logger.read_export(name, files, points)
    elif "mag.csv" not in files and phyphox.sensor_files(files):
        recording = phyphox.read_export(name, files)
    elif plain.FILE_NAMES & {*files}:
        recording = plain.read_plain(name, files)
    else:
        cause = "is not a recording" if files else "is empty"
        raise MaglocError(f"{name}: {cause}; expected {_FORMATS}")
    if with_waypoints and "waypoints.csv" in files:
        return replace(recording, waypoints=plain.read_waypoints(files["waypoints.csv"]))
    return recording


def _read_bag(path: Path, topics: Collection[str]) -> Recording:
    # Importing rosbags takes longer than reading a short walk in any other format.
    from magloc_ros.recordings.bag_reader import read_bag

    return read_bag(path, topics)
