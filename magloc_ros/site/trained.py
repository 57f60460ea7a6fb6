"""The subfolders of a site that hold what was trained on its survey."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from magloc_ros.errors import MaglocError

Trained = Mapping[str, Mapping[str, bytes]]
Hashes = dict[str, dict[str, str]]


def write_trained(trained: Trained, site: Path) -> Hashes:
    hashes: Hashes = {}
    for name, files in trained.items():
        (site / name).mkdir(exist_ok=True)
        for file, content in files.items():
            (site / name / file).write_bytes(content)
        hashes[name] = {file: _hash(content) for file, content in files.items()}
    return hashes


class StoredTrained(Trained):
    """Reads a subfolder only when it is asked for, and checks it against the manifest."""

    def __init__(self, site: Path, hashes: Hashes) -> None:
        for name, files in hashes.items():
            if not all(re.fullmatch(r"\w[\w.-]*", each) for each in (name, *files.keys())):
                raise ValueError(f"the manifest names a file outside the folder {name!r}")
        self._site, self._hashes = site, hashes

    def __getitem__(self, name: str) -> dict[str, bytes]:
        return {file: self._read(name, file) for file in self._hashes[name]}

    def __contains__(self, name: object) -> bool:
        return name in self._hashes

    def __iter__(self) -> Iterator[str]:
        return iter(self._hashes)

    def __len__(self) -> int:
        return len(self._hashes)

    def _read(self, name: str, file: str) -> bytes:
        path, remedy = self._site / name / file, "restore it, or train it again with `magloc map`"
        try:
            content = path.read_bytes()
        except OSError as error:
            raise MaglocError(f"{path}: {error.strerror}; {remedy}") from error
        if _hash(content) != self._hashes[name][file]:
            raise MaglocError(f"{path}: is not the file that the manifest lists; {remedy}")
        return content


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
