"""Settings from a ROS parameter file, so that one file serves the nodes and the commands."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

from magloc_ros.errors import MaglocError
from magloc_ros.settings import Settings
from magloc_ros.settings.definition import allowed_values, parameter_name

_NODES = ("magloc", "steps", "heading", "locator", "fusion")
_WILDCARDS = ("*", "**")
_SECTION = "ros__parameters"
_MOST_BYTES = 200_000
_MOST_ALIASES = 20  # each may double what the file stands for


def load_settings(path: Path | None) -> Settings:
    """The defaults, changed by what the file gives to every node and then to ours by name."""
    if path is None:
        return Settings()
    try:
        sections = list(_sections(_parse(path)))
        if not any(node in _WILDCARDS + _NODES for node, _ in sections):
            raise MaglocError(f"no settings found; they go under '/**:' and then '{_SECTION}:'")
        return Settings().updated(_merge(sections, _WILDCARDS) | _merge(sections, _NODES))
    except MaglocError as error:
        raise MaglocError(f"{path}: {error}") from error
    except RecursionError:
        raise MaglocError(f"{path}: holds itself, or is nested too deeply") from None
    except (OverflowError, ValueError):  # of an integer that becomes a float or a text
        raise MaglocError(f"{path}: holds a number that is far too long") from None


def save_settings(settings: Settings, path: Path) -> None:
    path.write_text(settings_text(settings), encoding="utf-8")


def settings_text(settings: Settings, defaults_too: bool = True) -> str:
    """A commented ROS parameter file."""
    lines = ["/**:", f"  {_SECTION}:"]
    for setting in fields(settings):
        if not defaults_too and getattr(settings, setting.name) == setting.default:
            continue
        lines.append(f"    # {setting.metadata['description']}")
        if allowed := allowed_values(setting):
            lines.append(f"    # Allowed: {allowed}.")
        value = json.dumps(getattr(settings, setting.name), ensure_ascii=False)
        lines += [f"    {parameter_name(setting)}: {value}", ""]
    return "\n".join(lines)


def is_setting(parameter: str) -> bool:
    """False for the parameters that a node takes beside its settings."""
    return parameter.split(".")[0] not in (
        "site",
        "use_sim_time",
        "start_type_description_service",
        "qos_overrides",
    )


def _parse(path: Path) -> Any:
    import yaml

    class Loader(yaml.SafeLoader):
        """Reads 1e-3 as a number, as ROS does and YAML 1.1 does not."""

    exponent = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$")
    Loader.add_implicit_resolver("tag:yaml.org,2002:float", exponent, list("-+.0123456789"))
    try:
        with path.open("rb") as file:
            text = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise MaglocError(error.strerror) from error
    if len(text) > _MOST_BYTES:
        raise MaglocError(f"is over the limit of {_MOST_BYTES // 1000} kB for a parameter file")
    try:
        if sum(type(token) is yaml.AliasToken for token in yaml.scan(text)) <= _MOST_ALIASES:
            return yaml.load(text, Loader)
    except Exception as error:  # PyYAML passes on whatever int(), date() and the like raise
        raise MaglocError(f"not YAML: {' '.join(str(error).split())}") from error
    raise MaglocError(f"has over {_MOST_ALIASES} aliases, and ROS allows none; write them out")


def _sections(tree: Any, node: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """Each node's name, without its namespace, and its parameters."""
    if isinstance(tree, dict):
        for key, branch in tree.items():
            if key == _SECTION and isinstance(branch, dict):
                yield node, dict(_dotted(branch))
            else:
                yield from _sections(branch, str(key).rpartition("/")[2])


def _dotted(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _merge(sections: list[tuple[str, dict[str, Any]]], nodes: tuple[str, ...]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for values in (values for node, values in sections if node in nodes):
        for name in filter(is_setting, values):
            if name in merged and merged[name] != values[name]:
                raise MaglocError(f"{name} is both {merged[name]!r} and {values[name]!r}")
            merged[name] = values[name]
    return merged
