"""ONNX to a TensorRT engine, for TensorRT 8.6 to 11 and TensorRT for RTX."""

import importlib
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from thalweg.errors import ThalwegError
from thalweg.files import replacing
from thalweg.inference.model_file import Precision
from thalweg.interruption import holding_signals

_OLDEST = (8, 6)
# From here on the precision flags are deprecated, and then gone.
_TYPED_FROM = (10, 12)
# A Jetson's GPU shares its memory with everything else.
_WORKSPACE_BYTES = 1 << 30


def installed() -> str | None:
    return next((name for name in ("tensorrt", "tensorrt_rtx") if find_spec(name)), None)


@cache
def tensorrt() -> Any:
    name = installed()
    if name is None:
        raise ThalwegError(
            "TensorRT is not installed (docs/jetson.md); without an NVIDIA GPU no engine is needed"
        )
    try:
        module = importlib.import_module(name)
    except ImportError as error:
        raise ThalwegError(f"{name} is installed but does not load: {error}") from None
    if name == "tensorrt" and _version(module) < _OLDEST:
        raise ThalwegError(f"TensorRT {module.__version__} is too old; 8.6 or later is needed")
    return module


@cache
def logger() -> Any:
    """TensorRT keeps the first one that it is given, so this must outlive everything."""
    return tensorrt().Logger(tensorrt().Logger.ERROR)


def build_engine(
    graph: bytes,
    precision: Precision,
    timing_cache: Path,
    progress: Callable[[float], None] = lambda share: None,
) -> bytes:
    trt = tensorrt()
    builder = trt.Builder(logger())
    creation_flag, builder_flags = flags_for(trt.__name__, _version(trt), precision)
    kinds = trt.NetworkDefinitionCreationFlag
    # A version that lacks the flag knows no other kind of network.
    network = builder.create_network(
        1 << int(getattr(kinds, creation_flag)) if hasattr(kinds, creation_flag) else 0
    )
    parser = trt.OnnxParser(network, logger())
    if not parser.parse(graph):
        raise ThalwegError(f"TensorRT cannot read the graph: {parser.get_error(0)}")
    config = builder.create_builder_config()
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, _WORKSPACE_BYTES)
    for flag in builder_flags:
        config.set_flag(getattr(trt.BuilderFlag, flag))
    earlier = config.create_timing_cache(
        timing_cache.read_bytes() if timing_cache.exists() else b""
    )
    timings = earlier if earlier is not None else config.create_timing_cache(b"")
    if timings is not None:
        config.set_timing_cache(timings, False)
    # TensorRT swallows an exception from its monitor, which has to cancel the build instead.
    with holding_signals() as signals:
        if hasattr(trt, "IProgressMonitor"):  # not in 8.6
            config.progress_monitor = _kept_alive = _monitor(trt, progress, signals)
        engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise ThalwegError("TensorRT could not build the engine; its own message is above")
    if (timings := config.get_timing_cache()) is not None:
        with replacing(timing_cache) as partial:
            partial.write_bytes(bytes(timings.serialize()))
    return bytes(engine)


def flags_for(name: str, version: tuple[int, ...], precision: Precision) -> tuple[str, list[str]]:
    """The network's creation flag, and the builder's flags."""
    if name == "tensorrt_rtx" or version >= _TYPED_FROM:
        return "STRONGLY_TYPED", []
    return "EXPLICIT_BATCH", {"fp32": [], "fp16": ["FP16"], "int8": ["FP16", "INT8"]}[precision]


def _version(module: Any) -> tuple[int, ...]:
    return tuple(int(part) for part in module.__version__.split(".")[:2])


def _monitor(trt: Any, progress: Callable[[float], None], signals: list[int]) -> Any:
    class Monitor(trt.IProgressMonitor):  # type: ignore[misc]
        def __init__(self) -> None:
            trt.IProgressMonitor.__init__(self)
            self.phases: dict[str, list[int]] = {}  # steps done and in all, outermost first

        def phase_start(self, name: str, parent: str | None, steps: int) -> None:
            self.phases[name] = [0, max(steps, 1)]

        def phase_finish(self, name: str) -> None:
            self.phases.pop(name, None)

        def step_complete(self, name: str, step: int) -> bool:
            self.phases.get(name, [0])[0] = step + 1
            share = 0.0
            for done, steps in reversed(self.phases.values()):
                share = min((done + share) / steps, 1)
            progress(share)
            return not signals

    return Monitor()
