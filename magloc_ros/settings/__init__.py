"""Every setting, defined once. ROS parameters, YAML files and the manual's table come from here."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from magloc_ros.errors import MaglocError
from magloc_ros.settings.definition import check, parameter_name
from magloc_ros.settings.methods import MethodSettings
from magloc_ros.settings.motion import MotionSettings
from magloc_ros.settings.nodes import NodeSettings


@dataclass(frozen=True)
class Settings(NodeSettings, MotionSettings, MethodSettings):
    def __post_init__(self) -> None:
        for setting in fields(self):
            check(setting, getattr(self, setting.name))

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
