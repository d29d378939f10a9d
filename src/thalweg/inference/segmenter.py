"""Turns a model's raw answer into the decision that the rest of Thalweg acts on."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

import cv2
import numpy as np

from thalweg.arrays import Floats, Image, Mask
from thalweg.errors import ThalwegError
from thalweg.geometry.view import View
from thalweg.inference.blindness import why_blind
from thalweg.inference.model_file import ModelCard, ModelFile
from thalweg.scaling import scale_image

# LADOS's classes, by number.
SPILL_CLASSES = ("background", "emulsion", "oil", "oil-platform", "sheen", "ship")
OIL_NUMBERS = (1, 2, 4)
_IS_OIL = np.isin(np.arange(256), OIL_NUMBERS).astype(np.uint8)

Context = dict[str, Floats]


class Runtime(Protocol):
    name: str
    caution: str | None

    def run(self, image: Image) -> tuple[Mask, Mask]: ...

    def close(self) -> None: ...


@runtime_checkable
class Halved(Protocol):
    """A runtime that can run a model's slow half apart from the rest."""

    def context_of(self, image: Image) -> Context: ...

    def finish(self, image: Image, context: Context) -> tuple[Mask, Mask]: ...


@dataclass(frozen=True, eq=False)
class Segmentation:
    classes: Mask  # water and flood: 1 for water, else 0; spill: LADOS's numbers
    confidence: Mask  # in the class given, of 255; under 128 where a threshold overruled the model
    blind: str | None = None
    glance: Mask | None = None  # a few of the image's pixels, to tell it from the next
    waste: Mask | None = None  # with a spill mask: the confidence in litter where there is any
    water: Mask | None = None  # with a spill mask: 1 where there is water under it
    context: Context | None = None  # from the model's slow half
    is_borrowed: bool = False  # made with an earlier image's context, so it may miss what is new

    @property
    def size(self) -> tuple[int, int]:
        return self.classes.shape[1], self.classes.shape[0]

    def classes_at(self, size: tuple[int, int]) -> Mask:
        return cv2.resize(self.classes, size, interpolation=cv2.INTER_NEAREST_EXACT)


class Segmenter:
    def __init__(self, model: ModelFile, runtime: Runtime) -> None:
        self.model, self.runtime = model, runtime
        self.size = (model.card.width, model.card.height)
        self._decision = Decision(model.card)
        self._halved = runtime if isinstance(runtime, Halved) else None
        self.can_borrow = self._halved is not None

    def segment(
        self, image: Image, view: View | None = None, borrowed: Context | None = None
    ) -> Segmentation:
        """The result has the model's size. `view`, of that size, places the horizon if needed."""
        image = scale_image(image, self.size)
        if blind := why_blind(image, may_be_plain=self.model.card.task != "water"):
            nothing = np.zeros(image.shape[:2], np.uint8)
            return Segmentation(nothing, nothing, blind)
        glance = image[2::4, 2::4, 1].copy()
        if self.model.card.horizon and view is not None:
            image = np.dstack([image, view.descent_of(view.lens.rays) > 0])
        elif self.model.card.horizon:
            image = with_level_horizon(image)
        if self._halved is None:
            return replace(self._decision.apply(*self.runtime.run(image)), glance=glance)
        context = borrowed or self._halved.context_of(image)
        found = self._decision.apply(*self._halved.finish(image, context))
        return replace(found, glance=glance, context=context, is_borrowed=bool(borrowed))

    def close(self) -> None:
        self.runtime.close()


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


def survey_of(found: Mapping[str, Segmentation]) -> Segmentation | None:
    """The spill model's answer, joined by those of the other models that saw the same frame."""
    if (spill := found.get("spill")) is None:
        return None
    water, litter = found.get("water") or found.get("flood"), found.get("waste")
    litter = litter and replace(litter, classes=litter.classes * litter.confidence)
    return replace(
        spill,
        waste=litter.classes_at(spill.size) if litter else None,
        water=water.classes_at(spill.size) if water else None,
    )


def oil_in(classes: Mask) -> Mask:
    """1 for oil of any kind, from LADOS's numbers."""
    return cv2.LUT(classes, _IS_OIL)


def with_level_horizon(image: Image) -> Image:
    """Where the attitude is not known, the horizon is taken to cross the middle."""
    below = np.zeros(image.shape[:2], np.uint8)
    below[len(image) // 2 :] = 1
    return np.dstack([image, below])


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
