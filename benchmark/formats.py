"""How fast each format is read, and the commands that only read or write one. All simulated."""

from __future__ import annotations

import shutil
import time
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from benchmark.timing import timed
from magloc_ros.recordings.reader import read_recording
from magloc_ros.recordings.recording import Recording
from magloc_ros.samples import Array

IMU_HZ, MAG_HZ = 100, 50


def formats(scratch: Path) -> None:
    for name, seconds, runs in (("30 s", 30, 3), ("an hour", 3600, 1)):
        folder = scratch / f"formats-{seconds}"
        paths = _written(_tumbled(seconds), folder)
        plain, paths["MCAP bag"] = paths["plain folder"], folder / "bag"
        for command, *words in (
            ("check",),
            ("convert", "-o", folder / "bag"),
            ("calibrate", "-o", folder / "iron.yaml"),
        ):
            timed(f"`magloc {command}`, {name}", command, plain, *words, data_s=seconds, runs=runs)
        for form, path in paths.items():
            wall, cpu = min(_reading(path) for _ in range(runs))
            print(
                f"| `read_recording`, {form}, {name} | {wall:.3f} s | {cpu:.3f} s CPU | "
                f"| {seconds} s, {seconds / wall:.0f} x |",
                flush=True,
            )
        shutil.rmtree(folder)


def _reading(path: Path) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    read_recording(path)
    return time.perf_counter() - wall, time.process_time() - cpu


def _tumbled(seconds: int) -> Recording:
    """A phone that is turned about in one place, so that it can be calibrated too."""
    rng, t = np.random.default_rng(0), np.arange(seconds * IMU_HZ) / IMU_HZ
    phone = Rotation.from_euler("ZYX", np.outer(t, [1.3, 0.51, 0.93])).inv()
    imu = np.c_[t, phone.apply([0, 0, 9.81]), rng.normal(0, 1, (len(t), 3))]
    mag = np.c_[t, phone.apply([22, 0, -42]) + rng.normal([30, -20, 10], 0.4, (len(t), 3))]
    return Recording("tumbled", mag[:: IMU_HZ // MAG_HZ], imu)


def _written(recording: Recording, folder: Path) -> dict[str, Path]:
    sensors = recording.imu[:, :4], recording.imu[:, [0, 4, 5, 6]], recording.mag
    _add(folder / "plain/imu.csv", "t,ax,ay,az,gx,gy,gz", ",".join(["%.6f"] * 7), recording.imu)
    _add(folder / "plain/mag.csv", "t,mx,my,mz", ",".join(["%.6f"] * 4), recording.mag)
    for rows, (file, unit, tag, short) in zip(sensors, _NAMES, strict=True):
        t = rows[:, 0]
        header = "time,seconds_elapsed,x,y,z"
        _add(folder / f"logger/{file}.csv", header, "%d" + ",%.6f" * 4, np.c_[t * 1e9, rows])
        header = f"Time (s);X ({unit});Y ({unit});Z ({unit})"
        _add(folder / f"phyphox/{file}.csv", header, ";".join(["%.9E"] * 4), rows, point=",")
        line = f"%d\tTYPE_{tag}\t%.6f\t%.6f\t%.6f\t3"
        _add(folder / "trace.txt", "#", line, rows * [1000, 1, 1, 1])
        _add(folder / "log.txt", "%", f"{short}{';%.5f' * 5};3", np.c_[t, rows])
    return {
        "plain folder": folder / "plain",
        "Sensor Logger zip": Path(shutil.make_archive(f"{folder}/app", "zip", folder / "logger")),
        "phyphox, decimal commas": folder / "phyphox",
        "competition trace": folder / "trace.txt",
        "GetSensorData log": folder / "log.txt",
    }


_NAMES = (
    ("TotalAcceleration", "m/s^2", "ACCELEROMETER", "ACCE"),
    ("Gyroscope", "rad/s", "GYROSCOPE", "GYRO"),
    ("Magnetometer", "µT", "MAGNETIC_FIELD", "MAGN"),
)


def _add(path: Path, header: str, line: str, rows: Array, point: str = ".") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    body = (f"{line}\n" * len(rows)) % tuple(rows.ravel().tolist())
    with path.open("a", encoding="utf-8") as file:
        file.write(f"{header}\n{body.replace('.', point)}")
