"""How large a recording may be. Sizes are checked before anything is read."""

from __future__ import annotations

from pathlib import Path

from magloc_ros.errors import MaglocError

MAX_HOURS = 24
MAX_TEXT_BYTES = 10**9
MAX_MESSAGES = 10**7  # on one topic of a bag


def check_text_size(path: Path) -> None:
    if (size := path.stat().st_size) > MAX_TEXT_BYTES:
        raise MaglocError(
            f"{path}: is {size / 1e9:.1f} GB, over the limit of {MAX_TEXT_BYTES / 1e9:g} GB; "
            "split the recording"
        )
