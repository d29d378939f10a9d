"""How often `thalweg classify` is right, within each source.

python benchmarks/frame_labels.py DATA
"""

import sys
from collections import Counter
from pathlib import Path

from thalweg.config import Config
from thalweg.inference.frame_labels import classify
from thalweg.sources.images import read_image


def main() -> None:
    data, outcomes = Path(sys.argv[1]), dict[str, Counter[tuple[str, str]]]()
    for truth in ("clean", "waste"):
        labels = classify(data / "litter/val" / truth, Config())
        outcomes.setdefault("litter/val", Counter()).update((truth, each.label) for each in labels)
    photos = data / "oil/val/nafta"
    for each in classify(photos / "images", Config()):
        shows_oil = read_image(photos / "masks" / f"{Path(each.origin).stem}.png").any()
        outcomes.setdefault("oil/val", Counter())[
            "spill" if shows_oil else "clean", each.label
        ] += 1
    for source, counts in outcomes.items():
        wrong = {pair: count for pair, count in counts.items() if pair[0] != pair[1]}
        alarms = sum(count for (_, label), count in counts.items() if label != "clean")
        mistakes = sum(wrong.values())
        print(
            f"{source}: accuracy {1 - mistakes / counts.total():.3f}, "
            f"Error index {mistakes / alarms:.3f}"
            f"; {wrong}"
        )


if __name__ == "__main__":
    main()
