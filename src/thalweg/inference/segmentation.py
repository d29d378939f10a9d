"""Turns a model's raw answer into the decision that the rest of Thalweg acts on."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np

from thalweg.arrays import Mask
from thalweg.errors import ThalwegError
from thalweg.inference.model_file import ModelCard, ModelFile

# LADOS's classes, by number.
SPILL_CLASSES = ("background", "emulsion", "oil", "oil-platform", "sheen", "ship")
OIL_NUMBERS = (1, 2, 4)
_IS_OIL = np.isin(np.arange(256), OIL_NUMBERS).astype(np.uint8)

FROZEN = "the image is frozen"


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A class and a confidence for each pixel, as two uint8 arrays.

    `blind` says why the image could not be judged, if it could not; nothing is water then.
    """

    classes: Mask  # water and flood: 1 for water, else 0; spill: LADOS's numbers
    confidence: Mask  # in the class given, of 255; under 128 where a threshold overruled the model
    blind: str | None = None
    glance: Mask | None = None  # a few of the image's pixels, to tell it from the next
    waste: Mask | None = None  # with a spill mask: the confidence in litter where there is any
    water: Mask | None = None  # with a spill mask: 1 where there is water under it

    @property
    def size(self) -> tuple[int, int]:
        return self.classes.shape[1], self.classes.shape[0]

    def classes_at(self, size: tuple[int, int]) -> Mask:
        return cv2.resize(self.classes, size, interpolation=cv2.INTER_NEAREST_EXACT)


class Decision:
    """Applies a card's thresholds and gives its classes Thalweg's numbers."""

    def __init__(self, card: ModelCard) -> None:
        self._numbers, self._floors = np.zeros((2, 256), np.uint8)
        for index, name in enumerate(card.classes):
            self._numbers[index] = _number_of(name, card)
            self._floors[index] = math.ceil(card.thresholds.get(name, 0) * 255 - 1e-6)

    def apply(self, classes: Mask, confidence: Mask) -> Segmentation:
        doubted = cv2.compare(confidence, cv2.LUT(classes, self._floors), cv2.CMP_LT)
        # With `doubted` at 255, these zero the class and turn p into 1 - p.
        return Segmentation(cv2.LUT(classes, self._numbers) & ~doubted, confidence ^ doubted)


def survey_of(found: Mapping[str, Segmentation]) -> Segmentation:
    """The spill model's answer, joined by those of the other models that saw the same frame."""
    spill, water, litter = found["spill"], found.get("flood"), found.get("waste")
    litter = litter and replace(litter, classes=litter.classes * litter.confidence)
    return replace(
        spill,
        waste=litter.classes_at(spill.size) if litter else None,
        water=water.classes_at(spill.size) if water else None,
    )


def oil_in(classes: Mask) -> Mask:
    """1 for oil of any kind, from LADOS's numbers."""
    return cv2.LUT(classes, _IS_OIL)


def _number_of(name: str, card: ModelCard) -> int:
    if card.task != "spill":
        return int(name == card.subject)
    return SPILL_CLASSES.index(name) if name in SPILL_CLASSES else 0


def require_task(model: ModelFile, task: str) -> ModelFile:
    if model.card.task != task:
        raise ThalwegError(f"{model.path}: is a {model.card.task} model, not a {task} model")
    if task == "spill" and not any(
        _number_of(n, model.card) in OIL_NUMBERS for n in model.card.classes
    ):
        raise ThalwegError(f"{model.path}: has no class named emulsion, oil or sheen")
    return model
