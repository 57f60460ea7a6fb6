"""Every setting, defined once. ROS parameters, YAML files and the manual's table come from here."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields, replace
from typing import Any

from magloc_ros.errors import MaglocError

METHODS = ("field", "pdr")


def _setting(default: Any, description: str, **limits: Any) -> Any:
    """`limits` may hold `range` (low, high), `choices`, and `name` where ROS spells it apart."""
    return field(default=default, metadata={"description": description, **limits})


@dataclass(frozen=True)
class Settings:
    method: str = _setting("field", "How fixes are made.", choices=METHODS)
    floor: str = _setting("", "The floor that a start pose is on; empty means any floor.")
    particles: int = _setting(1000, "Hypotheses kept while tracking.", range=(100, 100_000))
    search_particles: int = _setting(
        60_000, "The most hypotheses kept while searching.", range=(1000, 1_000_000)
    )
    seed: int = _setting(0, "The same seed and input give the same output.", range=(0, 2**31 - 1))

    # The rest concern the nodes alone. Where AMCL has the same setting, this is its name.
    global_frame_id: str = _setting("map", "The frame of the site.")
    odom_frame_id: str = _setting("odom", "The frame of the steps or the wheel odometry.")
    base_frame_id: str = _setting("base_link", "The frame of the walker or robot.")
    tf_broadcast: bool = _setting(True, "Whether to publish on /tf.")
    transform_tolerance: float = _setting(
        1.0, "Seconds by which the transform from map to odom is dated ahead.", range=(0.0, 10.0)
    )
    set_initial_pose: bool = _setting(False, "Start at initial_pose instead of searching the site.")
    initial_x: float = _setting(0.0, "The start's x in metres.", name="initial_pose.x")
    initial_y: float = _setting(0.0, "The start's y in metres.", name="initial_pose.y")
    initial_yaw: float = _setting(
        0.0,
        "The start's direction of travel, in radians counter-clockwise from the site's x axis.",
        name="initial_pose.yaw",
        range=(-6.3, 6.3),
    )
    initial_yaw_known: bool = _setting(
        True, "False starts from x and y alone.", name="initial_pose.yaw_known"
    )
    reliable_sensors: bool = _setting(
        False, "Subscribe to sensors reliably, for a replay. Best-effort drivers then go unheard."
    )

    def __post_init__(self) -> None:
        for setting in fields(self):
            _check(setting, getattr(self, setting.name))

    def updated(self, values: Mapping[str, Any]) -> Settings:
        """A copy with the values of some parameters, named as in ROS, changed."""
        known = {parameter_name(setting): setting for setting in fields(self)}
        changes = {}
        for name, value in values.items():
            if name not in known:
                raise MaglocError(f"unknown setting {name!r}; the settings are {', '.join(known)}")
            kind: type = type(known[name].default)
            # YAML reads `floor: 2` and `transform_tolerance: 1` as integers.
            widen = type(value) is int and kind in (float, str)
            changes[known[name].name] = kind(value) if widen else value
        return replace(self, **changes)


def parameter_name(setting: Field[Any]) -> str:
    return str(setting.metadata.get("name", setting.name))


def allowed_values(setting: Field[Any]) -> str:
    if limits := setting.metadata.get("range"):
        return f"{limits[0]} to {limits[1]}"
    return ", ".join(setting.metadata.get("choices", ()))


def _check(setting: Field[Any], value: Any) -> None:
    name, kind = parameter_name(setting), type(setting.default)
    if type(value) is not kind or (isinstance(value, float) and not math.isfinite(value)):
        raise MaglocError(f"{name} must be of type {kind.__name__}, not {value!r}")
    if (choices := setting.metadata.get("choices")) and value not in choices:
        raise MaglocError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    if (limits := setting.metadata.get("range")) and not limits[0] <= value <= limits[1]:
        raise MaglocError(f"{name} must be from {limits[0]} to {limits[1]}, not {value!r}")
