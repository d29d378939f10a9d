"""Scores an exported model through the onboard runtime."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from thalweg.arrays import Mask
from thalweg.inference.cpu import CpuRuntime, usable_cores
from thalweg.inference.model_file import ModelCard, ModelFile
from thalweg.inference.segmenter import OIL_NUMBERS, SPILL_CLASSES, Decision, Runtime
from thalweg.scaling import scale_image
from thalweg_training import metrics
from thalweg_training.augment.slicks import project_slick
from thalweg_training.datasets import SHEEN, THICK, Labelled, Sample, find_samples
from thalweg_training.recipe import FRAME_SIZE
from thalweg_training.views import open_water, split_by_oil

_CLOSE_UP_PX = (128, 96)
_CLOSE_UP_GAP_PX = 8
_LEAST_SLICK_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class Answer:
    """A model's raw output for one frame, kept so that thresholds can be tried cheaply."""

    classes: Mask
    confidence: Mask
    labels: Mask


class Examiner:
    def __init__(self, runtime: Runtime, size: tuple[int, int], data: Path) -> None:
        self._runtime, self._size, self._data = runtime, size, data
        self._answers: dict[str, list[Answer]] = {}

    @classmethod
    def of(cls, model: ModelFile, data: Path) -> "Examiner":
        return cls(CpuRuntime(model, threads=1), (model.card.width, model.card.height), data)

    def headline(self, card: ModelCard) -> dict[str, float]:
        """IoU and specificity on val."""
        return metrics.overlap(self.pairs(card, "oil/val" if card.task == "spill" else "water/val"))

    def pairs(self, card: ModelCard, name: str) -> list[tuple[Mask, Mask]]:
        """What `card`'s thresholds call water, or oil, in one set, beside the truth."""
        wanted = np.isin(np.arange(256), OIL_NUMBERS if card.task == "spill" else 1).view(np.uint8)
        decided = self._decided(card, name)
        return [(cv2.LUT(classes, wanted).view(bool), labels) for classes, labels in decided]

    def scores(self, card: ModelCard) -> dict[str, float]:
        """Every figure whose data is present."""
        scores = self._spill_scores(card) if card.task == "spill" else self._water_scores(card)
        return {name: round(value, 4) for name, value in scores.items() if np.isfinite(value)}

    def _water_scores(self, card: ModelCard) -> dict[str, float]:
        scores: dict[str, float] = {}
        for split in filter(self._has, ("water/val", "water/unseen")):
            pairs = self.pairs(card, split)
            figures = metrics.overlap(pairs) | {
                "object_recall": metrics.object_recall(pairs),
                "phantoms_per_100": metrics.phantoms_per_100(pairs),
            }
            scores |= {f"{Path(split).name}/{name}": value for name, value in figures.items()}
        if self._has("water/val/usvinland"):
            shares = [water.mean() for water, _ in self.pairs(card, "close-ups")]
            scores["val/bank_close_ups_called_water"] = float(np.mean(shares))
        return scores

    def _spill_scores(self, card: ModelCard) -> dict[str, float]:
        pairs = self.pairs(card, "oil/val")
        scores = {
            "val/iou": metrics.overlap(pairs)["iou"],
            "val/spill_photos_flagged": metrics.flagged_share(c for c, t in pairs if t.any()),
            "val/clean_photos_flagged": metrics.flagged_share(c for c, t in pairs if not t.any()),
        }
        for name in ("water/val", "slicks", "controls") if self._has("water/val") else ():
            calls = (called for called, _ in self.pairs(card, name))
            scores[f"river/{name.replace('water/val', 'frames')}_flagged"] = metrics.flagged_share(
                calls
            )
        if self._has("oil-appearance/valid"):
            typed = self._decided(card, "oil-appearance/valid")
            classes, labels = (np.stack(part) for part in zip(*typed, strict=True))
            called, sheen = np.isin(classes, OIL_NUMBERS), classes == SPILL_CLASSES.index("sheen")
            right = called & np.where(sheen, labels == SHEEN, labels == THICK)
            scores["appearance/labelled_oil_right"] = right.sum() / (labels > 0).sum()
            scores["appearance/found_oil_right"] = right.sum() / (called & (labels > 0)).sum()
        return scores

    def _has(self, name: str) -> bool:
        return (self._data / name).is_dir()

    def _decided(self, card: ModelCard, name: str) -> list[tuple[Mask, Mask]]:
        if name not in self._answers:
            with ThreadPoolExecutor(usable_cores()) as pool:
                self._answers[name] = list(pool.map(self._answer, self._frames(name)))
        decision = Decision(card)
        return [
            (_at_frame_size(decision.apply(a.classes, a.confidence).classes), a.labels)
            for a in self._answers[name]
        ]

    def _answer(self, frame: Labelled) -> Answer:
        raw = self._runtime.run(scale_image(frame.image, self._size))
        return Answer(*raw, _at_frame_size(frame.labels))

    def _frames(self, name: str) -> Iterable[Labelled]:
        if name == "close-ups":
            return _bank_close_ups(find_samples(self._data / "water/val/usvinland"))
        if name in ("slicks", "controls"):
            rivers, photos = (find_samples(self._data / s) for s in ("water/val", "oil/val"))
            return _composites(rivers, photos, with_oil=name == "slicks")
        return (sample.load() for sample in find_samples(self._data / name))


def _at_frame_size(mask: Mask) -> Mask:
    return cv2.resize(mask, FRAME_SIZE, interpolation=cv2.INTER_NEAREST_EXACT)


def _bank_close_ups(samples: list[Sample]) -> Iterable[Labelled]:
    width, height = _CLOSE_UP_PX
    for sample in samples:
        frame = sample.load().resized(FRAME_SIZE)
        bottom = int(np.argmax(frame.positive.any(axis=1))) - _CLOSE_UP_GAP_PX
        if bottom >= height:
            left = (FRAME_SIZE[0] - width) // 2
            crop = np.s_[bottom - height : bottom, left : left + width]
            yield Labelled(frame.image[crop], frame.labels[crop])


def _composites(rivers: list[Sample], photos: list[Sample], with_oil: bool) -> Iterable[Labelled]:
    """Slicks projected onto rivers, or clean water laid in exactly the same outlines."""
    oily, clean = split_by_oil(photos)
    for index, sample in enumerate(rivers):
        river, slick = sample.load().resized(FRAME_SIZE), oily[index % len(oily)].load()
        oiled = project_slick(river, slick, np.random.default_rng(index))
        if oiled.positive.mean() < _LEAST_SLICK_SHARE:
            continue
        control = open_water(clean[index % len(clean)].load(), np.random.default_rng(index))
        yield (
            oiled
            if with_oil
            else project_slick(river, slick, np.random.default_rng(index), control)
        )
