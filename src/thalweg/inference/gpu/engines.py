"""The engines built on this machine. One fits one model, precision, GPU and TensorRT version."""

import hashlib
import logging
import os
import re
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path

from thalweg.files import replacing
from thalweg.inference.gpu import builder, cuda
from thalweg.inference.model_file import ModelFile, Precision
from thalweg.inference.precision import graph_in

_log = logging.getLogger(__name__)
_DIGEST_BYTES = hashlib.sha256().digest_size


class CachedEngine:
    """The file is a checksum of its own name and the engine, and then the engine."""

    def __init__(self, model: ModelFile, precision: Precision) -> None:
        self._model, self._precision = model, precision
        trt = builder.tensorrt()
        machine = re.sub(
            r"[^\w.]+", "-", f"{cuda.gpu_name() or 'no GPU'} {trt.__name__} {trt.__version__}"
        )
        folder = Path(os.environ.get("THALWEG_CACHE") or user_cache_path("thalweg")) / machine
        self.path = folder / f"{model.sha256[:16]}-{precision}.cached"
        self._timings, self._trust = folder / "timings", self.path.with_suffix(".trusted")

    def read(self) -> bytes | None:
        """None if it is missing, damaged, or was made for something else."""
        content = self.path.read_bytes() if self.path.exists() else b""
        digest, engine = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
        return engine if digest == self._digest(engine) else None

    def build(self, progress: Callable[[float], None] = lambda share: None) -> bytes:
        _log.info("Building a TensorRT engine for %s; this can take minutes", self._model.path.name)
        graph = graph_in(self._model, self._precision).SerializeToString()
        engine = builder.build_engine(graph, self._precision, self._timings, progress)
        with replacing(self.path) as partial:
            partial.write_bytes(self._digest(engine) + engine)
        return engine

    def is_trusted(self, engine: bytes) -> bool:
        return self._trust.exists() and self._trust.read_bytes() == self._digest(engine)

    def trust(self, engine: bytes) -> None:
        with replacing(self._trust) as partial:
            partial.write_bytes(self._digest(engine))

    def _digest(self, engine: bytes) -> bytes:
        return hashlib.sha256(
            f"{self.path.parent.name}/{self.path.name}".encode() + engine
        ).digest()
