"""Text logs in which a tag on each line says which sensor it is from."""

from __future__ import annotations

import logging
from array import array
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from magloc_ros.errors import MaglocError
from magloc_ros.recordings.files import open_leniently
from magloc_ros.recordings.limits import check_text_size
from magloc_ros.samples import Array

_log = logging.getLogger(__name__)


def read_tagged(path: Path, separator: str, tag_at: int, widths: Mapping[str, int]) -> list[Array]:
    """For each tag in `widths`, a table of that many leading numbers from each of its lines."""
    check_text_size(path)
    found = {tag: array("d") for tag in widths}
    with open_leniently(path) as file:
        for number, line in enumerate(file, start=1):
            # Loggers format numbers in the phone's locale.
            cells = line.replace(",", ".").split(separator)
            if len(cells) <= tag_at or (tag := cells.pop(tag_at).strip()) not in widths:
                continue
            width = widths[tag]
            if not line.endswith("\n") and len(cells) <= width:
                _log.warning("%s: left out line %d, which looks cut off", path, number)
                continue
            try:
                if len(cells) < width:
                    raise ValueError
                found[tag].extend(map(float, cells[:width]))
            except ValueError:
                raise MaglocError(
                    f"{path}: line {number}: {tag} needs {width} numbers: {line.strip()[:80]!r}"
                ) from None
    return [np.reshape(found[tag], (-1, width)) for tag, width in widths.items()]
