"""CUDA through NVIDIA's own bindings. Its runtime API works from any thread; pycuda's does not."""

import ctypes
import math
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from thalweg.arrays import Image, Mask
from thalweg.errors import ThalwegError

_DEVICE_FILES = ("/dev/nvidia0", "/dev/nvidiactl", "/dev/nvgpu", "/dev/nvhost-gpu")

Enqueue = Callable[[int, list[int]], None]  # given a stream and the buffers' device addresses


class CudaError(ThalwegError):
    pass


def api() -> Any:
    from cuda.bindings import runtime

    return runtime


def call(name: str, *arguments: object) -> Any:
    """Every CUDA call goes through here, so that no return code goes unchecked."""
    status, *results = getattr(api(), name)(*arguments)
    if int(status):
        raise CudaError(f"CUDA: {name} failed: {status.name}")
    return results[0] if len(results) == 1 else results


def has_gpu_hardware() -> bool:
    return any(Path(name).exists() for name in _DEVICE_FILES)


def gpu_name() -> str | None:
    """None unless CUDA can use a GPU."""
    try:
        properties = call("cudaGetDeviceProperties", 0)
    except (ImportError, RuntimeError, CudaError):  # RuntimeError: no driver library to load
        return None
    name = bytes(properties.name).split(b"\0")[0].decode()
    return f"{name} sm{properties.major}{properties.minor}"


class CapturedRun:
    """Upload, work and download, recorded once as a CUDA graph and replayed for each frame."""

    def __init__(self, shapes: list[tuple[int, ...]], enqueue: Enqueue, urgent: bool) -> None:
        """`shapes` are those of the uint8 input, and then of the uint8 outputs."""
        self._lock, self._is_open = threading.Lock(), True
        cuda = api()
        with ExitStack() as stack:

            def acquire(make: str, release: str, *arguments: object) -> Any:
                handle = call(make, *arguments)
                stack.callback(call, release, handle)
                return handle

            sizes = [math.prod(shape) for shape in shapes]
            self._hosts = [acquire("cudaMallocHost", "cudaFreeHost", size) for size in sizes]
            self._devices = [acquire("cudaMalloc", "cudaFree", size) for size in sizes]
            self._arrays = [
                np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(host)).reshape(shape)
                for host, size, shape in zip(self._hosts, sizes, shapes, strict=True)
            ]
            least, greatest = call("cudaDeviceGetStreamPriorityRange")
            self._stream = acquire(
                "cudaStreamCreateWithPriority",
                "cudaStreamDestroy",
                cuda.cudaStreamNonBlocking,
                greatest if urgent else least,
            )
            # A blocking event sleeps where cudaStreamSynchronize would spin a core.
            flags = cuda.cudaEventBlockingSync | cuda.cudaEventDisableTiming
            self._done = acquire("cudaEventCreateWithFlags", "cudaEventDestroy", flags)
            # TensorRT allocates on its first run, which a capture forbids.
            self._enqueue_all(enqueue)
            call("cudaStreamSynchronize", self._stream)
            # Thread-local, so that the other model's thread may go on using CUDA meanwhile.
            mode = cuda.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal
            call("cudaStreamBeginCapture", self._stream, mode)
            try:
                self._enqueue_all(enqueue)
            finally:
                graph = acquire("cudaStreamEndCapture", "cudaGraphDestroy", self._stream)
            self._replay = acquire("cudaGraphInstantiate", "cudaGraphExecDestroy", graph, 0)
            self._resources = stack.pop_all()

    def run(self, image: Image) -> list[Mask]:
        with self._lock:
            if not self._is_open:
                raise CudaError("the runtime is closed")
            self._arrays[0][...] = image
            call("cudaGraphLaunch", self._replay, self._stream)
            call("cudaEventRecord", self._done, self._stream)
            call("cudaEventSynchronize", self._done)
            return [output.copy() for output in self._arrays[1:]]

    def close(self) -> None:
        with self._lock:
            self._is_open = False
            self._resources.close()

    def _enqueue_all(self, enqueue: Enqueue) -> None:
        kind, stream = api().cudaMemcpyKind, self._stream
        (host, device, array), *outputs = zip(self._hosts, self._devices, self._arrays, strict=True)
        call("cudaMemcpyAsync", device, host, array.size, kind.cudaMemcpyHostToDevice, stream)
        enqueue(int(stream), self._devices)
        for host, device, array in outputs:
            call("cudaMemcpyAsync", host, device, array.size, kind.cudaMemcpyDeviceToHost, stream)
