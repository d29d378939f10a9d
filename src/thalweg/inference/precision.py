"""Derives a graph of plain FP32, FP16 or INT8 from a model file.

TensorRT 11 takes its precision from the graph alone, so the graph has to say it.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from thalweg.arrays import Floats
from thalweg.errors import ThalwegError
from thalweg.inference.model_file import ModelFile, Precision

_INT8_PEAK = 127


def graph_in(model: ModelFile, precision: Precision) -> onnx.ModelProto:
    card = model.card
    if precision not in card.precisions:
        offered = ", ".join(card.precisions)
        raise ThalwegError(f"{model.path}: is offered in {offered}, not in {precision}")
    graph = model.graph()
    return graph if card.fixed_precision else derive(graph, precision, card.activation_peaks)


def derive(
    model: onnx.ModelProto, precision: Precision, peaks: dict[str, float]
) -> onnx.ModelProto:
    """Changes `model` in place. INT8 is FP16 but for the products whose input is in `peaks`."""
    steps = _widen_weights(model.graph)
    if precision != "fp32":
        retype(model.graph, TensorProto.FLOAT, TensorProto.FLOAT16)
    if precision == "int8":
        _quantise_products(model.graph, steps, peaks)
    return model


def _widen_weights(graph: onnx.GraphProto) -> dict[str, tuple[Floats, Floats]]:
    """Turns stored weights into FP32, and returns each INT8 matrix with its columns' steps."""
    stored, widened = {tensor.name: tensor for tensor in graph.initializer}, {}
    halves = {name for name, tensor in stored.items() if tensor.data_type == TensorProto.FLOAT16}
    for node in list(graph.node):
        if node.op_type == "DequantizeLinear" and node.input[0] in stored and len(node.input) == 2:
            levels, step = (numpy_helper.to_array(stored[name]) for name in node.input)
            widened[node.output[0]] = (levels * step, step)
            graph.initializer.append(numpy_helper.from_array(levels * step, node.output[0]))
            graph.node.remove(node)
        elif node.op_type == "Cast" and node.input[0] in halves:
            singles = numpy_helper.to_array(stored[node.input[0]]).astype(np.float32)
            graph.initializer.append(numpy_helper.from_array(singles, node.output[0]))
            graph.node.remove(node)
    _drop_unread(graph)
    return widened


def retype(graph: onnx.GraphProto, old: int, new: int) -> None:
    # Resize takes its scales as FP32 whatever its data are.
    scales = {name for node in graph.node if node.op_type == "Resize" for name in node.input[1:]}
    tensors = [tensor for tensor in graph.initializer if tensor.name not in scales]
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.type == attribute.TENSOR and node.output[0] not in scales:
                tensors.append(attribute.t)
            elif node.op_type == "Cast" and attribute.name == "to" and attribute.i == old:
                attribute.i = new
    for tensor in tensors:
        if tensor.data_type == old:
            values = numpy_helper.to_array(tensor).astype(helper.tensor_dtype_to_np_dtype(new))
            tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    del graph.value_info[:]


def _quantise_products(
    graph: onnx.GraphProto, weights: dict[str, tuple[Floats, Floats]], peaks: dict[str, float]
) -> None:
    nodes: list[onnx.NodeProto] = []

    def constant(name: str, values: Floats) -> str:
        graph.initializer.append(numpy_helper.from_array(values, name))
        return name

    def add(kind: str, inputs: list[str], output: str, **attributes: int) -> str:
        nodes.append(helper.make_node(kind, inputs, [output], **attributes))  # type: ignore[arg-type]
        return output

    def through_int8(name: str, step: Floats) -> str:
        terms = [
            constant(f"{name}.scale", step),
            constant(f"{name}.zero", np.zeros_like(step, np.int8)),
        ]
        rounded = add("QuantizeLinear", [name, *terms], f"{name}.q", axis=1)
        return add("DequantizeLinear", [rounded, *terms], f"{name}.dq", axis=1)

    for node in graph.node:
        if node.op_type != "MatMul" or node.input[0] not in peaks or node.input[1] not in weights:
            nodes.append(node)
            continue
        # TensorRT 8.6 quantises only FP32 tensors, and takes no INT8 constants.
        (matrix, step), name = weights[node.input[1]], node.output[0]
        single = add("Cast", [node.input[0]], f"{name}.in", to=TensorProto.FLOAT)
        left = through_int8(single, np.array(peaks[node.input[0]] / _INT8_PEAK, np.float32))
        right = through_int8(constant(f"{name}.weight", matrix), step)
        add("Cast", [add("MatMul", [left, right], f"{name}.out")], name, to=TensorProto.FLOAT16)
    ordered = onnx.GraphProto(node=nodes)
    graph.ClearField("node")
    graph.node.extend(ordered.node)
    _drop_unread(graph)


def _drop_unread(graph: onnx.GraphProto) -> None:
    read = {name for node in graph.node for name in node.input}
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in read:
            del graph.initializer[index]
