"""ONNX Runtime on the CPU."""

import os
from collections.abc import Mapping, Sequence

import onnx
import onnxruntime
from onnx import helper

from thalweg.arrays import Floats, Image, Mask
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


class HalvedCpuRuntime(CpuRuntime):
    """For a model that names its context, so that several frames can share one."""

    def __init__(self, model: ModelFile, threads: int = 0) -> None:
        whole, self._names = model.graph(), model.card.context
        self._slow = open_session(_part_of(whole, {}, self._names), threads)
        shapes = {port.name: port.shape for port in self._slow.get_outputs()}
        self._session = open_session(_part_of(whole, shapes, OUTPUTS), threads)

    def run(self, image: Image) -> tuple[Mask, Mask]:
        return self.finish(image, self.context_of(image))

    def context_of(self, image: Image) -> dict[str, Floats]:
        return dict(zip(self._names, self._slow.run(None, {INPUT: image[None]}), strict=True))

    def finish(self, image: Image, context: dict[str, Floats]) -> tuple[Mask, Mask]:
        classes, confidence = self._session.run(OUTPUTS, {INPUT: image[None], **context})
        return classes[0], confidence[0]

    def close(self) -> None:
        del self._slow, self._session


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def open_session(model: onnx.ModelProto, threads: int = 0) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or usable_cores()
    options.log_severity_level = 3
    # A planned block for each caller costs some 20 MB, and saves no time.
    options.enable_mem_pattern = False
    # Waiting workers would otherwise spin on the cores that the decoder and other nodes need.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    graph = _with_integer_products(model).SerializeToString()
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _part_of(
    model: onnx.ModelProto, given: Mapping[str, Sequence[int]], wanted: Sequence[str]
) -> onnx.ModelProto:
    """onnx's own extractor would first infer every shape, which doubles the time to start."""
    needed, nodes = set(wanted), []
    for node in reversed(model.graph.node):
        if needed.intersection(node.output) - given.keys():
            needed.update(node.input)
            nodes.append(node)
    part = onnx.ModelProto(ir_version=model.ir_version, opset_import=model.opset_import)
    graph = part.graph
    graph.node.extend(reversed(nodes))
    graph.initializer.extend(each for each in model.graph.initializer if each.name in needed)
    graph.input.extend(model.graph.input)
    for name, shape in given.items():
        graph.input.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in wanted)
    return part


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
