"""How a setting is declared and checked."""

from __future__ import annotations

import math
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


def check(declared: Field[Any], value: Any) -> None:
    name, kind = parameter_name(declared), type(declared.default)
    if type(value) is not kind or (isinstance(value, float) and not math.isfinite(value)):
        raise MaglocError(f"{name} must be of type {kind.__name__}, not {value!r}")
    if (choices := declared.metadata.get("choices")) and value not in choices:
        raise MaglocError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    if (limits := declared.metadata.get("range")) and not limits[0] <= value <= limits[1]:
        raise MaglocError(f"{name} must be from {limits[0]} to {limits[1]}, not {value!r}")
