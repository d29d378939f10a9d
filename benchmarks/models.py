"""The shipped models beside the published networks and a small CNN. Needs thalweg-training."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from timing import median_ms

from thalweg.inference.cpu import open_session
from thalweg.inference.model_file import INPUT
from thalweg.inference.segmenter import Segmenter
from thalweg_training.data.synthetic import simulated_frame
from thalweg_training.export.tracing import trace
from thalweg_training.networks.base import SegmentingNetwork, normalise
from thalweg_training.networks.catalogue import build
from thalweg_training.recipes.file import load_recipes


class Logits(torch.nn.Module):
    """The peer as published: it is not charged for enlarging its answer."""

    def __init__(self, network: SegmentingNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return self.network.logits(normalise(image))


def peer(name: str) -> Logits:
    """Its weights are random, which does not change its speed."""
    recipe = load_recipes(Path(__file__).parents[1] / "training/recipes/ewasr.yaml")[""]
    network = recipe.network.model_copy(update={"name": name})
    return Logits(build(recipe.model_copy(update={"network": network}), pretrained=False)).eval()


def main() -> None:
    image = simulated_frame(np.random.default_rng(0), oil_share=1).image
    water, spill = (Segmenter(name) for name in ("water", "spill"))
    runs: dict[str, Callable[[], object]] = {
        f"{name}, ONNX Runtime FP32": partial(
            open_session(trace(peer(name), ["logits"])).run, None, {INPUT: image[None]}
        )
        for name in ("ewasr", "pyramid")
    }
    runs["water"], runs["spill"] = partial(water.segment, image), partial(spill.segment, image)
    times = median_ms(runs, rounds=20)
    with torch.inference_mode():
        for name in ("ewasr", "wodis", "wasr"):
            run = partial(peer(name), torch.tensor(image)[None])
            times |= median_ms({f"{name}, PyTorch": run}, rounds=2)
    for name, ms in times.items():
        print(f"{name:28} {ms:7.1f} ms  {times['ewasr, ONNX Runtime FP32'] / ms:5.2f}x")


if __name__ == "__main__":
    main()
