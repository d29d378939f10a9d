"""Draws the training views of a recipe: a source, a frame, then its augmentations."""

from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from thalweg_training.augment.framing import aerial_framing, boat_framing
from thalweg_training.augment.lighting import relight
from thalweg_training.augment.obstacles import ObstacleStock
from thalweg_training.augment.slicks import project_slick
from thalweg_training.datasets import (
    IGNORE,
    SHEEN,
    THICK,
    Labelled,
    Sample,
    find_clean_samples,
    find_samples,
)
from thalweg_training.recipe import Recipe, Source
from thalweg_training.synthetic import simulated_frame

_STOCK_FRAMES = 900


class ViewMaker:
    def __init__(self, recipe: Recipe, data: Path) -> None:
        self._recipe = recipe
        self._sources = recipe.views.sources
        self._samples = {
            source: (find_clean_samples if source.use == "clean" else find_samples)(
                data / source.path
            )
            for source in self._sources
            if source.use != "simulated"
        }

    def make(self, rng: Generator) -> Labelled:
        weights = np.array([source.weight for source in self._sources])
        source = self._sources[rng.choice(len(weights), p=weights / weights.sum())]
        if self._recipe.task == "water":
            view, strength = self._water_view(source, rng), 0.85
        else:
            view, strength = self._spill_view(source, rng), 0.5
        return Labelled(relight(view.image, rng, strength), view.labels)

    def _water_view(self, source: Source, rng: Generator) -> Labelled:
        if source.use == "simulated":
            frame = simulated_frame(rng, oil_share=0.25)
            labels = frame.water.astype(np.uint8)
            # Thick oil looks much like a mudbank, so it is never taught as water.
            labels[frame.thick_oil] = IGNORE
            return Labelled(frame.image, labels)
        view = boat_framing(_draw(self._samples[source], rng), rng)
        return self._obstacles.scatter(view, rng) if rng.random() < 0.45 else view

    def _spill_view(self, source: Source, rng: Generator) -> Labelled:
        if source.use == "simulated":
            frame = simulated_frame(rng, oil_share=0.65)
            labels = np.select([frame.thick_oil, frame.oil], [THICK, SHEEN]).astype(np.uint8)
            return Labelled(frame.image, labels)
        if source.use == "river":
            return self._river_view(boat_framing(_draw(self._samples[source], rng), rng), rng)
        oily = source.use == "labels" and rng.random() < 0.3
        view = aerial_framing(_draw(self._aerial[0] if oily else self._samples[source], rng), rng)
        if source.use == "oil_only":
            view.labels[view.labels == 0] = IGNORE
        return view

    def _river_view(self, river: Labelled, rng: Generator) -> Labelled:
        oily, clean = self._aerial
        kind = rng.random()
        if kind < 0.3:
            return Labelled(river.image, np.zeros_like(river.labels))
        control = open_water(_draw(clean, rng), rng) if kind < 0.55 else None
        return project_slick(river, _draw(oily, rng), rng, control)

    def _labelled_samples(self) -> list[Sample]:
        return [
            s for source in self._samples if source.use == "labels" for s in self._samples[source]
        ]

    @cached_property
    def _obstacles(self) -> ObstacleStock:
        rng, samples = np.random.default_rng(self._recipe.seed), self._labelled_samples()
        chosen = rng.permutation(len(samples))[:_STOCK_FRAMES]
        return ObstacleStock((samples[index].load() for index in chosen), rng)

    @cached_property
    def _aerial(self) -> tuple[list[Sample], list[Sample]]:
        return split_by_oil(self._labelled_samples())


def split_by_oil(samples: list[Sample]) -> tuple[list[Sample], list[Sample]]:
    """The photos that show oil, and those that do not."""
    oily = {sample.path for sample in samples if sample.load().positive.any()}
    return [s for s in samples if s.path in oily], [s for s in samples if s.path not in oily]


def open_water(photo: Labelled, rng: Generator) -> Labelled:
    """The calmest of a few crops of a clean photo, so that a control is water and not a ship."""
    rows, columns = (side // 2 for side in photo.labels.shape)
    corners = rng.integers((rows, columns), size=(5, 2))
    crops = [np.s_[top : top + rows, left : left + columns] for top, left in corners]
    calmest = min(crops, key=lambda crop: cv2.meanStdDev(photo.image[crop])[1].sum())
    return Labelled(photo.image[calmest], photo.labels[calmest])


def _draw(samples: list[Sample], rng: Generator) -> Labelled:
    return samples[rng.integers(len(samples))].load()
