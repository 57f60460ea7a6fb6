"""Checks of the values that requests carry."""

from __future__ import annotations

import re
from typing import Any

from magloc_ros.bridge.limits import MAX_COORDINATE_M, MAX_NAME_LENGTH
from magloc_ros.errors import MaglocError

# What taking apart parsed JSON or YAML raises when that has another shape than expected.
JSON_FAULTS = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)


def number(value: Any, what: str, largest: float = MAX_COORDINATE_M) -> float:
    if type(value) not in (int, float) or not abs(value) <= largest:
        raise MaglocError(f"{what} must be a number of at most {largest:g}")
    return float(value)


def floor_name(value: Any) -> str:
    name = " ".join(value.split()) if isinstance(value, str) else ""
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        raise MaglocError(f"a floor needs a name of at most {MAX_NAME_LENGTH} characters")
    # It goes into waypoints.csv, where a spreadsheet would take these for a formula.
    if name[0] in "=+-@" and not re.fullmatch(r"[-+]\d+", name):
        raise MaglocError(f"a floor's name cannot begin with {name[0]}, unless it is a number")
    return name


def namespace_name(value: str) -> str:
    if not re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", value) or len(value) > MAX_NAME_LENGTH:
        raise MaglocError("a phone's name must be a letter, then letters, digits and underscores")
    return value
