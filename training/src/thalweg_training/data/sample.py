"""One labelled image, not yet read."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from numpy.random import Generator

from thalweg.arrays import Mask
from thalweg.scaling import fit_within
from thalweg.sources.images import read_image
from thalweg_training.data.labels import Labelled

Shape = tuple[int, int]

LONG_SIDE_PX = 768


@dataclass(frozen=True, eq=False)
class Sample:
    path: Path
    source: str  # the set that it belongs to
    load: Callable[[], Labelled]

    @classmethod
    def of_file(cls, path: Path, source: str, read_labels: Callable[[Shape], Mask]) -> "Sample":
        def load() -> Labelled:
            image = read_image(path)
            return Labelled(image, read_labels((image.shape[0], image.shape[1])))

        return cls(path, source, load)

    def load_small(self) -> Labelled:
        """Shrunk to near a view's scale, since warping a large photo directly would alias it."""
        frame = self.load()
        size = (frame.labels.shape[1], frame.labels.shape[0])
        return frame.resized(fit_within(size, LONG_SIDE_PX)) if max(size) > LONG_SIDE_PX else frame


def draw(samples: list[Sample], rng: Generator) -> Labelled:
    return samples[rng.integers(len(samples))].load_small()
