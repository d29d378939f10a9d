"""The measures in docs/accuracy.md, pooled over frames at 512x384."""

from collections.abc import Iterable

import cv2
import numpy as np

from thalweg.arrays import Mask
from thalweg_training.datasets import IGNORE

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
    }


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


def flagged_share(calls: Iterable[Mask]) -> float:
    flags = [called.mean() >= FLAGGED_SHARE for called in calls]
    return _share(sum(flags), len(flags))


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else float("nan")
