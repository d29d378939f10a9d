"""Timing that the benchmarks share."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable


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
    start = time.perf_counter()
    command = [sys.executable, "-m", "thalweg", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"failed: {command}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024
