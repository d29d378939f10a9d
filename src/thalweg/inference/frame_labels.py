"""One label a frame: clean, spill or waste."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from thalweg.config import Config
from thalweg.errors import ThalwegError, UnreadableImageError
from thalweg.inference.mask_files import open_pictures
from thalweg.inference.model_file import ModelFile
from thalweg.inference.segmentation import Segmentation, oil_in, require_task
from thalweg.inference.segmenter import Segmenter
from thalweg.parallel import ordered_map, split_cores
from thalweg.sources.recording import Frame


@dataclass(frozen=True)
class Label:
    origin: str
    label: str
    confidence: float
    share_done: float


def classify(source: Path, config: Config, model: str | None = None) -> Iterator[Label]:
    """A damaged image is reported once the others are done."""
    recording, photos = open_pictures(source)
    workers, threads = split_cores(len(photos))
    chosen = require_task(ModelFile.open(model or config.models.waste), "waste")
    with ExitStack() as stack:
        litter = stack.enter_context(closing(Segmenter(chosen, config.models, threads)))
        oil = None
        if "spill" not in chosen.card.classes:
            oil = stack.enter_context(closing(Segmenter.for_task(config, "spill", threads)))

        def label(job: tuple[Frame, float]) -> Label | None:
            try:
                return Label(job[0].origin, *_label(job[0], litter, oil, config), job[1])
            except UnreadableImageError as error:
                recording.damage.append(str(error))
                return None

        yield from filter(None, ordered_map(label, recording.frames(), workers))
    if recording.damage:
        raise ThalwegError(recording.damage[0])


def _label(
    frame: Frame, litter: Segmenter, oil: Segmenter | None, config: Config
) -> tuple[str, float]:
    if oil is None:
        classes, confidence = litter.runtime.run(frame.picture(litter.size))
        return litter.model.card.classes[classes.max()], confidence.max() / 255
    spill = oil.segment(frame.picture(oil.size))
    is_oil = oil_in(spill.classes) > 0
    if is_oil.mean() >= config.spills.min_frame_share:
        return "spill", float(spill.confidence[is_oil].mean()) / 255
    waste = litter.segment(frame.picture(litter.size))
    if waste.classes.any():
        return "waste", waste.confidence.max() / 255
    return "clean", min(_surely_clean(spill, config), waste.confidence.max() / 255)


def _surely_clean(spill: Segmentation, config: Config) -> float:
    """The confidence at the pixel that would have to turn for the frame to be flagged."""
    clean = np.where(oil_in(spill.classes), 0, spill.confidence)[::2, ::2]
    return float(np.quantile(clean, config.spills.min_frame_share)) / 255
