"""Text files, in a folder or in a zip. Nothing is unpacked to disk."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from magloc_ros.errors import MaglocError
from magloc_ros.recordings.limits import (
    MAX_EXPANSION,
    MAX_ZIP_MEMBERS,
    check_size,
    check_text_size,
)

Source = Path | zipfile.Path
ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError)
_SMALL_BYTES = 10**6


def files_in(folder: Source) -> dict[str, Source]:
    """By name in lower case, without the hidden ones that macOS adds."""
    entries: dict[str, Source] = {entry.name: entry for entry in folder.iterdir()}
    return {n.lower(): entries[n] for n in sorted(entries) if not n.startswith((".", "__MACOSX"))}


def read_blocks(path: Source) -> list[str]:
    """The text in runs of whole lines, which take far less memory than a list of lines."""
    if isinstance(path, Path):
        check_text_size(path)
    try:
        with path.open(encoding="utf-8-sig") as file:
            # Read whole, a zip's member is inflated before its stated size is applied.
            return list(iter(lambda: file.read(2**16) + file.readline(), ""))
    except UnicodeDecodeError as error:
        raise MaglocError(f"{path}: is not UTF-8 text; save it as CSV UTF-8") from error


def open_leniently(path: Source) -> IO[str]:
    # Radio names, which are skipped, may hold any bytes.
    return path.open(encoding="utf-8-sig", errors="replace")


def opening(path: Source) -> str:
    """Enough of a file to hold its header and first samples."""
    with open_leniently(path) as file:
        return file.read(65_536)


@contextmanager
def zipped_folder(path: Path) -> Iterator[zipfile.Path]:
    """The zip's top, or the one folder that is there."""
    try:
        with zipfile.ZipFile(path) as archive:
            _check_members(path, archive.infolist())
            folder = zipfile.Path(archive)
            while len(inside := list(files_in(folder).values())) == 1 and inside[0].is_dir():
                folder /= inside[0].name
            yield folder
    except ZIP_FAULTS as error:
        raise MaglocError(f"{path}: is not a readable zip: {error}") from error


def _check_members(path: Path, members: list[zipfile.ZipInfo]) -> None:
    if len(members) > MAX_ZIP_MEMBERS:
        raise MaglocError(f"{path}: holds {len(members):,} files, over {MAX_ZIP_MEMBERS:,}")
    for member in members:
        if not member.filename.lower().endswith(".csv"):
            continue
        name = f"{path}/{member.filename}"
        check_size(name, member.file_size)
        if member.file_size > max(_SMALL_BYTES, MAX_EXPANSION * member.compress_size):
            raise MaglocError(
                f"{name}: unpacks to {member.file_size / 1e6:.0f} MB, over the limit of "
                f"{MAX_EXPANSION} times its size in the zip"
            )
        # Python bounds the output of no other method.
        plain = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if member.flag_bits & 1 or not plain:
            raise MaglocError(f"{name}: is encrypted or unusually compressed; unzip it first")
