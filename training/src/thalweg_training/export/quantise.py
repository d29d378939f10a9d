"""Stores weights small: the backbone's as INT8, which also lets CPUs use integers."""

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from thalweg_training.networks.guided_parts import Backbone

# Seven bits, because AVX2's 8-bit product saturates on the full range.
_LEVELS = 63
_SMALLEST_STORED = 384 * 384
_SMALLEST_HALVED = 1024


@torch.no_grad()
def condition(backbone: Backbone, frames: Tensor) -> None:
    """Rounds the weights to INT8 steps, having first moved outlying activations into them.

    The second part is SmoothQuant (Xiao et al., 2023), and leaves the float result unchanged.
    """
    peaks: dict[nn.Module, Tensor] = {}
    layers = [module for module in backbone.modules() if isinstance(module, nn.Linear)]
    hooks = [
        layer.register_forward_pre_hook(lambda m, x: peaks.update({m: x[0].abs().amax((0, 1))}))
        for layer in layers
    ]
    backbone(frames)
    for hook in hooks:
        hook.remove()
    for block in backbone.dino.blocks:
        for norm, layer in ((block.norm1, block.qkv), (block.norm2, block.fc1)):
            assert isinstance(norm, nn.LayerNorm) and isinstance(layer, nn.Linear)
            reach = (layer.weight.abs() / layer.weight.abs().amax(1, keepdim=True)).amax(0)
            shift = (peaks[layer] / reach).sqrt().clamp(min=1e-3)
            norm.weight.div_(shift)
            norm.bias.div_(shift)
            layer.weight.mul_(shift)
    for layer in layers:
        step = layer.weight.abs().amax(1, keepdim=True) / _LEVELS
        layer.weight.copy_((layer.weight / step).round() * step)


def store_as_halves(model: onnx.ModelProto) -> None:
    """Rewrites each large FP32 tensor as FP16 and a Cast, which runtimes fold on loading."""
    graph = model.graph
    for tensor in graph.initializer:
        name, weights = tensor.name, numpy_helper.to_array(tensor)
        is_large = weights.ndim > 1 and weights.size >= _SMALLEST_HALVED
        if is_large and weights.dtype == np.float32 and np.abs(weights).max() < 6e4:
            tensor.CopyFrom(numpy_helper.from_array(weights.astype(np.float16), f"{name}.fp16"))
            widen = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, widen)


def store_as_integers(model: onnx.ModelProto) -> None:
    """Rewrites each matrix that `condition` rounded as INT8 and a DequantizeLinear, losslessly."""
    graph = model.graph
    for tensor in list(graph.initializer):
        if len(tensor.dims) != 2 or np.prod(tensor.dims) < _SMALLEST_STORED:
            continue
        name, weights = tensor.name, numpy_helper.to_array(tensor)
        step = np.abs(weights).max(axis=0) / np.float32(_LEVELS)
        levels = np.round(weights / step)
        if np.allclose(levels, weights / step, atol=1e-3):
            tensor.CopyFrom(numpy_helper.from_array(levels.astype(np.int8), f"{name}.int8"))
            graph.initializer.append(numpy_helper.from_array(step, f"{name}.step"))
            inputs = [f"{name}.int8", f"{name}.step"]
            graph.node.insert(0, helper.make_node("DequantizeLinear", inputs, [name], axis=1))
