"""The shipped models beside eWaSR, all on ONNX Runtime. Needs thalweg-training."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from timing import median_ms

from thalweg.inference.cpu import open_session
from thalweg.inference.model_file import INPUT, ModelFile
from thalweg.inference.runtimes import open_segmenter
from thalweg_training.networks.base import SegmentingNetwork, normalise
from thalweg_training.networks.catalogue import build
from thalweg_training.recipe_file import load_recipes
from thalweg_training.synthetic import simulated_frame
from thalweg_training.tracing import trace


class Logits(torch.nn.Module):
    """The peer as published: it is not charged for enlarging its answer."""

    def __init__(self, network: SegmentingNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return self.network.logits(normalise(image))


def main() -> None:
    image = simulated_frame(np.random.default_rng(0), oil_share=1).image
    # Its weights are random, which does not change its speed.
    recipe = load_recipes(Path(__file__).parents[1] / "training/recipes/ewasr.yaml")[""]
    peer = open_session(trace(Logits(build(recipe, pretrained=False)), ["logits"]))
    water, spill = (open_segmenter(ModelFile.open(name)) for name in ("water", "spill"))
    times = median_ms(
        {
            "eWaSR, FP32": partial(peer.run, None, {INPUT: image[None]}),
            "water": partial(water.segment, image),
            "spill": partial(spill.segment, image),
        },
        rounds=20,
    )
    for name, ms in times.items():
        print(f"{name:12} {ms:6.1f} ms  {times['eWaSR, FP32'] / ms:4.1f}x")


if __name__ == "__main__":
    main()
