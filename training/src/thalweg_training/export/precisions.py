"""Finds the precisions in which a model is as good as its checkpoint."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
from onnx import helper
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidGraph
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NotImplementedByRuntime

from thalweg.arrays import Image
from thalweg.inference.cpu import open_session
from thalweg.inference.model_file import INPUT, ModelFile, Precision
from thalweg.inference.precision import derive

MOST_LOSS = {"iou": 0.002, "specificity": 0.0005}
_FLOAT = onnx.TensorProto.FLOAT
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
    graph = onnx.shape_inference.infer_shapes(derive(graph, "fp32", {}))
    floats = {v.name for v in graph.graph.value_info if v.type.tensor_type.elem_type == _FLOAT}
    made = (name for node in graph.graph.node if node.op_type != "Constant" for name in node.output)
    names = [name for name in made if name in floats]
    del graph.graph.output[:]
    for name in names:
        graph.graph.node.append(helper.make_node("Abs", [name], [f"{name}.size"]))
        graph.graph.node.append(helper.make_node("ReduceMax", [f"{name}.size"], [f"{name}.peak"]))
        graph.graph.output.append(onnx.ValueInfoProto(name=f"{name}.peak"))
    session = open_session(graph)
    peaks = np.array(
        [[peak.item() for peak in session.run(None, {INPUT: f[None]})] for f in frames]
    )
    usual = dict(zip(names, np.median(peaks, axis=0).tolist(), strict=True))
    return {name: usual[name] for name in sorted(inputs)}, float(peaks.max())


def why_underivable(precision: Precision, derived: Path, peaks: dict[str, float]) -> str | None:
    if precision == "int8" and not peaks:
        return "this network stores no INT8 matrices"
    try:
        open_session(onnx.load(derived))
    except (Fail, InvalidGraph, NotImplementedByRuntime):
        return "one of this network's operations has no form in it"
    return None


def objection(
    precision: Precision, scores: dict[str, float], checkpoint: dict[str, float], highest: float
) -> str | None:
    """Why a precision is refused, if it is."""
    # ONNX Runtime widens FP16 to compute, so scoring there would never show an overflow.
    if precision != "fp32" and highest * _FP16_HEADROOM > float(np.finfo(np.float16).max):
        return f"an activation reaches {highest:.0f}, too near FP16's limit"
    for measure, most in MOST_LOSS.items():
        if (loss := checkpoint[measure] - scores[measure]) > most:
            return f"it loses {loss:.4f} of {measure}; the limit is {most}"
    return None
