"""How often one frame is called turned, upright and not. See docs/health.md."""

from collections import Counter
from pathlib import Path

import numpy as np
import typer
from rich.progress import track

from thalweg.calibration.uprightness import UprightCheck
from thalweg.inference.segmenter import Segmenter
from thalweg.scaling import scale_image
from thalweg.sources.images import read_image

_WAYS = ("upright", "on its side", "upside down", "on its side")


def main(folders: list[Path], every: int = 2) -> None:
    """Each folder holds upright JPEG files from a boat's camera."""
    model, shown, called = Segmenter("water"), Counter[str](), Counter[str]()
    paths = [path for folder in folders for path in sorted(folder.glob("*.jpg"))[::every]]
    for index, path in enumerate(track(paths, "Frames")):
        for turns in (0, 2, 1 + index % 2 * 2):
            picture = scale_image(np.rot90(read_image(path), turns).copy(), model.size)
            if not (mask := model.segment(picture)).blind:
                check = UprightCheck(roll_deg=0)
                check.righted(model, picture, mask, 0.0)
                shown[_WAYS[turns]] += 1
                called[_WAYS[turns]] += bool(check.turns)
    for way, count in shown.items():
        print(f"{way}: {called[way]} of {count} called turned")


if __name__ == "__main__":
    typer.run(main)
