"""Output that appears whole or not at all, even when the process is killed."""

from __future__ import annotations

import ctypes
import errno
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from magloc_ros.errors import MaglocError

_AT_FDCWD = -100  # Linux's
_EXCHANGE = 2  # RENAME_EXCHANGE on Linux, RENAME_SWAP on macOS
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP)
_PARTIAL = ".magloc-partial-"
_ABANDONED_S = 24 * 3600  # no output takes nearly this long to write


@contextmanager
def replacing_file(path: Path) -> Iterator[Path]:
    """Yield a path to write, named as the target is; it becomes `path` if the block succeeds."""
    with _writing(path):
        if path.is_dir():
            raise MaglocError(f"{path}: is a folder; name a file to write")
        if path.exists() and not path.is_file():
            yield path  # a device or a pipe, such as /dev/stdout, must stay what it is
            return
        with _staged(path) as (draft, target):
            yield draft
            _settle(draft, target)
            draft.replace(target)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder to fill; it becomes `path` if the block succeeds.

    All that `path` held is deleted, so check first that it is yours to replace.
    """
    with _writing(path):
        if path.exists() and not path.is_dir():
            raise MaglocError(f"{path}: is a file; name a folder to write")
        with _staged(path) as (draft, target):
            draft.mkdir()
            yield draft
            _settle(draft, target)
            if not target.exists():
                draft.rename(target)
            elif not _exchange(draft, target):
                _replace_in_two_moves(draft, target)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # the reader of a pipe has seen enough, which is no fault of the output
    except OSError as error:
        raise MaglocError(f"{path}: cannot be written: {error.strerror or error}") from error


@contextmanager
def _staged(path: Path) -> Iterator[tuple[Path, Path]]:
    """A draft inside a hidden folder beside the target, where it gets the umask's permissions."""
    target = Path(os.path.realpath(path))
    if not target.parent.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        prefix=_PARTIAL, dir=target.parent, ignore_cleanup_errors=True
    ) as scratch:
        yield Path(scratch, target.name), target
    _sweep(target)


def _sweep(target: Path) -> None:
    """Delete the drafts of this target that killed processes left, now that it is written."""
    for scratch in target.parent.glob(f"{_PARTIAL}*"):
        with suppress(OSError):
            abandoned = scratch.stat().st_mtime < time.time() - _ABANDONED_S
            # Any other name is another output's draft, or an earlier output that was moved aside.
            if abandoned and [entry.name for entry in scratch.iterdir()] == [target.name]:
                shutil.rmtree(scratch)


def _settle(draft: Path, target: Path) -> None:
    """Reach the disk before the rename does, and keep the permissions that the user had set."""
    for file in (draft, *draft.rglob("*")):
        if file.is_file():
            with file.open("rb") as opened:
                os.fsync(opened.fileno())
    if target.exists():
        shutil.copymode(target, draft)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two paths in one step. False where the system or the file system cannot."""
    libc = ctypes.CDLL(None, use_errno=True) if sys.platform in ("linux", "darwin") else None
    if rename := getattr(libc, "renameat2", None):
        failed = rename(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _EXCHANGE)
    elif rename := getattr(libc, "renamex_np", None):
        failed = rename(bytes(first), bytes(second), _EXCHANGE)
    else:
        return False
    if failed and (code := ctypes.get_errno()) not in _UNSUPPORTED:
        raise OSError(code, os.strerror(code))
    return not failed


def _replace_in_two_moves(draft: Path, target: Path) -> None:
    previous = draft.with_name(f"{draft.name}.previous")
    try:
        target.rename(previous)
        draft.rename(target)
    finally:
        if not target.exists():
            previous.rename(target)
