"""Runs a model over sets of labelled frames, once each, so that thresholds can be tried cheaply."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np

from thalweg.arrays import Mask
from thalweg.cli.running import progress_bar
from thalweg.inference.contract import Runtime
from thalweg.inference.cpu import CpuRuntime, usable_cores
from thalweg.inference.model_file import ModelCard, ModelFile
from thalweg.inference.segmentation import Decision, oil_in
from thalweg.scaling import scale_image
from thalweg_training.data.horizon import with_horizon
from thalweg_training.data.labels import FRAME_SIZE
from thalweg_training.data.sample import Sample


@dataclass(frozen=True, eq=False)
class Answer:
    sample: Sample
    raw: Mask  # indices into the card's classes, before any threshold
    classes: Mask  # as the pipeline decides them
    called: Mask  # water, or oil of any kind
    labels: Mask


class Evaluator:
    def __init__(self, runtime: Runtime, card: ModelCard) -> None:
        self._runtime, self._card = runtime, card
        self._kept: dict[Sample, tuple[Mask, Mask, Mask]] = {}

    @classmethod
    def of(cls, model: ModelFile) -> "Evaluator":
        return cls(CpuRuntime(model, threads=1), model.card)

    def answers(self, samples: Sequence[Sample], card: ModelCard) -> list[Answer]:
        """At `card`'s thresholds, and at 512x384."""
        if new := [sample for sample in samples if sample not in self._kept]:
            with ThreadPoolExecutor(usable_cores()) as pool, progress_bar("Scoring") as advance:
                for done, pair in enumerate(zip(new, pool.map(self._run, new), strict=True)):
                    self._kept[pair[0]] = pair[1]
                    advance(done / len(new))
        decision, answers = Decision(card), []
        for sample in samples:
            raw, confidence, labels = self._kept[sample]
            classes = decision.apply(raw, confidence).classes
            called = (oil_in(classes) if card.task == "spill" else classes) > 0
            answers.append(Answer(sample, raw, classes, called, labels))
        return answers

    def pairs(self, samples: Sequence[Sample], card: ModelCard) -> list[tuple[Mask, Mask]]:
        pairs = pairs_of(self.answers(samples, card))
        if card.task == "waste":  # labelled by the frame, so scored by the frame
            return [
                (called.max(keepdims=True), labels.max(keepdims=True)) for called, labels in pairs
            ]
        return pairs

    def _run(self, sample: Sample) -> tuple[Mask, Mask, Mask]:
        frame, size = sample.load(), (self._card.width, self._card.height)
        image = scale_image(frame.image, size)
        if self._card.horizon:
            image = with_horizon(image, frame.resized(size).positive, np.random.default_rng(0))
        classes, confidence = self._runtime.run(image)
        return at_frame_size(classes), at_frame_size(confidence), at_frame_size(frame.labels)


def pairs_of(answers: Sequence[Answer]) -> list[tuple[Mask, Mask]]:
    return [(answer.called, answer.labels) for answer in answers]


def at_frame_size(mask: Mask) -> Mask:
    return cv2.resize(mask, FRAME_SIZE, interpolation=cv2.INTER_NEAREST_EXACT)
