"""Timing that the benchmarks share."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import av

from thalweg.inference.segmenter import Segmenter
from thalweg.inference.self_check import check_frame
from thalweg.scaling import scale_image

_METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def median_ms(rivals: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """The rivals take turns, so that a busy moment on the machine costs them all alike."""
    samples: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(rounds):
        for name, run in rivals.items():
            run()  # refills the caches that the last rival emptied
            start = time.perf_counter()
            run()
            samples[name].append(1000 * (time.perf_counter() - start))
    return {name: statistics.median(times) for name, times in samples.items()}


def run_command(*arguments: object) -> tuple[float, float]:
    """The seconds and peak megabytes of one thalweg command, start to finish."""
    # A child inherits its parent's peak, so it is started from a small process of its own.
    command = [sys.executable, "-c", _METER, sys.executable, "-m", "thalweg", *map(str, arguments)]
    seconds, peak_kb = subprocess.run(command, check=True, capture_output=True).stdout.split()
    return float(seconds), float(peak_kb) / 1024


def model_time_s(name: str) -> float:
    """From a frame of the model's size to its decided mask, on every core of an idle machine."""
    with closing(Segmenter(name)) as model:
        run = partial(model.segment, scale_image(check_frame(), model.size))
        return median_ms({name: run}, rounds=20)[name] / 1000


def decoding_time_s(path: Path) -> tuple[float, float]:
    """Of a whole video, by the clock and of all cores together."""
    start = time.perf_counter(), time.process_time()
    with av.open(str(path)) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        for _ in container.decode(video=0):
            pass
    return time.perf_counter() - start[0], time.process_time() - start[1]
