"""The shipped models beside eWaSR, all on ONNX Runtime. Needs thalweg-training."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import torch
from timing import median_ms

from thalweg.inference.cpu import open_session
from thalweg.inference.model_file import ModelFile
from thalweg.inference.runtimes import open_segmenter
from thalweg_training.networks.ewasr import EWaSR
from thalweg_training.synthetic import simulated_frame


def main() -> None:
    image = simulated_frame(np.random.default_rng(0), oil_share=1).image
    scaled = image.transpose(2, 0, 1)[None].astype(np.float32, order="C") / 255
    with tempfile.TemporaryDirectory() as folder:
        # Its weights are random, which does not change its speed.
        path = Path(folder) / "ewasr.onnx"
        torch.onnx.export(
            EWaSR().eval(), (torch.from_numpy(scaled),), path, input_names=["x"], verbose=False
        )
        peer = open_session(onnx.load(path))
    water, spill = (open_segmenter(ModelFile.open(name)) for name in ("water", "spill"))
    times = median_ms(
        {
            "eWaSR, FP32": partial(peer.run, None, {"x": scaled}),
            "water": partial(water.segment, image),
            "spill": partial(spill.segment, image),
        },
        rounds=20,
    )
    for name, ms in times.items():
        print(f"{name:12} {ms:6.1f} ms  {times['eWaSR, FP32'] / ms:4.1f}x")


if __name__ == "__main__":
    main()
