"""Reviewed events as labelled frames. The outlines stay the model's; the verdicts are people's."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from thalweg.errors import ThalwegError
from thalweg.inference.segmentation import SPILL_CLASSES
from thalweg.interruption import holding_signals
from thalweg.spills.evidence import OTHER_EVENT
from thalweg.spills.reading import reading
from thalweg.spills.records import CONFIRMED, REJECTED, WASTE, Evidence, Spill


@holding_signals()  # half a set would be trained on as if it were whole
def export_training_set(logs: Sequence[Path], out: Path) -> Counter[str]:
    """Writes oil/ for the spill model, and litter/ with one label a frame for the waste model."""
    if out.exists() and any(out.iterdir()):
        raise ThalwegError(f"{out}: is not empty; name a new folder")
    counts: Counter[str] = Counter()
    for index, path in enumerate(logs):
        with reading(path) as reader:
            for spill in reader.spills():
                evidence = reader.evidence(spill.id) if spill.verdict else Evidence()
                if evidence.frame:
                    # By time, so that the frames kept aside are always the newest.
                    _write(
                        spill, evidence, f"{spill.attributes.first_s:.0f}-{index}-{spill.id}", out
                    )
                counts[
                    "written" if evidence.frame else "no frame" if spill.verdict else "unjudged"
                ] += 1
    if not counts["written"]:
        raise ThalwegError(f"{logs[0]}: has no judged event with a frame; use thalweg review first")
    return counts


def _write(spill: Spill, evidence: Evidence, stem: str, out: Path) -> None:
    was_waste, is_rejected = spill.attributes.kind == WASTE, spill.verdict == REJECTED
    files = {}
    if was_waste or spill.kind == WASTE:
        label = "clean" if is_rejected else WASTE if spill.kind == WASTE else "spill"
        files[f"litter/{label}/{stem}.jpg"] = evidence.frame
    if not was_waste or spill.kind != WASTE:
        mask = cv2.imdecode(np.frombuffer(evidence.mask, np.uint8), cv2.IMREAD_UNCHANGED)
        if spill.verdict != CONFIRMED:
            is_oil = spill.verdict in SPILL_CLASSES
            mask[(mask > 0) & (mask != OTHER_EVENT)] = (
                SPILL_CLASSES.index(spill.kind) if is_oil else 0
            )
        files[f"oil/images/{stem}.jpg"] = evidence.frame
        files[f"oil/masks/{stem}.png"] = cv2.imencode(".png", mask)[1].tobytes()
        files["oil/classes.txt"] = "\n".join([*SPILL_CLASSES, ""]).encode()
    for name, content in files.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(content)
