"""What every runtime takes and gives."""

from typing import Protocol

import numpy as np

from thalweg.arrays import Image, Mask


class Runtime(Protocol):
    name: str
    caution: str | None

    def run(self, image: Image) -> tuple[Mask, Mask]:
        """The model's own classes and their confidence, for an image of the model's size."""

    def close(self) -> None: ...


def with_level_horizon(image: Image) -> Image:
    """Where the attitude is not known, the horizon is taken to cross the middle."""
    below = np.zeros(image.shape[:2], np.uint8)
    below[len(image) // 2 :] = 1
    return np.dstack([image, below])
