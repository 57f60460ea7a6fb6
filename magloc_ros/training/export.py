"""From a torch module to the ONNX that `Network` runs."""

from __future__ import annotations

import io
import warnings

import torch


def to_onnx(module: torch.nn.Module, example: torch.Tensor) -> bytes:
    model = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracing exporter announces its successor
        torch.onnx.export(
            module.eval(),
            (example,),
            model,  # type: ignore[arg-type]
            input_names=["input"],
            output_names=["output"],
            dynamic_axes={"input": {0: "batch"}, "output": {0: "batch"}},
            opset_version=17,
            dynamo=False,
        )
    return model.getvalue()
