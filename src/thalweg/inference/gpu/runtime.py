"""Runs an engine. This is the only code that needs both TensorRT and a GPU."""

from thalweg.arrays import Image, Mask
from thalweg.errors import ThalwegError
from thalweg.inference.gpu import builder
from thalweg.inference.gpu.cuda import CapturedRun, CudaError
from thalweg.inference.model_file import INPUT, OUTPUTS, ModelCard, Precision


class UnloadableEngineError(ThalwegError):
    pass


class TensorRtRuntime:
    caution: str | None = None

    def __init__(self, engine: bytes, card: ModelCard, precision: Precision) -> None:
        trt = builder.tensorrt()
        self.name = f"{trt.__name__} {trt.__version__} ({precision})"
        self._runtime = trt.Runtime(builder.logger())
        self._engine = self._runtime.deserialize_cuda_engine(engine)
        self._context = None if self._engine is None else self._engine.create_execution_context()
        if self._context is None:
            raise UnloadableEngineError("TensorRT could not load the engine; its message is above")
        plane = (card.height, card.width)
        # The boat steers by the water model, so its stream goes first.
        shapes = [(*plane, card.channels), plane, plane]
        self._run = CapturedRun(shapes, self._enqueue, card.task == "water")

    def run(self, image: Image) -> tuple[Mask, Mask]:
        classes, confidence = self._run.run(image)
        return classes, confidence

    def close(self) -> None:
        self._run.close()
        # TensorRT needs these freed in this order.
        self._context = self._engine = self._runtime = None

    def _enqueue(self, stream: int, addresses: list[int]) -> None:
        assert self._context is not None
        bound = map(self._context.set_tensor_address, (INPUT, *OUTPUTS), addresses)
        if not (all(bound) and self._context.execute_async_v3(stream)):
            raise CudaError("TensorRT could not run the engine; its own message is above")
