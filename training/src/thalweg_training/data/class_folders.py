"""Frames with one label each, in folders named after it."""

from functools import partial
from pathlib import Path

import numpy as np

from thalweg.sources.images import SUFFIXES, list_images
from thalweg_training.data.labels import Scheme
from thalweg_training.data.sample import Sample


def class_folder(folder: Path, scheme: Scheme) -> list[Sample]:
    if not any(path.suffix.lower() in SUFFIXES for path in folder.iterdir()):
        return []
    (label,) = scheme.labels({0: folder.name}, folder).values()
    filled = partial(np.full, fill_value=label, dtype=np.uint8)
    return [Sample.of_file(path, folder.parent.name, filled) for path in list_images(folder)]
