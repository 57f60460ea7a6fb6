"""The settings as ROS parameters."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from magloc_ros.config import is_setting
from magloc_ros.settings import Settings
from magloc_ros.settings.definition import parameter_name


def declare_settings(node: Node, defaults: Settings) -> Settings:
    """The values that the node was given are checked by `Settings`, for the same messages."""
    given = {name: each.value for name, each in node.get_parameters_by_prefix("").items()}
    known = {parameter_name(setting): setting for setting in fields(Settings)}
    # Not an error, because a file's `/**` section may serve other nodes too.
    if unknown := sorted(filter(is_setting, given.keys() - known.keys())):
        node.get_logger().warning(f"ignoring unknown parameters: {', '.join(unknown)}")
    settings = defaults.updated({name: given[name] for name in known if name in given})
    for name, setting in known.items():
        _declare(node, name, getattr(settings, setting.name), setting.metadata)
    return settings


def declare_site(node: Node, default: Path | None) -> Path | None:
    site = str(node.get_parameter("site").value if node.has_parameter("site") else default or "")
    _declare(node, "site", site, {"description": "The folder that `magloc map` wrote."})
    return Path(site).expanduser() if site else None


def _declare(node: Node, name: str, value: Any, metadata: Mapping[str, Any]) -> None:
    descriptor = ParameterDescriptor(description=metadata["description"], read_only=True)
    if choices := metadata.get("choices"):
        descriptor.additional_constraints = f"One of {', '.join(choices)}."
    if isinstance(value, tuple):
        descriptor.additional_constraints = "{} numbers, each from {} to {}.".format(
            len(value), *metadata["range"]
        )
        value = list(value)
    elif limits := metadata.get("range"):
        low, high = map(type(value), limits)
        if isinstance(value, float):
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
        else:
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
    if node.has_parameter(name):
        node.undeclare_parameter(name)
    node.declare_parameter(name, value, descriptor, ignore_override=True)
