"""Draws the training views of a recipe: a source, a frame, then its augmentations."""

import hashlib
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.random import Generator

from thalweg.arrays import Image
from thalweg.sources.images import list_images, read_image
from thalweg_training.augment import papers
from thalweg_training.augment.framing import aerial_framing, boat_framing, whole_framing
from thalweg_training.augment.lighting import relight
from thalweg_training.augment.litter import strew
from thalweg_training.augment.obstacles import ObstacleStock
from thalweg_training.augment.oil_composites import OilComposer
from thalweg_training.augment.shores import glitter, reshape_shore
from thalweg_training.augment.tarmac import pave
from thalweg_training.data.labels import FRAME_SIZE, IGNORE, SHEEN, THICK, Labelled
from thalweg_training.data.sample import Sample, draw
from thalweg_training.data.synthetic import simulated_frame
from thalweg_training.recipes.recipe import Recipe, Source

Step = Callable[[Labelled, Generator], Labelled]

_STOCK_FRAMES = 900
_FRAMING = ("shores", "boat", "obstacles", "aerial", "whole")


class ViewMaker:
    def __init__(self, recipe: Recipe, data: Path) -> None:
        self._recipe, self._data, self._sources = recipe, data, recipe.views.sources
        self._samples = {source: source.samples(data, recipe.scheme) for source in self._sources}
        weights = np.array([s.weight or len(self._samples[s]) or 1 for s in self._sources])
        self._shares = weights / weights.sum()
        self.samples = [sample for samples in self._samples.values() for sample in samples]
        forms = papers.ROSEBUD_FORMS if "rosebud" in recipe.augmentation else 1
        self.count = recipe.views.count or max(len(self.samples), 1) * forms
        self._steps: dict[str, Step] = {
            "shores": reshape_shore,
            "boat": boat_framing,
            "obstacles": self._scatter_obstacles,
            "glitter": glitter,
            "aerial": aerial_framing,
            "whole": whole_framing,
            "tarmac": pave,
            "light": self._relight,
            "rosebud": self._rosebud_form,
            "lados": papers.lados,
            "geometric": papers.geometric,
            "photometric": papers.photometric,
            "blur": papers.blur,
            "distortion": papers.distortion,
            "weather": papers.weather,
        }

    def make(self, rng: Generator) -> Labelled:
        source = self._sources[rng.choice(len(self._sources), p=self._shares)]
        view, is_framed = self._start(source, rng)
        for name in self._recipe.augmentation:
            if name not in _FRAMING:
                view = self._steps[name](_frame_sized(view), rng)
            elif not is_framed:
                view = self._steps[name](view, rng)
        if source.use == "oil_only":
            view = Labelled(view.image, np.where(view.labels == 0, IGNORE, view.labels))
        return _frame_sized(view)

    def first_views(self, count: int) -> list[Labelled]:
        rng = np.random.default_rng(self._recipe.seed)
        return [self.make(rng) for _ in range(count)]

    @cached_property
    def data_digest(self) -> str:
        """Changes when a training image or mask is added or edited."""
        return _digest_of(sample.load() for sample in self.samples)

    @property
    def fingerprint(self) -> str:
        """Also changes with the augmentation code."""
        return self.data_digest + _digest_of(self.first_views(32))

    @property
    def labelled_samples(self) -> list[Sample]:
        return [s for source, some in self._samples.items() if source.use == "labels" for s in some]

    def _start(self, source: Source, rng: Generator) -> tuple[Labelled, bool]:
        """A frame, and whether it is already framed as a view."""
        if source.use == "simulated":
            return self._simulated(rng), True
        if source.use == "river":
            river = boat_framing(draw(self._samples[source], rng), rng)
            if self._recipe.task == "spill":
                return self._oil.on_river(river, rng), True
            view = (
                strew(river, rng) if rng.random() < 0.6 else Labelled(river.image, 0 * river.labels)
            )
            return Labelled(view.image, view.labels * self._recipe.scheme.label_of("waste")), True
        if source.use == "pasted":
            return self._oil.on_sea(rng), True
        # Most of the aerial photos show no oil.
        favours_oil = self._recipe.task == "spill" and source.use == "labels"
        if favours_oil and "aerial" in self._recipe.augmentation and rng.random() < 0.3:
            return draw(self._oil.oily, rng), False
        return draw(self._samples[source], rng), False

    def _simulated(self, rng: Generator) -> Labelled:
        if self._recipe.task == "spill":
            frame = simulated_frame(rng, oil_share=0.65)
            labels = np.select([frame.thick_oil, frame.oil], [THICK, SHEEN]).astype(np.uint8)
            return Labelled(frame.image, labels)
        frame = simulated_frame(rng, oil_share=0.25)
        if self._recipe.task == "waste":
            return Labelled(frame.image, np.zeros(frame.water.shape, np.uint8))
        labels = frame.water.astype(np.uint8)
        # Thick oil looks much like a mudbank, so it is never taught as water.
        labels[frame.thick_oil] = IGNORE
        return Labelled(frame.image, labels)

    def _relight(self, view: Labelled, rng: Generator) -> Labelled:
        strength = 0.5 if self._recipe.task == "spill" else 0.85
        return Labelled(relight(view.image, rng, strength), view.labels)

    def _scatter_obstacles(self, view: Labelled, rng: Generator) -> Labelled:
        return self._obstacles.scatter(view, rng) if rng.random() < 0.45 else view

    def _rosebud_form(self, view: Labelled, rng: Generator) -> Labelled:
        return papers.rosebud_form(view, int(rng.integers(papers.ROSEBUD_FORMS)), self._donors)

    @cached_property
    def _donors(self) -> list[Image]:
        if folder := self._recipe.views.donors:
            return [read_image(path, FRAME_SIZE[0]) for path in list_images(self._data / folder)]
        rng = np.random.default_rng(self._recipe.seed)
        return [draw(self.samples, rng).image for _ in range(papers.ROSEBUD_DONORS)]

    @cached_property
    def _obstacles(self) -> ObstacleStock:
        rng, samples = np.random.default_rng(self._recipe.seed), self.labelled_samples
        chosen = rng.permutation(len(samples))[:_STOCK_FRAMES]
        return ObstacleStock((samples[index].load_small() for index in chosen), rng)

    @cached_property
    def _oil(self) -> OilComposer:
        def used_as(use: str) -> list[Sample]:
            return [s for source, some in self._samples.items() if source.use == use for s in some]

        return OilComposer(self.labelled_samples, used_as("river"), used_as("oil_only"))


def _digest_of(frames: Iterable[Labelled]) -> str:
    digest = hashlib.sha256()
    for frame in frames:
        digest.update(frame.image[::8, ::8].tobytes() + frame.labels.tobytes())
    return digest.hexdigest()


def _frame_sized(view: Labelled) -> Labelled:
    return view if view.labels.shape[::-1] == FRAME_SIZE else view.resized(FRAME_SIZE)
