"""Each step's batch, which depends on the seed and the step alone."""

import numpy as np
import torch
from torch.utils.data import Dataset

from thalweg_training.augment.lighting import compress, decompress
from thalweg_training.data.horizon import with_horizon
from thalweg_training.data.labels import Labelled
from thalweg_training.engine.view_cache import ViewCache
from thalweg_training.engine.views import ViewMaker
from thalweg_training.networks.base import Batch
from thalweg_training.recipes.recipe import Recipe


class Batches(Dataset[Batch]):
    """Indexed by step. `places` are this process's share of each batch."""

    def __init__(
        self, recipe: Recipe, maker: ViewMaker, cache: ViewCache | None, places: range
    ) -> None:
        self._recipe, self._maker, self._cache, self._places = recipe, maker, cache, places

    def __getitem__(self, step: int) -> Batch:
        tokens = None
        if self._cache is None:
            views = [self._fresh(step, place) for place in self._places]
        else:
            epoch, start = divmod(step * self._recipe.schedule.batch, len(self._cache))
            order = np.random.default_rng([self._recipe.seed, epoch]).permutation(len(self._cache))
            chosen = order.take([start + place for place in self._places], mode="wrap")
            kept = [self._cache[int(index)] for index in chosen]
            views = [view for view, _ in kept]
            tokens = torch.from_numpy(np.stack([each for _, each in kept]))
        frames = torch.from_numpy(np.stack([view.image for view in views]))
        return Batch(frames, torch.from_numpy(np.stack([view.labels for view in views])), tokens)

    def _fresh(self, step: int, place: int) -> Labelled:
        recipe, rng = self._recipe, np.random.default_rng([self._recipe.seed, step, place + 1])
        view = self._maker.make(rng).resized(recipe.network.size)
        image, labels = view.image, view.labels
        if "light" in recipe.augmentation:
            image = decompress(compress(image, rng))
        if recipe.network.horizon:
            image = with_horizon(image, labels == recipe.scheme.label_of("water"), rng)
        width, height = recipe.views.crop or recipe.network.size
        top, left = rng.integers(np.maximum(np.subtract(labels.shape, (height, width)), 0) + 1)
        crop = np.s_[top : top + height, left : left + width]
        return Labelled(image[crop], labels[crop])
