"""Longitude and latitude as metres east and north, on the plane that touches WGS84 at an origin."""

from __future__ import annotations

import numpy as np

from magloc_ros.recordings.recording import Waypoints
from magloc_ros.samples import Array

_SEMI_MAJOR_AXIS_M = 6_378_137.0
_FLATTENING = 1 / 298.257223563
_ECCENTRICITY_SQUARED = _FLATTENING * (2 - _FLATTENING)


def in_metres(waypoints: Waypoints, origin_lon_lat: tuple[float, float]) -> Waypoints:
    """Waypoints that are in metres already come back as they are."""
    if not waypoints.geographic:
        return waypoints
    t, longitude, latitude, yaw = waypoints.rows.T
    turn, origin_latitude = np.radians(longitude - origin_lon_lat[0]), np.radians(origin_lon_lat[1])
    from_axis, above_equator = _in_meridian_plane(np.radians(latitude))
    origin_from_axis, origin_above_equator = _in_meridian_plane(np.asarray(origin_latitude))
    outward, upward = (
        from_axis * np.cos(turn) - origin_from_axis,
        above_equator - origin_above_equator,
    )
    east = from_axis * np.sin(turn)
    north = upward * np.cos(origin_latitude) - outward * np.sin(origin_latitude)
    return Waypoints(np.column_stack([t, east, north, yaw]), waypoints.floors)


def _in_meridian_plane(latitude: Array) -> tuple[Array, Array]:
    normal = _SEMI_MAJOR_AXIS_M / np.sqrt(1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2)
    return normal * np.cos(latitude), normal * (1 - _ECCENTRICITY_SQUARED) * np.sin(latitude)
