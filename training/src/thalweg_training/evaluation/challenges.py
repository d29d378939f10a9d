"""Frames made from held-out ones, to ask what the data alone does not. Each is seeded."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from thalweg_training.augment.obstacles import ObstacleStock
from thalweg_training.augment.oil_composites import OilComposer
from thalweg_training.augment.slicks import lay_slick
from thalweg_training.data.labels import FRAME_SIZE, IGNORE, Labelled
from thalweg_training.data.sample import Sample

_CLOSE_UP_PX = (128, 96)
_CLOSE_UP_GAP_PX = 8
_LEAST_SLICK_SHARE = 0.02


def bank_close_ups(samples: list[Sample]) -> Iterator[Sample]:
    width, height = _CLOSE_UP_PX
    for sample in samples:
        frame = sample.load().resized(FRAME_SIZE)
        bottom = int(np.argmax(frame.positive.any(axis=1))) - _CLOSE_UP_GAP_PX
        if bottom >= height:
            left = (FRAME_SIZE[0] - width) // 2
            crop = np.s_[bottom - height : bottom, left : left + width]
            yield _showing(sample, Labelled(frame.image[crop], frame.labels[crop]))


def pasted_obstacles(samples: list[Sample]) -> Iterator[Sample]:
    """Cut from, or filled with, the held-out frames themselves. Only they are labelled 0."""
    frames = [sample.load().resized(FRAME_SIZE) for sample in samples]
    stock = ObstacleStock(frames, np.random.default_rng(0))
    for index, (sample, frame) in enumerate(zip(samples, frames, strict=True)):
        pasted = stock.scatter(frame, np.random.default_rng(index))
        labels = np.where(frame.labels == 1, pasted.labels, IGNORE).astype(np.uint8)
        yield _showing(sample, Labelled(pasted.image, labels))


def slicks_and_controls(
    rivers: list[Sample], photos: list[Sample]
) -> Iterator[tuple[Sample, Sample]]:
    """A slick on a river, and the same river with clean water laid in the same outline and way."""
    composer = OilComposer(photos, rivers, [])
    for index, sample in enumerate(rivers):
        river = sample.load().resized(FRAME_SIZE)
        bare, water = Labelled(river.image, np.zeros_like(river.labels)), river.labels == 1
        slick = composer.oily[index % len(composer.oily)].load()
        oiled = lay_slick(bare, water, slick, np.random.default_rng(index))
        control = composer.control_for(slick, np.random.default_rng(index))
        if oiled.positive.mean() >= _LEAST_SLICK_SHARE and control is not None:
            clean = lay_slick(bare, water, slick, np.random.default_rng(index), control)
            yield _showing(sample, oiled), _showing(sample, clean)


def _showing(sample: Sample, frame: Labelled) -> Sample:
    return replace(sample, load=lambda: frame)
