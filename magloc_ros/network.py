"""Runs an exported network, so that nothing but training needs torch."""

from __future__ import annotations

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from magloc_ros.samples import Array

MODELS = Path(__file__).parent / "models"


class Network:
    """One float input, one float output, and a batch along the first axis of each."""

    def __init__(self, model: bytes) -> None:
        import onnxruntime  # slow to load, and a robot needs none

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def __call__(self, batch: Any) -> Array:
        inputs = {"input": np.asarray(batch, np.float32)}
        return np.asarray(self._session.run(None, inputs)[0], np.float64)


@cache
def shipped(name: str) -> Network:
    return Network((MODELS / f"{name}.onnx").read_bytes())


def fingerprint(name: str) -> str:
    return hashlib.sha256((MODELS / f"{name}.onnx").read_bytes()).hexdigest()
