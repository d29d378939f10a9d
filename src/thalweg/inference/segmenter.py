"""A model, ready to segment images."""

from dataclasses import replace
from os import PathLike

import cv2
import numpy as np

from thalweg.arguments import require_rgb
from thalweg.arrays import Image
from thalweg.config import Config, ModelConfig
from thalweg.errors import InputError
from thalweg.geometry.view import View
from thalweg.inference.blindness import why_blind
from thalweg.inference.contract import with_level_horizon
from thalweg.inference.freezing import glance_of
from thalweg.inference.model_file import ModelFile
from thalweg.inference.runtimes import open_runtime
from thalweg.inference.segmentation import Decision, Segmentation, require_task
from thalweg.scaling import scale_image


class Segmenter:
    """Runs `water`, `spill`, `flood`, `waste` or a model file, with TensorRT if there is a GPU.

    `threads` is for each call on the CPU; 0 means every core.

    >>> mask = Segmenter("water")(np.zeros((480, 640, 3), np.uint8))
    >>> mask.classes.shape, mask.blind
    ((480, 640), 'the image is dark')
    """

    def __init__(
        self,
        model: str | PathLike[str] | ModelFile,
        settings: ModelConfig | None = None,
        threads: int = 0,
    ) -> None:
        if not isinstance(settings, ModelConfig | None):
            raise InputError(f"settings should be a thalweg.config.ModelConfig, not {settings!r}")
        self._is_closed = False
        self.model = model if isinstance(model, ModelFile) else ModelFile.open(str(model))
        self.runtime = open_runtime(self.model, settings or ModelConfig(), threads)
        self.size = (self.model.card.width, self.model.card.height)
        self._decision = Decision(self.model.card)

    @classmethod
    def for_task(cls, config: Config, task: str, threads: int = 0) -> "Segmenter":
        """The model that a vehicle's settings name for that task."""
        model = require_task(ModelFile.open(getattr(config.models, task)), task)
        return cls(model, config.models, threads)

    def __call__(self, rgb: Image) -> Segmentation:
        """Takes uint8 RGB of any size, rows x columns x 3. The result has the same size."""
        image = require_rgb(rgb)
        found, size = self.segment(image), (image.shape[1], image.shape[0])
        confidence = cv2.resize(found.confidence, size, interpolation=cv2.INTER_NEAREST_EXACT)
        return Segmentation(found.classes_at(size), confidence, found.blind)

    def segment(self, image: Image, view: View | None = None) -> Segmentation:
        """The result has the model's size. `view`, of that size, places the horizon if needed."""
        if self._is_closed:
            raise InputError("this Segmenter has been closed")
        image = scale_image(image, self.size)
        if blind := why_blind(image, may_be_plain=self.model.card.task != "water"):
            nothing = np.zeros(image.shape[:2], np.uint8)
            return Segmentation(nothing, nothing, blind)
        glance = glance_of(image)
        if self.model.card.horizon and view is not None:
            image = np.dstack([image, view.descent_of(view.lens.rays) > 0])
        elif self.model.card.horizon:
            image = with_level_horizon(image)
        return replace(self._decision.apply(*self.runtime.run(image)), glance=glance)

    def close(self) -> None:
        """Frees the model's memory."""
        if not self._is_closed:
            self._is_closed = True
            self.runtime.close()
