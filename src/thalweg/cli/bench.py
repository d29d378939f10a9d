"""thalweg bench."""

from typing import Annotated

import typer

from thalweg.cli.options import VehicleFile
from thalweg.cli.running import progress_bar


def bench(
    config: VehicleFile = None,
    frames: Annotated[int, typer.Option(min=1, max=10_000, help="How many frames to time.")] = 50,
) -> None:
    """Time each stage on this machine."""
    import numpy as np

    from thalweg.config import load_config
    from thalweg.machine.stage_timing import CLIP_SIZE, time_stages

    with progress_bar("Timing") as progress:
        times = time_stages(load_config(config), frames, progress)
    print(f"{times.runtime}; {frames} rendered frames of {CLIP_SIZE[0]}x{CLIP_SIZE[1]} H.264")
    print(f"{'stage':14} {'median':>10} {'95%':>10}")
    for stage, milliseconds in times.milliseconds.items():
        median, slow = np.percentile(milliseconds, [50, 95])
        print(f"{stage:14} {median:7.1f} ms {slow:7.1f} ms")
