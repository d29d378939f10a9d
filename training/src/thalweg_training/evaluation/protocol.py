"""Which figures a model is given, and on which frames. docs/accuracy.md defines them."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from statistics import fmean

import numpy as np

from thalweg.errors import ThalwegError
from thalweg.inference.model_file import ModelCard
from thalweg.inference.segmentation import SPILL_CLASSES
from thalweg_training.data.finding import find_samples
from thalweg_training.data.labels import OIL, SHEEN, THICK, Scheme
from thalweg_training.evaluation import challenges, metrics
from thalweg_training.evaluation.evaluator import Answer, Evaluator, at_frame_size, pairs_of
from thalweg_training.recipes.recipe import DATA_FOLDERS, Folder

Scores = dict[str, float]


def usual_splits(task: str, data: Path) -> dict[str, Folder]:
    """The task's val and unseen folders, of those that `data` holds."""
    paths = {name: f"{DATA_FOLDERS[task]}/{name}" for name in ("val", "unseen")}
    return {name: Folder(path=path) for name, path in paths.items() if (data / path).is_dir()}


class EvaluationProtocol:
    def __init__(self, scheme: Scheme, data: Path, splits: Mapping[str, Folder]) -> None:
        """`scheme` is the model's own."""
        self._scheme, self._task, self._data, self._folders = scheme, scheme.task, data, splits
        self.splits = {name: f.samples(data, scheme.simplified()) for name, f in splits.items()}

    def scores(self, evaluator: Evaluator, card: ModelCard) -> Scores:
        """Every figure whose data is present: for each split, and for each source within it."""
        scores: Scores = {}
        for split, samples in self.splits.items():
            answers = evaluator.answers(samples, card)
            if self._task == "waste":
                scores |= _under(split, self._frame_labels(split, answers))
                continue
            scores |= _under(split, self._measures(answers) | self._by_class(split, answers))
            sources = dict.fromkeys(sample.source for sample in samples)
            for source in sources if len(sources) > 1 else ():
                own = [answer for answer in answers if answer.sample.source == source]
                scores |= _under(f"{split}/{source}", self._measures(own))
        if self._has("water/val") and self._folders.get("val") == usual_splits(
            self._task, self._data
        ).get("val"):
            if self._task == "water":
                scores |= self._water_challenges(evaluator, card)
            elif self._task == "spill" and "val" in self.splits:
                scores |= self._oil_on_rivers(evaluator, card)
        if self._task == "spill" and self._has("oil-appearance/valid"):
            scores |= self._kinds_of_oil(evaluator, card)
        return {
            name: round(float(value), 4) for name, value in scores.items() if np.isfinite(value)
        }

    def _measures(self, answers: list[Answer]) -> Scores:
        pairs = pairs_of(answers)
        if self._task != "spill":
            return metrics.overlap(pairs) | {
                "object_recall": metrics.object_recall(pairs),
                "phantoms_per_100": metrics.phantoms_per_100(pairs),
                "edge_error_px": metrics.edge_error_px(pairs),
            }
        return metrics.overlap(pairs) | {
            "spill_photos_flagged": metrics.flagged_share(c for c, t in pairs if t.any()),
            "clean_photos_flagged": metrics.flagged_share(c for c, t in pairs if not t.any()),
        }

    def _frame_labels(self, split: str, answers: list[Answer]) -> Scores:
        scheme = self._scheme
        labels = [scheme.label_of(name) for name in scheme.classes]
        found = (labels[answer.raw.max()] for answer in answers)
        truth = (s.load().labels.max() for s in self._folders[split].samples(self._data, scheme))
        return metrics.frame_labels(zip(found, truth, strict=True))

    def _by_class(self, split: str, answers: list[Answer]) -> Scores:
        """For a model of many classes, on a set that labels them."""
        ious: Scores = {}
        with suppress(ThalwegError):
            if len((scheme := self._scheme).classes) > 2:
                samples = self._folders[split].samples(self._data, scheme)
                labels = (at_frame_size(sample.load().labels) for sample in samples)
                ious = metrics.class_ious(
                    zip((a.raw for a in answers), labels, strict=True), scheme
                )
        return _under("class_iou", ious) | ({"mean_iou": fmean(ious.values())} if ious else {})

    def _water_challenges(self, evaluator: Evaluator, card: ModelCard) -> Scores:
        pasted = evaluator.pairs([*challenges.pasted_obstacles(self.splits["val"])], card)
        scores = {"val/pasted_obstacle_recall": metrics.object_recall(pasted)}
        usvinland = [sample for sample in self.splits["val"] if sample.source == "usvinland"]
        if close_ups := evaluator.pairs([*challenges.bank_close_ups(usvinland)], card):
            scores["val/bank_close_ups_called_water"] = np.mean([w.mean() for w, _ in close_ups])
        return scores

    def _oil_on_rivers(self, evaluator: Evaluator, card: ModelCard) -> Scores:
        rivers = find_samples(self._data / "water/val")
        pairs = [*challenges.slicks_and_controls(rivers, self.splits["val"])]
        sets = {
            "frames": rivers,
            "slicks": [s for s, _ in pairs],
            "controls": [c for _, c in pairs],
        }
        return {
            f"river/{name}_flagged": metrics.flagged_share(
                c for c, _ in evaluator.pairs(some, card)
            )
            for name, some in sets.items()
        }

    def _kinds_of_oil(self, evaluator: Evaluator, card: ModelCard) -> Scores:
        answers = evaluator.answers(find_samples(self._data / "oil-appearance/valid", OIL), card)
        called, classes, labels = (
            np.stack([getattr(answer, part) for answer in answers])
            for part in ("called", "classes", "labels")
        )
        is_sheen = classes == SPILL_CLASSES.index("sheen")
        right = (called & np.where(is_sheen, labels == SHEEN, labels == THICK)).sum()
        return {
            "appearance/labelled_oil_right": right / (labels > 0).sum(),
            "appearance/found_oil_right": right / max((called & (labels > 0)).sum(), 1),
        }

    def _has(self, name: str) -> bool:
        return (self._data / name).is_dir()


def _under(prefix: str, scores: Scores) -> Scores:
    return {f"{prefix}/{name}": value for name, value in scores.items()}
