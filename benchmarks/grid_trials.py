"""The grid against the truth, in closed-loop runs on simulated rivers. See docs/grid.md."""

from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import cv2
import typer
from rich.progress import track

from thalweg.inference.cpu import usable_cores
from thalweg.inference.segmenter import Segmenter
from thalweg.sim.trials.trial import Conditions, run_trial

_KINDS = {
    "solid": "obstacles and the first metre of bank, within 15 m",
    "afloat": "logs, rocks, buoys and posts in view, within 8 m",
    "open": "visible open water, within 8 m",
}


@cache
def _segmenter(model: str) -> Segmenter:
    return Segmenter(model, threads=1)


def _run(model: str | None, conditions: Conditions, seed: int) -> Counter[str]:
    cv2.setNumThreads(1)
    return run_trial(seed, _segmenter(model) if model else None, conditions)


def main(
    runs: int = 200,
    first_seed: int = 0,
    model: str | None = None,
    fix_hz: float | None = None,
    attitude_hz: float | None = None,
    height_error_m: float = 0.0,
) -> None:
    """Without --model, the masks are exact. Without a rate, each run draws its own."""
    conditions = Conditions(fix_hz, attitude_hz, height_error_m)
    seeds, total = range(first_seed, first_seed + runs), Counter[str]()
    with ProcessPoolExecutor(usable_cores()) as pool:
        for seed, counts in zip(
            track(seeds, "Runs"), pool.map(partial(_run, model, conditions), seeds), strict=True
        ):
            total += counts
            if wrong := counts["thalweg solid"] + counts["thalweg afloat"] if not model else 0:
                print(f"seed {seed}: {wrong} obstacle cells were free")
            if not counts["arrivals"]:
                print(f"seed {seed}: {'collided' if counts['collisions'] else 'did not arrive'}")
    print(
        f"{runs} runs, {total['frames']} grids:"
        f" {total['collisions']} collisions, {total['arrivals']} arrivals"
    )
    for name in sorted(name for name in total if name.startswith("frames at")):
        share = total[name.replace("frames", "free")] / total[name]
        print(f"frames with free water, with fixes{name.removeprefix('frames')}: {share:.1%}")
    for name in ("thalweg", "plain"):
        print(f"{name}, cells published as free (and {total[f'{name} inland']} farther inland):")
        for kind, meaning in _KINDS.items():
            free = total[f"{name} {kind}"]
            print(f"  {meaning}: {free} of {total[kind]} ({free / total[kind]:.4%})")


if __name__ == "__main__":
    typer.run(main)
