"""Chooses the slicks and the controls that are laid on a frame."""

import numpy as np
from numpy.random import Generator

from thalweg.arrays import Image, Mask
from thalweg.errors import ThalwegError
from thalweg_training.augment.framing import aerial_framing
from thalweg_training.augment.slicks import lay_slick, open_water
from thalweg_training.data.labels import Labelled
from thalweg_training.data.sample import Sample, draw


class OilComposer:
    def __init__(self, photos: list[Sample], rivers: list[Sample], typed: list[Sample]) -> None:
        shows_oil = [bool(sample.load().positive.any()) for sample in photos]
        self.oily = [sample for sample, oily in zip(photos, shows_oil, strict=True) if oily]
        if not self.oily:
            raise ThalwegError("none of the labelled photos shows oil")
        self._clean = [sample for sample, oily in zip(photos, shows_oil, strict=True) if not oily]
        self._rivers, self._typed = rivers, typed

    def on_river(self, river: Labelled, rng: Generator) -> Labelled:
        view = Labelled(river.image, np.zeros_like(river.labels))
        return self._compose(view, river.labels == 1, rng, from_above=False)

    def on_sea(self, rng: Generator) -> Labelled:
        view = aerial_framing(draw(self._clean or self.oily, rng), rng)
        return self._compose(view, view.labels == 0, rng, from_above=True)

    def control_for(self, slick: Labelled, rng: Generator) -> Image | None:
        """Clean water: from the slick's own photo, from another sea or from a river."""
        kind = rng.random()
        if kind < 0.25 and self._rivers:
            river = draw(self._rivers, rng)
            return open_water(river.image, river.labels == 1, rng)
        sea = draw(self._clean, rng) if kind < 0.7 and self._clean else slick
        return open_water(sea.image, sea.labels == 0, rng)

    def _compose(self, view: Labelled, water: Mask, rng: Generator, from_above: bool) -> Labelled:
        # Controls go first and are the commoner, so that every slick laid stays in view.
        controls, slicks = rng.choice(3, p=[0.2, 0.4, 0.4]), rng.choice(3, p=[0.4, 0.4, 0.2])
        for is_control in [True] * controls + [False] * slicks:
            is_typed = self._typed and not is_control and rng.random() < 0.2
            slick = draw(self._typed if is_typed else self.oily, rng)
            control = self.control_for(slick, rng) if is_control else None
            if control is not None or not is_control:
                view = lay_slick(view, water, slick, rng, control, from_above)
        return view
