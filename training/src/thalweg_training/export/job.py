"""From a trained run to one calibrated, scored ONNX file."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx

from thalweg.arrays import Image
from thalweg.errors import ThalwegError
from thalweg.files import replacing
from thalweg.inference.contract import with_level_horizon
from thalweg.inference.model_file import METADATA_KEY, ModelCard, ModelFile, Precision
from thalweg.inference.precision import derive
from thalweg.scaling import scale_image
from thalweg_training.data.sample import Sample
from thalweg_training.engine.checkpoint import load_trained
from thalweg_training.engine.starting_point import RECIPE_KEY
from thalweg_training.evaluation import metrics
from thalweg_training.evaluation.evaluator import Evaluator
from thalweg_training.evaluation.protocol import EvaluationProtocol, Scores, usual_splits
from thalweg_training.export.deployed import Deployed
from thalweg_training.export.precisions import measure_activations, objection, why_underivable
from thalweg_training.recipes.recipe import Calibration, Recipe

_CALIBRATION_FRAMES = 32
_FIXED: dict[str, object] = {"fixed_precision": True, "scores": {}}


@dataclass
class Exported:
    card: ModelCard
    scores: dict[str, Scores] = field(default_factory=dict)  # the checkpoint's and each precision's
    refusals: dict[Precision, str] = field(default_factory=dict)


def export(run: Path, data: Path, out: Path, precisions: Sequence[Precision]) -> Exported:
    """Writes `out`, which runs anywhere, and beside it a graph in each precision that holds up."""
    deployed = Deployed(load_trained(run))
    recipe, graph = deployed.network.recipe, deployed.graph()
    protocol = exam_of(recipe, data)
    held_out = protocol.splits["val"]
    with replacing(out) as partial:
        save_with_card(graph, deployed.card, partial, recipe)
        model = ModelFile.open(partial)
        evaluator = Evaluator.of(model)
        result = Exported(_calibrated(deployed.card, evaluator, held_out, recipe.calibration))
        card, scores = result.card, result.scores
        card.scores = protocol.scores(evaluator, card)
        scores["checkpoint"] = metrics.overlap(Evaluator(deployed, card).pairs(held_out, card))
        scores["cpu"] = metrics.overlap(evaluator.pairs(held_out, card))
        peaks, highest = measure_activations(model, _real_frames(recipe, data, card))
        for precision in precisions:
            fixed = card.model_copy(update={"precisions": [precision], **_FIXED})
            candidate, path = partial.with_suffix(".try"), out.with_suffix(f".{precision}.onnx")
            save_with_card(derive(model.graph(), precision, peaks), fixed, candidate, recipe)
            if not (why := why_underivable(precision, candidate, peaks)):
                derived = Evaluator.of(ModelFile.open(candidate))
                scores[precision] = metrics.overlap(derived.pairs(held_out, card))
                why = objection(precision, scores[precision], scores["checkpoint"], highest)
            if why:
                result.refusals[precision] = why
                path.unlink(missing_ok=True)  # an earlier export's would pass for this one's
            else:
                candidate.replace(path)
        card.precisions = [each for each in precisions if each not in result.refusals]
        if not card.precisions:
            raise ThalwegError(
                "; ".join(f"{p} is refused: {w}" for p, w in result.refusals.items())
            )
        card.activation_peaks = peaks if "int8" in card.precisions else {}
        save_with_card(graph, card, partial, recipe)
    return result


def exam_of(recipe: Recipe, data: Path) -> EvaluationProtocol:
    splits = {} if recipe.validation else usual_splits(recipe.task, data)
    tests = {f"test:{folder.path}": folder for folder in recipe.test}
    return EvaluationProtocol(recipe.scheme, data, splits | {"val": recipe.held_out} | tests)


def save_with_card(graph: onnx.ModelProto, card: ModelCard, path: Path, recipe: Recipe) -> None:
    # start_from may be a path on the trainer's machine.
    shareable = recipe.model_dump_json(exclude={"start_from"})
    onnx.helper.set_model_props(
        graph, {METADATA_KEY: card.model_dump_json(), RECIPE_KEY: shareable}
    )
    onnx.save(graph, path)


def at_threshold(card: ModelCard, level: int) -> ModelCard:
    names = ["water"] if card.task in ("water", "flood") else card.classes[1:]
    return card.model_copy(update={"thresholds": dict.fromkeys(names, level / 255)})


def _real_frames(recipe: Recipe, data: Path, card: ModelCard) -> Iterator[Image]:
    samples = [s for source in recipe.views.sources for s in source.samples(data, recipe.scheme)]
    samples = samples or recipe.held_out.samples(data, recipe.scheme)
    for index in np.unique(np.linspace(0, len(samples) - 1, _CALIBRATION_FRAMES, dtype=int)):
        image = scale_image(samples[index].load().image, (card.width, card.height))
        yield with_level_horizon(image) if card.horizon else image


def _calibrated(
    card: ModelCard, evaluator: Evaluator, held_out: list[Sample], goal: Calibration | None
) -> ModelCard:
    if goal is None:
        return card.model_copy()

    def is_met(level: int) -> bool:
        pairs = evaluator.pairs(held_out, at_threshold(card, level))
        if goal.measure == "specificity":
            # Frames that are all water have no specificity, and so raise no objection.
            return not metrics.overlap(pairs)["specificity"] < goal.at_least
        flagged = metrics.flagged_share(called for called, truth in pairs if not truth.any())
        return 1 - flagged >= goal.at_least

    lowest = min(int(goal.lowest_threshold * 255 + 1e-6), 254)
    level = bisect_left(range(255), True, lo=lowest, key=is_met)
    if level == 255:
        raise ThalwegError(
            f"no threshold gives {goal.measure} of {goal.at_least} on the validation images; "
            "change the recipe's calibration and repeat fit, which will not train again"
        )
    return at_threshold(card, level)
