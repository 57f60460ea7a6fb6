"""The `train` extra, which only training needs."""

from __future__ import annotations

from importlib.util import find_spec

from magloc_ros.errors import MaglocError


def require_torch(job: str) -> None:
    if not (find_spec("torch") and find_spec("onnx")):
        raise MaglocError(f"{job} needs torch and onnx: pip install 'magloc_ros[train]'")
