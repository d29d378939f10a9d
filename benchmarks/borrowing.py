"""What a mask loses by borrowing an earlier frame's context. Needs thalweg-training.

python benchmarks/borrowing.py DATA
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from thalweg.arrays import Image, Mask
from thalweg.inference.model_file import ModelFile
from thalweg.inference.runtimes import open_segmenter
from thalweg_training.data.finding import find_samples
from thalweg_training.data.labels import FRAME_SIZE
from thalweg_training.evaluation import challenges, metrics


def main() -> None:
    water = open_segmenter(ModelFile.open("water"))

    def mask_of(image: Image, earlier: Image) -> Mask:
        return water.segment(image, None, water.segment(earlier).context).classes > 0

    samples = find_samples(Path(sys.argv[1], "water/val"))[::3]
    frames = [sample.load().resized(FRAME_SIZE) for sample in samples]
    for rise_px in (0, 3):
        shift = np.array([[1, 0, 0], [0, 1, -rise_px]], np.float32)
        earlier = (
            cv2.warpAffine(f.image, shift, FRAME_SIZE, borderMode=cv2.BORDER_REFLECT)
            for f in frames
        )
        scores = metrics.overlap(
            (mask_of(f.image, e), f.labels) for f, e in zip(frames, earlier, strict=True)
        )
        print(f"shore {rise_px} px higher before: specificity {scores['specificity']:.4f}")
    pasted = [sample.load() for sample in challenges.pasted_obstacles(samples)]
    for name, lenders in (("were there", pasted), ("were not there", frames)):
        pairs = [
            (mask_of(p.image, e.image), p.labels) for p, e in zip(pasted, lenders, strict=True)
        ]
        print(f"obstacles that {name} before: recall {metrics.object_recall(pairs):.2f}")


if __name__ == "__main__":
    main()
