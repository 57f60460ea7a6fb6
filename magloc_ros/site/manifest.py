"""A site's manifest, and the checks of what it holds."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from magloc_ros.errors import MaglocError

FORMAT = 1
MANIFEST = "manifest.json"
_LARGEST = 1e9
_SIZES = (1e-6, 1e4)  # far wider than what a survey can give
_LEAST = {"scale_sigma": 0.0, "usual_change_ut_m": 0.0, "lever_m": -10.0}
_PAIRS = ("fine_ut", "broad_ut", "pass_ut", "ripple", "noise_ut")


def write_manifest(manifest: dict[str, Any], site: Path) -> None:
    text = json.dumps({"format": FORMAT, **manifest}, indent=2, ensure_ascii=False)
    # A recording's name need not be UTF-8, and this spells the rest of it as JSON does.
    (site / MANIFEST).write_text(f"{text}\n", "utf-8", "backslashreplace")


@contextmanager
def opened(site: Path) -> Iterator[dict[str, Any]]:
    """Yield the manifest. Whatever fails in the block is taken for damage to the site."""
    try:
        if not (site / MANIFEST).is_file():
            cause = f"is not a site: it has no {MANIFEST}" if site.exists() else "no such site"
            raise MaglocError(f"{site}: {cause}; make one with `magloc map`")
        manifest = json.loads((site / MANIFEST).read_bytes())
        if manifest["format"] != FORMAT:
            raise MaglocError(
                f"{site}: has site format version {manifest['format']!r}, and this release "
                f"reads version {FORMAT}; upgrade magloc_ros"
            )
        yield manifest
    except MaglocError:
        raise
    except Exception as error:  # of JSON, zip, zlib and NumPy's parser, with no common base
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise MaglocError(
            f"{site}: the site is damaged ({cause}); restore it, or run `magloc map` again"
        ) from error


def number(value: Any) -> float:
    if not (isinstance(value, int | float) and abs(value) < _LARGEST):
        raise ValueError(f"the manifest holds {value!r} for a number")
    return float(value)


def size(name: str, value: Any) -> float:
    """The filters divide by these, and the compiled ones would not survive a NaN."""
    if not _LEAST.get(name, _SIZES[0]) <= number(value) <= _SIZES[1]:
        raise ValueError(f"its {name} cannot be {value}")
    return float(value)


def sizes(values: dict[str, Any]) -> dict[str, Any]:
    return {
        name: (size(name, v[0]), size(name, v[1])) if name in _PAIRS else size(name, v)
        for name, v in values.items()
    }
