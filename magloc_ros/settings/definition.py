"""How a setting is declared and checked."""

from __future__ import annotations

import math
from array import array
from collections.abc import Mapping
from dataclasses import Field, field
from typing import Any

from magloc_ros.errors import MaglocError


def setting(default: Any, description: str, **limits: Any) -> Any:
    """`limits` may hold `range` (low, high), `choices`, and `name` where ROS spells it apart."""
    return field(default=default, metadata={"description": description, **limits})


def parameter_name(declared: Field[Any]) -> str:
    return str(declared.metadata.get("name", declared.name))


def allowed_values(declared: Field[Any]) -> str:
    if limits := declared.metadata.get("range"):
        return f"{limits[0]} to {limits[1]}"
    return ", ".join(declared.metadata.get("choices", ()))


def widened(default: Any, value: Any) -> Any:
    """YAML reads `floor: 2` and `transform_tolerance: 1` as integers, and gives lists."""
    if isinstance(default, tuple) and isinstance(value, list | tuple | array):
        return tuple(widened(0.0, number) for number in value)
    kind: type = type(default)
    return kind(value) if type(value) is int and kind in (float, str) else value


def check(declared: Field[Any], value: Any) -> None:
    name, default = parameter_name(declared), declared.default
    if not isinstance(default, tuple):
        _check_one(name, type(default), declared.metadata, value)
    elif not isinstance(value, tuple) or len(value) != len(default):
        raise MaglocError(f"{name} must be a list of {len(default)} numbers, not {value!r}")
    else:
        for number in value:
            _check_one(name, float, declared.metadata, number)


def _check_one(name: str, kind: type, metadata: Mapping[str, Any], value: Any) -> None:
    if type(value) is not kind or (isinstance(value, float) and not math.isfinite(value)):
        raise MaglocError(f"{name} must be of type {kind.__name__}, not {value!r}")
    if (choices := metadata.get("choices")) and value not in choices:
        raise MaglocError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    if (limits := metadata.get("range")) and not limits[0] <= value <= limits[1]:
        raise MaglocError(f"{name} must be from {limits[0]} to {limits[1]}, not {value!r}")
