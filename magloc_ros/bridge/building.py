"""Builds the site with `magloc map`, in a process of its own so that samples keep flowing."""

from __future__ import annotations

import asyncio
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from magloc_ros.config import save_settings
from magloc_ros.errors import MaglocError
from magloc_ros.settings import Settings


async def build(walks: Sequence[Path], site: Path, settings: Settings) -> None:
    with TemporaryDirectory() as scratch:
        config = Path(scratch, "settings.yaml")
        save_settings(settings, config)
        words = map(str, ("map", "-o", site, "--config", config, *walks))
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "magloc_ros", *words),
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.PIPE,
            env=os.environ | {"PYTHONUTF8": "1"},
        )
        try:
            _, errors = await child.communicate()
        finally:
            if child.returncode is None:
                child.terminate()
                await child.wait()
    report = errors.decode(errors="replace").strip()
    if report:
        print(report, file=sys.stderr)
    if child.returncode:
        cause = report.rpartition("\n")[2].removeprefix("magloc map: ")
        cause = cause.replace(f"{walks[0].parent}{os.sep}", "the walk ")
        raise MaglocError(cause or f"`magloc map` ended with status {child.returncode}")
