"""ONNX Runtime on the CPU."""

import os

import onnx
import onnxruntime
from onnx import helper

from thalweg.arrays import Image, Mask
from thalweg.inference.model_file import INPUT, OUTPUTS, ModelFile


class CpuRuntime:
    name = "ONNX Runtime (CPU)"
    caution: str | None = None

    def __init__(self, model: ModelFile, threads: int = 0) -> None:
        self._session = open_session(model.graph(), threads)

    def run(self, image: Image) -> tuple[Mask, Mask]:
        """Classes and their confidence. Safe to call from several threads at once."""
        classes, confidence = self._session.run(OUTPUTS, {INPUT: image[None]})
        return classes[0], confidence[0]

    def close(self) -> None:
        del self._session


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def open_session(model: onnx.ModelProto, threads: int = 0) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or usable_cores()
    options.log_severity_level = 3
    # A planned block for each caller costs some 20 MB, and saves no time.
    options.enable_mem_pattern = False
    # Between frames, workers would otherwise spin on the cores that the decoder and others need.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    graph = _with_integer_products(model).SerializeToString()
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _with_integer_products(model: onnx.ModelProto) -> onnx.ModelProto:
    """Multiplies by INT8 weights as they are stored, instead of widening them to floats first."""
    graph = model.graph
    stored = {tensor.name for tensor in graph.initializer if tensor.data_type == tensor.INT8}
    wideners = {
        node.output[0]: node
        for node in graph.node
        if node.op_type == "DequantizeLinear" and node.input[0] in stored and len(node.input) == 2
    }
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in wideners:
            node.op_type, node.domain = "DynamicQuantizeMatMul", "com.microsoft"
            node.input[1:] = wideners[node.input[1]].input
    read = {name for node in graph.node for name in node.input}
    for name in wideners.keys() - read:
        graph.node.remove(wideners[name])
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model
