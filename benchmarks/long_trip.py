"""Two hours and 20 km through the pipeline, the survey map and the spill log, with ready masks.

Each line should take as long as the one before, in no more memory.
"""

import math
import resource
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from thalweg.config import load_config
from thalweg.geometry.geodesy import LocalFrame
from thalweg.geometry.lens_file import load_lens
from thalweg.inference.segmentation import Segmentation
from thalweg.pipeline.core import Core, Work
from thalweg.readings import Reading, Sensor
from thalweg.replay.results import write_results
from thalweg.replay.summarising import summary_of
from thalweg.replay.trip import Trip
from thalweg.sim.render import render
from thalweg.sim.voyage import START_S, Voyage
from thalweg.sources.recording import Frame, Recording
from thalweg.sources.telemetry import Telemetry
from thalweg.spills.reading import LOG_NAME

SECONDS, RATE_HZ, SPEED_MPS, SIZE = 7200, 2, 20_000 / 7200, (512, 384)


class LongTrip:
    """Blank pictures, with a fix each second as a live boat gets them."""

    name, is_continuous, is_aerial, has_own_frame = "a long trip", True, False, False

    def __init__(self) -> None:
        self.start_s, self.end_s, self.telemetry = START_S, START_S + SECONDS, Telemetry()
        self.notes, self.damage, self.sensors = list[str](), list[str](), dict[Sensor, str]()

    def frames(self) -> Iterator[tuple[Frame, float]]:
        datum = LocalFrame(40, 10)
        for index in range(1, SECONDS * RATE_HZ + 1):
            second, readings = index / RATE_HZ, []
            if index % RATE_HZ == 0:
                fix = (*datum.to_degrees(SPEED_MPS * second, 300 * math.sin(second / 400)), 0.0)
                readings.append(Reading("fix", START_S + second, START_S + second, {"fixes": fix}))
                self.telemetry.fixes.add(START_S + second, fix)
            blank = lambda size: np.zeros((*size[::-1], 3), np.uint8)  # noqa: E731
            yield Frame(START_S + second, SIZE, blank, "", readings=readings), second / SECONDS

    def shift(self, seconds: float) -> None:
        raise NotImplementedError


def main() -> None:
    config, voyage = load_config("hero4-boat"), Voyage(start_east_m=16)
    assert config.camera.calibration
    seen = render(voyage.scene, voyage.view(load_lens(config.camera.calibration).resized(*SIZE), 0))
    sure = np.full(seen.water.shape, 255, np.uint8)
    water, oil = (Segmentation(mask.astype(np.uint8), sure) for mask in (seen.water, 4 * seen.oil))
    clean, trip = Segmentation(0 * sure, sure), Trip(config)
    recordings: list[Recording] = [LongTrip()]
    with tempfile.TemporaryDirectory() as name:
        core = Core(config, {}, Path(name) / LOG_NAME, trip.survey)
        started_s = time.perf_counter()
        for index, (frame, _) in enumerate(recordings[0].frames(), start=1):
            for reading in frame.readings:
                core.localizer.add(reading)
            work = Work(frame, False, False, water, oil if index % 100 < 6 else clean)
            trip.add(core.process(work, frame.time_s))
            if index % (SECONDS * RATE_HZ // 4) == 0:
                started_s = _report(f"to {index / RATE_HZ / 60:.0f} min", started_s)
        core.spills.close()
        summary, datum = summary_of(core, trip, recordings, [], []), core.localizer.estimator.datum
        write_results(Path(name), trip, datum, recordings, None, summary, started_s)
        _report(f"results, with {summary.spills} spills", started_s)


def _report(stage: str, started_s: float) -> float:
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{stage:26} {time.perf_counter() - started_s:6.1f} s {peak_mb:5.0f} MB", flush=True)
    return time.perf_counter()


if __name__ == "__main__":
    main()
