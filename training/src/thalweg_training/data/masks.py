"""Reads a mask file, and refuses one whose meaning would have to be guessed."""

from pathlib import Path

import numpy as np

from thalweg.arrays import Mask
from thalweg.errors import ThalwegError
from thalweg.sources.images import open_image
from thalweg_training.data.labels import IGNORE
from thalweg_training.data.sample import Shape


def colour(red: int, green: int, blue: int) -> int:
    return red << 16 | green << 8 | blue


def read_mask(path: Path, labels: dict[int, int], strays: bool, shape: Shape) -> Mask:
    """`labels` is by stored value or `colour`. With `strays`, other values are ignored pixels."""
    values = _stored_values(path, is_coloured=max(labels) > 0xFFFF)
    if values.shape != shape:
        raise ThalwegError(f"{path}: is {values.shape[::-1]}, but its image is {shape[::-1]}")
    result, unknown = np.full(shape, IGNORE, np.uint8), np.ones(shape, bool)
    present = set()
    for value, label in labels.items():
        if (matches := values == value).any():
            result[matches], unknown[matches] = label, False
            present.add(value)
    if unknown.any() and not strays:
        found, expected = (
            [f"#{value:06x}" if max(labels) > 0xFFFF else value for value in some]
            for some in (np.unique(values[unknown])[:5].tolist(), sorted(labels))
        )
        raise ThalwegError(f"{path}: holds {found}; expected only {expected}")
    if present >= {1, 255} and labels[1] == labels[255]:
        raise ThalwegError(f"{path}: holds both 1 and 255; name them in a classes.txt")
    return result


def _stored_values(path: Path, is_coloured: bool) -> Mask:
    with open_image(path) as stored:
        if is_coloured:
            return np.asarray(stored.convert("RGB")) @ np.array([1 << 16, 1 << 8, 1])
        # A palette's indices are the class numbers; its colours are only for show.
        values = np.asarray(stored)
    if values.ndim == 2:
        return values
    if values.shape[2] > 2 and (values[..., 1:3] != values[..., :1]).any():
        raise ThalwegError(f"{path}: is in colour; expected a class number in each pixel")
    return values[..., 0]
