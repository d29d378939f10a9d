"""Two hours and 20 km through the grid, the survey map and the spill log, with ready masks.

Each line should take as long as the one before, in no more memory.
"""

import math
import resource
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from thalweg.pipeline.trip import Trip

from thalweg.config import load_config
from thalweg.geometry.geodesy import LocalFrame
from thalweg.inference.segmentation import Segmentation, survey_of
from thalweg.localization.mount import CameraMount
from thalweg.pipeline.perception import Perceived
from thalweg.replay.results import write_results
from thalweg.reporting.summary import Summary
from thalweg.sim.render import render
from thalweg.sim.voyage import START_S, Voyage
from thalweg.sources.recording import Frame
from thalweg.sources.telemetry import Telemetry
from thalweg.spills.reading import LOG_NAME

SECONDS, RATE_HZ, SPEED_MPS, SIZE = 7200, 2, 20_000 / 7200, (512, 384)


def main() -> None:
    config, telemetry, datum = load_config("hero4-boat"), Telemetry(), LocalFrame(40, 10)
    for second in range(SECONDS + 1):
        telemetry.add_fix(
            START_S + second, *datum.to_degrees(SPEED_MPS * second, 300 * math.sin(second / 400))
        )
    mount, voyage = CameraMount(config), Voyage(start_east_m=16)
    blank = Frame(0, SIZE, lambda size: np.zeros((*size[::-1], 3), np.uint8), "", telemetry)
    lens = mount.known_lens(blank)
    assert lens is not None
    seen = render(voyage.scene, voyage.view(lens.resized(*SIZE), 0))
    sure = np.full(seen.water.shape, 255, np.uint8)
    water, oil = (Segmentation(mask.astype(np.uint8), sure) for mask in (seen.water, 4 * seen.oil))
    clean = Segmentation(0 * sure, sure)
    with tempfile.TemporaryDirectory() as name:
        with closing(Trip(config, mount, Path(name) / LOG_NAME, None)) as trip:
            started_s = time.perf_counter()
            for index in range(1, SECONDS * RATE_HZ + 1):
                frame = Frame(START_S + index / RATE_HZ, SIZE, blank.picture, "", telemetry)
                found = {"water": water, "spill": oil if index % 100 < 6 else clean}
                trip.add(Perceived(frame, 0, water, survey_of(found)))
                if index % (SECONDS * RATE_HZ // 4) == 0:
                    started_s = _report(f"to {index / RATE_HZ / 60:.0f} min", started_s)
        counts = {
            name: trip.counts[name]
            for name in ("frames", "spill_frames", "frames_with_fix", "frames_mapped")
        }
        summary = Summary.model_validate(
            counts
            | dict.fromkeys(("inputs", "assumed", "notes", "damage"), ())
            | {"vehicle": "boat", "models": {}, "runtime": ""}
        )
        write_results(Path(name), trip, [_Whole(telemetry)], None, summary, started_s)  # type: ignore[list-item]
        _report(f"results, with {summary.spills} spills", started_s)


class _Whole:
    def __init__(self, telemetry: Telemetry) -> None:
        self.telemetry, self.start_s, self.end_s = telemetry, START_S, START_S + SECONDS


def _report(stage: str, started_s: float) -> float:
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{stage:26} {time.perf_counter() - started_s:6.1f} s {peak_mb:5.0f} MB", flush=True)
    return time.perf_counter()


if __name__ == "__main__":
    main()
