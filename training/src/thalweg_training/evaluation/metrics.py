"""The measures in docs/accuracy.md, pooled over frames at 512x384."""

from collections.abc import Iterable

import cv2
import numpy as np

from thalweg.arrays import Mask
from thalweg_training.data.labels import IGNORE, Scheme

FLAGGED_SHARE = 0.005
_OBJECT_PX = (25, 3000)
_PHANTOM_PX = 25
_SHORE_MARGIN = np.ones((21, 21), np.uint8)

Pairs = Iterable[tuple[Mask, Mask]]  # what was called positive, and the labels


def overlap(pairs: Pairs) -> dict[str, float]:
    counts = np.zeros(4)
    for called, labels in pairs:
        truth, background = (labels > 0) & (labels != IGNORE), labels == 0
        counts += [
            np.count_nonzero(a) for a in (called & truth, truth, called & background, background)
        ]
    hits, positives, false_alarms, negatives = counts
    return {
        "iou": _share(hits, positives + false_alarms),
        "specificity": 1 - _share(false_alarms, negatives),
        "precision": _share(hits, hits + false_alarms),
        "recall": _share(hits, positives),
        "f1": _share(2 * hits, hits + positives + false_alarms),
        "pixel_accuracy": _share(hits + negatives - false_alarms, positives + negatives),
    }


def class_ious(pairs: Pairs, scheme: Scheme) -> dict[str, float]:
    """From class indices and labels. Classes that no label names are left out."""
    count = len(scheme.classes)
    index_of = np.full(256, count)
    index_of[[scheme.label_of(name) for name in scheme.classes]] = range(count)
    confusion = np.zeros((count + 1, count))
    for found, labels in pairs:
        cells = np.bincount((index_of[labels] * count + found).ravel(), None, confusion.size)
        confusion += cells.reshape(confusion.shape)
    right, true, called = confusion.diagonal(), confusion[:-1].sum(1), confusion[:-1].sum(0)
    if not true[1:].any():
        return {}
    return {
        name: float(right[k] / (true[k] + called[k] - right[k]))
        for k, name in enumerate(scheme.classes)
        if true[k]
    }


def edge_error_px(pairs: Pairs) -> float:
    """The mean distance from a pixel of the true water's edge to the nearest edge found."""
    total = count = 0.0
    for water, labels in pairs:
        true, found = _edge(labels == 1), _edge(water)
        distances = cv2.distanceTransform((~found).view(np.uint8), cv2.DIST_L2, 5)
        total += float(np.minimum(distances[true], len(labels)).sum())
        count += int(true.sum())
    return _share(total, count)


def _edge(region: Mask) -> Mask:
    return region & ~cv2.erode(region.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)


def object_recall(pairs: Pairs) -> float:
    found = total = 0
    for water, labels in pairs:
        count, regions, stats, _ = cv2.connectedComponentsWithStats((labels == 0).view(np.uint8))
        areas, caught = stats[1:, cv2.CC_STAT_AREA], np.bincount(regions[~water], None, count)[1:]
        objects = (areas >= _OBJECT_PX[0]) & (areas <= _OBJECT_PX[1])
        found += int((objects & (2 * caught >= areas)).sum())
        total += int(objects.sum())
    return _share(found, total)


def phantoms_per_100(pairs: Pairs) -> float:
    counts = []
    for water, labels in pairs:
        open_water = cv2.erode((labels == 1).view(np.uint8), _SHORE_MARGIN)
        stats = cv2.connectedComponentsWithStats(open_water & ~water)[2]
        counts.append((stats[1:, cv2.CC_STAT_AREA] >= _PHANTOM_PX).sum())
    return 100 * float(np.mean(counts))


def frame_labels(pairs: Iterable[tuple[int, int]]) -> dict[str, float]:
    """From each frame's class as found and as labelled; class 0 raises no alarm.

    The Error index is the Port of Palma's: mistakes of every kind over the alarms raised.
    """
    found, truth = np.array(list(pairs)).T
    right, alarms = found == truth, found > 0
    return {
        "accuracy": float(right.mean()),
        "error_index": _share((~right).sum(), alarms.sum()),
        "precision": _share((right & alarms).sum(), alarms.sum()),
        "recall": _share((right & alarms).sum(), (truth > 0).sum()),
        "f1": _share(2 * (right & alarms).sum(), alarms.sum() + (truth > 0).sum()),
    }


def flagged_share(calls: Iterable[Mask]) -> float:
    flags = [called.mean() >= FLAGGED_SHARE for called in calls]
    return _share(sum(flags), len(flags))


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else float("nan")
