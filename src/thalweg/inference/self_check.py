"""Compares a runtime with the CPU's on a built-in frame, before it is first trusted."""

from contextlib import closing

import cv2
import numpy as np

from thalweg import shipped
from thalweg.arrays import Image
from thalweg.errors import ThalwegError
from thalweg.inference.contract import Runtime, with_level_horizon
from thalweg.inference.cpu import CpuRuntime
from thalweg.inference.model_file import ModelFile
from thalweg.scaling import scale_image

# Rounding moves an edge by a pixel; a broken engine changes whole regions.
_MOST_CLASSES_CHANGED = 0.01
_MOST_MEAN_CONFIDENCE_CHANGE = 4


def check_frame() -> Image:
    """A rendered river with a bank, obstacles and a slick."""
    encoded = np.fromfile(shipped.MODELS / "check-frame.jpg", np.uint8)
    return cv2.cvtColor(cv2.imdecode(encoded, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)


def require_agreement(runtime: Runtime, model: ModelFile) -> None:
    frame = scale_image(check_frame(), (model.card.width, model.card.height))
    if model.card.horizon:
        frame = with_level_horizon(frame)
    with closing(CpuRuntime(model)) as reference:
        expected = reference.run(frame)
    classes, confidence = runtime.run(frame)
    changed, drift = (classes != expected[0]).mean(), cv2.absdiff(confidence, expected[1]).mean()
    if changed > _MOST_CLASSES_CHANGED or drift > _MOST_MEAN_CONFIDENCE_CHANGE:
        raise ThalwegError(
            f"{model.path}: {runtime.name} disagrees with the CPU on {changed:.1%} of a test "
            f"frame, and by {drift:.0f}/255 in confidence; try models.precision: fp32"
        )
