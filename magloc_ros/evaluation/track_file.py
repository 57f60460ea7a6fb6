"""Tracks as a table, and in the TUM format."""

from __future__ import annotations

import csv
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from magloc_ros.output import replacing_file
from magloc_ros.samples import Array, Pose

COLUMNS = ("t", "x", "y", "yaw", "var_x", "cov_xy", "var_y", "status", "floor")


def write_track(poses: Iterable[Pose], path: Path) -> None:
    with replacing_file(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS)
        for pose in poses:
            (var_x, cov_xy, _), (_, var_y, _), _ = pose.covariance.tolist()
            place = (f"{pose.stamp:.6f}", f"{pose.x:.4f}", f"{pose.y:.4f}", f"{pose.yaw:.4f}")
            spread = (f"{var_x:.6g}", f"{cov_xy:.6g}", f"{var_y:.6g}")
            writer.writerow((*place, *spread, pose.state, _as_text(pose.floor)))


def write_tum(rows: Array, path: Path) -> None:
    """Rows of t, x, y and yaw, as `timestamp tx ty tz qx qy qz qw`."""
    stamp, x, y, yaw = rows.reshape(-1, 4).T
    table = np.column_stack([stamp, x, y, *np.zeros((3, len(x))), np.sin(yaw / 2), np.cos(yaw / 2)])
    with replacing_file(path) as draft:
        np.savetxt(draft, table, "%.6f")


def is_track(path: Path) -> bool:
    header = ",".join(COLUMNS).encode()
    with path.open("rb") as file:
        return file.read(len(header)) == header


def _as_text(name: str) -> str:
    """A spreadsheet would run a floor named like a formula; one named -1 is only a number."""
    formula = name.startswith(("=", "+", "-", "@")) and not name[1:].replace(".", "").isdigit()
    return f"'{name}" if formula else name
