"""Finds the precisions in which a model is as good as its checkpoint."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import onnx

from thalweg.arrays import Image
from thalweg.inference.cpu import open_session
from thalweg.inference.model_file import INPUT, ModelFile, Precision
from thalweg.inference.precision import derive

MOST_LOSS = {"iou": 0.002, "specificity": 0.0005}
_FP16_HEADROOM = 4
# The MLP's hidden layer is mostly near zero with rare peaks, which one INT8 step cannot serve.
_KEPT_IN_FP16 = "fc2"


def measure_activations(
    model: ModelFile, frames: Iterable[Image]
) -> tuple[dict[str, float], float]:
    """The usual peak of each input to an INT8 product, and the highest value anywhere."""
    graph = model.graph()
    stored = {node.output[0] for node in graph.graph.node if node.op_type == "DequantizeLinear"}
    inputs = {
        node.input[0]
        for node in graph.graph.node
        if node.op_type == "MatMul" and node.input[1] in stored and _KEPT_IN_FP16 not in node.name
    }
    graph = derive(graph, "fp32", {})
    names = [
        name for node in graph.graph.node if node.op_type != "Constant" for name in node.output
    ]
    del graph.graph.output[:]
    graph.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session, peaks = open_session(graph), defaultdict(list)
    for frame in frames:
        for name, values in zip(names, session.run(names, {INPUT: frame[None]}), strict=True):
            if values.dtype == np.float32 and values.size:
                peaks[name].append(float(max(values.max(), -values.min())))
    return {name: float(np.median(peaks[name])) for name in sorted(inputs)}, max(
        map(max, peaks.values())
    )


def objection(
    precision: Precision, scores: dict[str, float], checkpoint: dict[str, float], highest: float
) -> str | None:
    """Why a precision is refused, if it is."""
    # ONNX Runtime widens FP16 to compute, so scoring there would never show an overflow.
    if precision != "fp32" and highest * _FP16_HEADROOM > float(np.finfo(np.float16).max):
        return f"an activation reaches {highest:.0f}, too near FP16's limit"
    for measure, most in MOST_LOSS.items():
        if not (loss := checkpoint[measure] - scores[measure]) <= most:
            return f"it loses {loss:.4f} of {measure}; the limit is {most}"
    return None
