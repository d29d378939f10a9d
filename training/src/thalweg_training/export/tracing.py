"""From a torch module that takes one uint8 frame to an ONNX graph."""

import io
import warnings
from collections.abc import Sequence

import onnx
import torch
from torch import nn

from thalweg.inference.model_file import INPUT
from thalweg.inference.precision import retype
from thalweg_training.data.labels import FRAME_SIZE
from thalweg_training.export.quantise import store_as_halves, store_as_integers

# The first with LayerNormalization, and the last that TensorRT 8.6 reads.
OPSET = 17


def trace(
    module: nn.Module, outputs: Sequence[str], size: tuple[int, int] = FRAME_SIZE, channels: int = 3
) -> onnx.ModelProto:
    frame = torch.zeros(1, size[1], size[0], channels, dtype=torch.uint8)
    file = io.BytesIO()
    with warnings.catch_warnings():
        # The newer exporter starts at opset 18, and this one says so at length.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(),
            (frame,),
            file,  # type: ignore[arg-type]
            input_names=[INPUT],
            output_names=list(outputs),
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    # Tracing makes doubles of some Python numbers, and the runtimes do not take them.
    retype(model.graph, onnx.TensorProto.DOUBLE, onnx.TensorProto.FLOAT)
    store_as_integers(model)
    store_as_halves(model)
    return model
