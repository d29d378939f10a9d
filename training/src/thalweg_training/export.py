"""From a trained run to one calibrated, scored ONNX file."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from thalweg.arrays import Image, Mask
from thalweg.errors import ThalwegError
from thalweg.files import replacing
from thalweg.inference.model_file import METADATA_KEY, OUTPUTS, ModelCard, ModelFile, Precision
from thalweg.inference.precision import derive
from thalweg.scaling import scale_image
from thalweg_training import metrics
from thalweg_training.datasets import find_samples
from thalweg_training.evaluate import Examiner
from thalweg_training.fit import Trained
from thalweg_training.networks.guided import normalise
from thalweg_training.precisions import measure_activations, objection
from thalweg_training.recipe import FRAME_SIZE, Calibration, Recipe
from thalweg_training.tracing import trace

_CALIBRATION_FRAMES = 32
_KIND_GRID = (FRAME_SIZE[1] // 4, FRAME_SIZE[0] // 4)


class Deployed(nn.Module):
    """The model file's contract: uint8 RGB in, uint8 classes and confidence out."""

    def __init__(self, trained: Trained) -> None:
        super().__init__()
        self.backbone, self.head = trained.backbone, trained.head

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        frames = normalise(image)
        logits = self.head(frames, self.backbone(frames))
        foreground = functional.interpolate(logits[:, :1], FRAME_SIZE[::-1], mode="bilinear")
        classes = (foreground > 0).float()
        if logits.shape[1] > 1:
            kinds = functional.interpolate(logits[:, 1:], _KIND_GRID, mode="bilinear")
            kind = kinds.argmax(1, keepdim=True).float() + 1
            classes = classes * functional.interpolate(kind, FRAME_SIZE[::-1], mode="nearest")
        confidence = foreground.abs().sigmoid() * 255
        # TensorRT casts to uint8 only from floats, and only as the graph's last step.
        return classes.squeeze(1).to(torch.uint8), confidence.squeeze(1).to(torch.uint8)


class _Checkpoint:
    """The trained network itself, in torch, as a runtime."""

    name = "PyTorch"
    caution: str | None = None

    def __init__(self, trained: Trained) -> None:
        self._network = Deployed(trained).eval()

    def run(self, image: Image) -> tuple[Mask, Mask]:
        with torch.no_grad():
            classes, confidence = self._network(torch.tensor(image)[None])
        return classes[0].numpy(), confidence[0].numpy()

    def close(self) -> None:
        del self._network


@dataclass(frozen=True)
class Exported:
    card: ModelCard
    scores: dict[str, dict[str, float]]  # on val: the checkpoint's, and each precision's
    refusals: dict[Precision, str]


def export(run: Path, data: Path, out: Path, precisions: Sequence[Precision]) -> Exported:
    """Writes `out`, which runs anywhere, and beside it a graph in each precision that holds up."""
    trained = Trained.load(run)
    recipe = trained.recipe
    graph = trace(Deployed(trained), OUTPUTS)
    card = ModelCard(
        task=recipe.task,
        classes=recipe.classes,
        width=FRAME_SIZE[0],
        height=FRAME_SIZE[1],
        training_data=[source.credit or source.path for source in recipe.views.sources],
    )
    with replacing(out) as partial:
        save_with_card(graph, card, partial)
        model = ModelFile.open(partial)
        examiner = Examiner.of(model, data)
        card = _calibrated(card, examiner, recipe.calibration)
        card.scores = examiner.scores(card)
        scores = {"checkpoint": Examiner(_Checkpoint(trained), FRAME_SIZE, data).headline(card)}
        scores["cpu"] = examiner.headline(card)
        peaks, highest = measure_activations(model, _real_frames(recipe, data))
        refusals: dict[Precision, str] = {}
        for precision in precisions:
            fixed = card.model_copy(
                update={"precisions": [precision], "fixed_precision": True, "scores": {}}
            )
            candidate, path = (
                partial.with_suffix(".candidate"),
                out.with_suffix(f".{precision}.onnx"),
            )
            save_with_card(derive(model.graph(), precision, peaks), fixed, candidate)
            scores[precision] = Examiner.of(ModelFile.open(candidate), data).headline(card)
            if why := objection(precision, scores[precision], scores["checkpoint"], highest):
                refusals[precision] = why
                path.unlink(missing_ok=True)  # an earlier export's would pass for this one's
            else:
                candidate.replace(path)
        card.precisions = [precision for precision in precisions if precision not in refusals]
        if not card.precisions:
            raise ThalwegError(
                "; ".join(f"{name} is refused: {why}" for name, why in refusals.items())
            )
        card.activation_peaks = peaks if "int8" in card.precisions else {}
        save_with_card(graph, card, partial)
    return Exported(card, scores, refusals)


def _real_frames(recipe: Recipe, data: Path) -> Iterator[Image]:
    sources = [source for source in recipe.views.sources if source.use in ("labels", "river")]
    samples = [sample for source in sources for sample in find_samples(data / source.path)]
    for sample in samples[:: max(len(samples) // _CALIBRATION_FRAMES, 1)]:
        yield scale_image(sample.load().image, FRAME_SIZE)


def save_with_card(graph: onnx.ModelProto, card: ModelCard, path: Path) -> None:
    for port in graph.graph.output:
        for axis, size in zip(
            port.type.tensor_type.shape.dim, (1, card.height, card.width), strict=True
        ):
            axis.dim_value = size
    onnx.helper.set_model_props(graph, {METADATA_KEY: card.model_dump_json()})
    onnx.save(graph, path)


def at_threshold(card: ModelCard, level: int) -> ModelCard:
    return card.model_copy(update={"thresholds": dict.fromkeys(card.classes[1:], level / 255)})


def _calibrated(card: ModelCard, examiner: Examiner, goal: Calibration) -> ModelCard:
    def is_met(level: int) -> bool:
        candidate = at_threshold(card, level)
        if goal.measure == "specificity":
            figure = metrics.overlap(examiner.pairs(candidate, "water/val"))["specificity"]
        else:
            pairs = examiner.pairs(candidate, "oil/val")
            figure = 1 - metrics.flagged_share(called for called, truth in pairs if not truth.any())
        return figure >= goal.at_least

    level = bisect_left(range(255), True, lo=127, key=is_met)
    if level == 255:
        raise ThalwegError(f"no threshold gives {goal.measure} of {goal.at_least} on val")
    return at_threshold(card, level)
