"""A page of the frames that a model gets most wrong, for each source."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from thalweg.arrays import Mask
from thalweg.reporting.pages import write_page
from thalweg.sources.images import jpeg
from thalweg_training.data.labels import FRAME_SIZE, IGNORE
from thalweg_training.evaluation.evaluator import Answer

_SHOWN = 6
_INVENTED, _MISSED = (255, 0, 0), (255, 220, 0)


def write_worst_frames(path: Path, task: str, answers: Iterable[tuple[str, Answer]]) -> None:
    """`answers` come each with the name of its split."""
    groups = defaultdict(list)
    for split, answer in answers:
        groups[f"{split}: {answer.sample.source}"].append(answer)
    # Land called water is the mistake that sinks boats.
    weights = (4, 1) if task == "water" else (1, 1)

    def badness(answer: Answer) -> float:
        return float(np.dot([mistake.mean() for mistake in _mistakes(answer)], weights))

    sections = {
        name: [_figure(answer) for answer in sorted(some, key=badness, reverse=True)[:_SHOWN]]
        for name, some in groups.items()
    }
    subject = {"spill": "oil", "flood": "water"}.get(task, task)
    write_page("worst.html", path, "thalweg_training", sections=sections, subject=subject)


def _mistakes(answer: Answer) -> tuple[Mask, Mask]:
    labels = answer.labels
    return answer.called & (labels == 0), ~answer.called & (labels > 0) & (labels != IGNORE)


def _figure(answer: Answer) -> dict[str, object]:
    image = answer.sample.load().resized(FRAME_SIZE).image
    marked, mistakes = image.copy(), _mistakes(answer)
    for wrong, colour in zip(mistakes, (_INVENTED, _MISSED), strict=True):
        marked[wrong] = 0.4 * marked[wrong] + 0.6 * np.array(colour)
    return {
        "name": answer.sample.path.name,
        "picture": jpeg(np.hstack([image, marked])),
        "shares": [100 * wrong.mean() for wrong in mistakes],
    }
