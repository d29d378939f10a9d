"""Teaches a finished model a few of the user's own frames."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from thalweg.errors import ThalwegError
from thalweg.inference.model_file import ModelFile
from thalweg.inference.segmentation import require_task
from thalweg_training.data.finding import find_samples
from thalweg_training.data.labels import DEFAULT_CLASSES
from thalweg_training.data.sample import Sample
from thalweg_training.engine.cluster import joined
from thalweg_training.engine.fit import Training
from thalweg_training.engine.starting_point import recipe_of
from thalweg_training.evaluation import metrics
from thalweg_training.evaluation.evaluator import Evaluator
from thalweg_training.evaluation.protocol import Scores
from thalweg_training.export.job import export
from thalweg_training.recipes.recipe import Calibration, Folder, Recipe, Source, Views

_FEWEST_FRAMES = 8
_LEARNT_SHARE = 0.75
_BATCH = 8
_MOST_SPECIFICITY_ASKED = 0.997


@dataclass(frozen=True)
class Adapted:
    """IoU and specificity on the frames kept aside."""

    before: Scores
    after: Scores
    is_written: bool

    @property
    def is_better(self) -> bool:
        return _merit(self.after) > _merit(self.before)


def adapt(frames: Path, base: ModelFile, out: Path, steps: int) -> Adapted:
    """A model already at `out` is replaced only by a better one."""
    original = recipe_of(base)
    if (count := len(find_samples(frames, original.scheme))) < _FEWEST_FRAMES:
        raise ThalwegError(f"{frames}: holds {count} labelled frames; it needs {_FEWEST_FRAMES}")
    current = require_task(ModelFile.open(out), base.card.task) if out.exists() else base
    kept_aside = Folder(part=(_LEARNT_SHARE, 1))
    held_out = kept_aside.samples(frames, original.scheme)
    before = _scores(current, held_out)
    recipe = _recipe(original, base, kept_aside, _scores(base, held_out), steps)
    out.parent.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir=out.parent, prefix=".adapting-") as folder,
        joined() as alone,
    ):
        run = Path(folder)
        Training(recipe, frames, run, alone, base.path).finish(run / "cache")
        # INT8 would be calibrated on these few frames alone.
        export(run, frames, run / "adapted.onnx", ("fp32", "fp16"))
        after = _scores(ModelFile.open(run / "adapted.onnx"), held_out)
        if is_written := not out.exists() or _merit(after) > _merit(before):
            (run / "adapted.onnx").replace(out)
    return Adapted(before, after, is_written)


def _recipe(
    original: Recipe, base: ModelFile, kept_aside: Folder, own: Scores, steps: int
) -> Recipe:
    credit = f"Your own frames, after: {'; '.join(base.card.training_data)}"
    sources = [Source(part=(0, _LEARNT_SHARE), weight=4, credit=credit)]
    if original.task != "flood" and original.scheme.classes == DEFAULT_CLASSES[original.task]:
        # So that it does not forget the obstacles, or the oil, that these frames lack.
        sources.append(Source(use="simulated", weight=1, credit="Frames rendered by thalweg.sim"))
    # Never bolder than the model that it starts from.
    calibration = Calibration(
        measure="specificity",
        at_least=max(min(_MOST_SPECIFICITY_ASKED, own["specificity"]), 0.01),
        lowest_threshold=max(base.card.thresholds.values(), default=0.5),
    )
    brief = {
        "steps": steps,
        "epochs": None,
        "patience": None,
        "batch": _BATCH,
        "learning_rate": 2e-4,
    }
    return original.model_copy(
        update={
            "start_from": base.path.name,
            "start_share": 0,
            "views": Views(sources=sources, count=2 * steps, augmentation=original.augmentation),
            "validation": kept_aside,
            "test": [],
            "schedule": original.schedule.model_copy(update=brief),
            "calibration": calibration,
        }
    )


def _scores(model: ModelFile, samples: list[Sample]) -> Scores:
    return metrics.overlap(Evaluator.of(model).pairs(samples, model.card))


def _merit(scores: Scores) -> float:
    """Frames with nothing to find have no IoU, and frames with nothing else no specificity."""
    return sum(scores[name] for name in ("iou", "specificity") if scores[name] >= 0)
