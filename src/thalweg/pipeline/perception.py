"""Runs both models over a recording: water on every frame, spills at their own rate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from thalweg.config import Config
from thalweg.errors import UnreadableImageError
from thalweg.geometry.view import View
from thalweg.inference.freezing import FreezeWatch
from thalweg.inference.runtimes import open_configured
from thalweg.inference.segmenter import Segmentation, survey_of
from thalweg.pipeline.parallel import ordered_map, split_cores
from thalweg.pipeline.rig import Rig
from thalweg.sources.locator import attitude_at
from thalweg.sources.recording import Frame, Recording


class Pace:
    """Picks one frame in each period of the capture clock, so that any two runs pick alike."""

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._period: int | None = None

    def is_due(self, time_s: float) -> bool:
        # The millisecond keeps rounding from moving a frame that falls on a boundary.
        period, before = int((time_s + 1e-3) * self._rate_hz), self._period
        self._period = period
        return period != before


@dataclass(frozen=True, eq=False)
class Perceived:
    frame: Frame
    share_done: float
    water: Segmentation | None
    spill: Segmentation | None
    is_repeat: bool = False  # of the frame before, so it says nothing new


class Perception:
    def __init__(self, config: Config) -> None:
        self._rate_hz = config.spills.rate_hz
        self._rig = Rig(config)
        self._workers, threads = split_cores()
        self.segmenters = {task: open_configured(config, task, threads) for task in config.tasks}

    def over(self, recording: Recording) -> Iterator[Perceived]:
        pace, freezing = Pace(self._rate_hz), {"water": FreezeWatch(), "spill": FreezeWatch()}

        def perceive(
            job: tuple[Frame, float, bool, View | None],
        ) -> Perceived | UnreadableImageError:
            frame, share_done, spill_is_due, view = job
            picture = cache(frame.picture)
            try:
                found = {
                    task: segmenter.segment(picture(segmenter.size), view)
                    for task, segmenter in self.segmenters.items()
                    if task == "water" or spill_is_due
                }
            except UnreadableImageError as error:
                return error
            return Perceived(frame, share_done, found.get("water"), survey_of(found))

        jobs = (
            (
                frame,
                share,
                pace.is_due(frame.time_s) or not recording.is_continuous,
                self._view(frame),
            )
            for frame, share in recording.frames()
        )
        for result in ordered_map(perceive, jobs, self._workers):
            if not isinstance(result, Perceived):
                recording.damage.append(str(result))
            elif recording.is_continuous:
                time_s, water, spill = result.frame.time_s, result.water, result.spill
                judged = water and freezing["water"].judged(water, time_s)
                spill = spill and (freezing["spill"].judged(spill, time_s) or spill)
                yield replace(
                    result, water=judged or water, spill=spill, is_repeat=bool(water and not judged)
                )
            else:
                yield result

    def _view(self, frame: Frame) -> View | None:
        """For a water model that asks for the horizon."""
        water = self.segmenters.get("water")
        if water is None or not water.model.card.horizon:
            return None
        return self._rig.view(frame, attitude_at(frame.telemetry, frame.time_s), water.size)

    def close(self) -> None:
        for segmenter in self.segmenters.values():
            segmenter.close()
