"""Proposes a whole mask from a few strokes, with a random forest on colour and texture."""

import cv2
import numpy as np
from sklearn.ensemble import RandomForestClassifier

from thalweg.arrays import Floats, Image, Mask
from thalweg.scaling import fit_within
from thalweg_training.data.labels import IGNORE

_WORKING_PX = 320
_SCALES_PX = (1, 3, 8)
_EXAMPLES_A_CLASS = 1500


def features_of(pictures: list[Image]) -> Floats:
    """Rows x columns x features, from the true colour and any false colour."""
    size = fit_within(pictures[0].shape[1::-1], _WORKING_PX)
    planes = list(np.indices(size[::-1], dtype=np.float32))
    for picture in pictures:
        lab = cv2.cvtColor(
            cv2.resize(picture, size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2LAB
        )
        colour = lab.astype(np.float32)
        edges = [np.abs(cv2.Sobel(colour[..., 0], -1, *axis)) for axis in ((1, 0), (0, 1))]
        planes += [
            cv2.GaussianBlur(layer, (0, 0), s) for layer in (colour, *edges) for s in _SCALES_PX
        ]
    return np.dstack(planes)


def propose(features: Floats, strokes: Mask) -> Mask:
    """`strokes` is 1 for water, 0 for not and IGNORE elsewhere. It is never overruled."""
    rows, columns, count = features.shape
    marks = cv2.resize(strokes, (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT).ravel()
    table, rng = features.reshape(-1, count), np.random.default_rng(0)
    chosen = [rng.permutation(np.flatnonzero(marks == kind))[:_EXAMPLES_A_CLASS] for kind in (0, 1)]
    if not all(map(len, chosen)):
        return np.where(strokes == IGNORE, len(chosen[1]) > 0, strokes)
    examples = np.concatenate(chosen)
    forest = RandomForestClassifier(
        24, max_depth=12, class_weight="balanced", n_jobs=-1, random_state=0
    )
    wet = (
        forest.fit(table[examples], marks[examples])
        .predict_proba(table)[:, 1]
        .reshape(rows, columns)
    )
    wet = cv2.resize(cv2.GaussianBlur(wet, (0, 0), 1), strokes.shape[::-1]) > 0.5
    return np.where(strokes == IGNORE, wet, strokes)
