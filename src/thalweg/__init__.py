"""Onboard perception for river boats and drones. docs/python.md shows how to use it."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# ONNX Runtime reads this once, as it loads, and otherwise reports home.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.5.0"
__all__ = [
    "FREE",
    "OCCUPIED",
    "UNKNOWN",
    "Fault",
    "FaultKind",
    "Grid",
    "Health",
    "InputError",
    "Pipeline",
    "Result",
    "Scan",
    "Segmentation",
    "Segmenter",
    "Spill",
    "ThalwegError",
]

if TYPE_CHECKING:
    from thalweg.errors import InputError, ThalwegError
    from thalweg.faults import Fault, FaultKind
    from thalweg.inference.segmentation import Segmentation
    from thalweg.inference.segmenter import Segmenter
    from thalweg.mapping.grid import FREE, OCCUPIED, UNKNOWN, Grid
    from thalweg.mapping.scan import Scan
    from thalweg.pipeline.api import Pipeline, Result
    from thalweg.pipeline.health import Health
    from thalweg.spills.records import Spill

# Each is imported when first used, so that `thalweg --help` loads no heavy library.
_NAMES = {
    "errors": ("InputError", "ThalwegError"),
    "faults": ("Fault", "FaultKind"),
    "inference.segmentation": ("Segmentation",),
    "inference.segmenter": ("Segmenter",),
    "mapping.grid": ("FREE", "OCCUPIED", "UNKNOWN", "Grid"),
    "mapping.scan": ("Scan",),
    "pipeline.api": ("Pipeline", "Result"),
    "pipeline.health": ("Health",),
    "spills.records": ("Spill",),
}


def __getattr__(name: str) -> Any:
    for module, names in _NAMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"thalweg.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'thalweg' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
