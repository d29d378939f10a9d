"""CUDA's bookkeeping in host memory, for machines with no GPU.

Each call first goes to the real binding, which checks its arguments before it finds no driver.
"""

import ctypes
from contextlib import suppress
from itertools import count

from cuda.bindings import runtime

_HANDLES = {
    "cudaStreamCreateWithPriority": runtime.cudaStream_t,
    "cudaEventCreateWithFlags": runtime.cudaEvent_t,
    "cudaStreamEndCapture": runtime.cudaGraph_t,
    "cudaGraphInstantiate": runtime.cudaGraphExec_t,
}


class CudaStandIn:
    def __init__(self, failing=None):
        self.held, self.calls, self._failing = {}, [], failing
        self._numbers, self._capturing, self._graph = count(1000), False, []

    def __getattr__(self, name):
        real = getattr(runtime, name)
        if isinstance(real, int | type):
            return real

        def call(*arguments):
            with suppress(RuntimeError):
                real(*arguments)
            self.calls.append(name)
            if name == self._failing:
                return runtime.cudaError_t.cudaErrorMemoryAllocation, None
            return runtime.cudaError_t.cudaSuccess, *self._act(name, *arguments)

        return call

    def _act(self, name, *arguments):
        if name.endswith("Capture"):
            self._capturing = name == "cudaStreamBeginCapture"
        if name.startswith("cudaMalloc"):
            memory = ctypes.create_string_buffer(arguments[0])
            self.held[ctypes.addressof(memory)] = memory
            return [ctypes.addressof(memory)]
        if name in _HANDLES:
            self.held[number := next(self._numbers)] = name
            return [_HANDLES[name](number)]
        if "Free" in name or "Destroy" in name:
            del self.held[int(arguments[0])]
        elif name == "cudaMemcpyAsync" and self._capturing:
            self._graph.append(arguments[:3])
        elif name == "cudaGraphLaunch":
            for copy in self._graph:
                ctypes.memmove(*copy)
        return [0, -5] if name == "cudaDeviceGetStreamPriorityRange" else []
