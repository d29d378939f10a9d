"""Chooses where a model runs."""

import logging
from collections.abc import Callable
from contextlib import ExitStack

from thalweg.config import ModelConfig
from thalweg.errors import ThalwegError
from thalweg.inference.contract import Runtime
from thalweg.inference.cpu import CpuRuntime
from thalweg.inference.gpu import builder, cuda
from thalweg.inference.gpu.engines import CachedEngine
from thalweg.inference.gpu.runtime import TensorRtRuntime, UnloadableEngineError
from thalweg.inference.model_file import ModelFile, Precision
from thalweg.inference.self_check import require_agreement

_log = logging.getLogger(__name__)


def open_runtime(model: ModelFile, settings: ModelConfig, threads: int = 0) -> Runtime:
    """`threads` is for each call on the CPU; 0 means every core."""
    has_gpu = cuda.has_gpu_hardware()
    if settings.runtime == "cpu":
        obstacle: str | None = "models.runtime is cpu"
    else:
        obstacle = why_no_tensorrt() if has_gpu or settings.runtime == "tensorrt" else "no GPU"
    if obstacle is None:
        return open_tensorrt(model, precision_for(model, settings))
    if settings.runtime == "tensorrt":
        raise ThalwegError(f"models.runtime is tensorrt, but {obstacle}")
    runtime = CpuRuntime(model, threads)
    if has_gpu:
        runtime.caution = (
            f"this machine has a GPU, but {model.path.name} runs on the CPU: {obstacle}"
        )
        _log.warning("Note: %s", runtime.caution)
    return runtime


def why_no_tensorrt() -> str | None:
    if builder.installed() is None:
        return "TensorRT is not installed"
    if cuda.gpu_name() is None:
        return "CUDA finds no GPU (is the driver there, and cuda-bindings?)"
    return None


def precision_for(model: ModelFile, settings: ModelConfig) -> Precision:
    offered = model.card.precisions
    return settings.precision or ("fp16" if "fp16" in offered else offered[0])


def open_tensorrt(
    model: ModelFile, precision: Precision, progress: Callable[[float], None] = lambda share: None
) -> Runtime:
    """Builds the engine if there is no sound one, and checks it the first time."""
    cached = CachedEngine(model, precision)
    engine = cached.read() or cached.build(progress)
    try:
        runtime = TensorRtRuntime(engine, model.card, precision)
    except UnloadableEngineError:  # as after a driver upgrade
        engine = cached.build(progress)
        runtime = TensorRtRuntime(engine, model.card, precision)
    if not cached.is_trusted(engine):
        with ExitStack() as on_failure:
            on_failure.callback(runtime.close)
            require_agreement(runtime, model)
            cached.trust(engine)
            on_failure.pop_all()
    return runtime


def prepare_engine(
    model: ModelFile, precision: Precision, progress: Callable[[float], None] = lambda share: None
) -> tuple[CachedEngine, bytes]:
    """Builds the engine ahead of a trip and, where there is a GPU to run it, checks it."""
    cached = CachedEngine(model, precision)
    if cuda.gpu_name():
        open_tensorrt(model, precision, progress).close()
    elif builder.installed() == "tensorrt":
        raise ThalwegError("TensorRT builds only on the GPU that will run it, and CUDA finds none")
    return cached, cached.read() or cached.build(progress)
