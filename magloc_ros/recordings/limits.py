"""How large a recording may be. Sizes are checked before anything is read."""

from __future__ import annotations

from pathlib import Path

from magloc_ros.errors import MaglocError

MAX_HOURS = 24
MAX_TEXT_BYTES = 10**9
MAX_MESSAGES = 10**7  # on one topic of a bag
MAX_ZIP_MEMBERS = 10_000
MAX_EXPANSION = 100  # of a large table in a zip; sensor readings shrink about threefold


def check_text_size(path: Path) -> None:
    check_size(str(path), path.stat().st_size)


def check_size(name: str, size: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise MaglocError(
            f"{name}: is {size / 1e9:.1f} GB, over the limit of {MAX_TEXT_BYTES / 1e9:g} GB; "
            "split the recording"
        )
