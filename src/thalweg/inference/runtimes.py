"""Chooses where a model runs."""

from thalweg.inference.cpu import CpuRuntime
from thalweg.inference.model_file import ModelFile
from thalweg.inference.segmenter import Segmenter


def open_segmenter(model: ModelFile, threads: int = 0) -> Segmenter:
    """`threads` is for each call on the CPU; 0 means every core."""
    return Segmenter(model, CpuRuntime(model, threads))
