"""Every setting, defined once. ROS parameters, YAML files and the manual's table come from here."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from magloc_ros.errors import MaglocError
from magloc_ros.settings.definition import check, parameter_name, widened
from magloc_ros.settings.methods import MethodSettings
from magloc_ros.settings.motion import MotionSettings
from magloc_ros.settings.nodes import NodeSettings
from magloc_ros.settings.sensors import SensorSettings


@dataclass(frozen=True)
class Settings(NodeSettings, SensorSettings, MotionSettings, MethodSettings):
    def __post_init__(self) -> None:
        for setting in fields(self):
            check(setting, getattr(self, setting.name))
        a, b, c, d, e, f, g, h, i = self.soft_iron
        if a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g) == 0:
            raise MaglocError("calibration.soft_iron must be a matrix that has an inverse")

    def updated(self, values: Mapping[str, Any]) -> Settings:
        """A copy with the values of some parameters, named as in ROS, changed."""
        known = {parameter_name(setting): setting for setting in fields(self)}
        changes = {}
        for name, value in values.items():
            if name not in known:
                raise MaglocError(f"unknown setting {name!r}; the settings are {', '.join(known)}")
            changes[known[name].name] = widened(known[name].default, value)
        return replace(self, **changes)
