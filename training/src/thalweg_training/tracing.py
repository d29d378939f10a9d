"""From a torch module that takes one uint8 frame to an ONNX graph."""

import io
import warnings
from collections.abc import Sequence

import onnx
import torch
from torch import nn

from thalweg.inference.model_file import INPUT
from thalweg_training.quantise import store_as_integers
from thalweg_training.recipe import FRAME_SIZE

# The first with LayerNormalization, and the last that TensorRT 8.6 reads.
OPSET = 17


def trace(module: nn.Module, outputs: Sequence[str]) -> onnx.ModelProto:
    frame = torch.zeros(1, FRAME_SIZE[1], FRAME_SIZE[0], 3, dtype=torch.uint8)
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
    store_as_integers(model)
    return model
