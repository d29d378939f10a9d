"""Runs both models over a recording: water on every frame, spills at their own rate."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from typing import NamedTuple

from thalweg.config import Config
from thalweg.errors import ThalwegError, UnreadableImageError
from thalweg.geometry.view import View
from thalweg.inference.borrowing import Borrowing
from thalweg.inference.freezing import FreezeDetector
from thalweg.inference.runtimes import open_configured
from thalweg.inference.segmenter import Context, Segmentation, survey_of
from thalweg.localization.estimator import attitude_at
from thalweg.localization.mount import CameraMount
from thalweg.parallel import ordered_map, split_cores
from thalweg.sources.recording import Frame, Recording

_WAITING_PX = 40_000_000


class RateLimiter:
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


class _Job(NamedTuple):
    frame: Frame
    share_done: float
    spill_is_due: bool
    view: View | None


class Perception:
    def __init__(self, config: Config) -> None:
        self._rate_hz = config.spills.rate_hz
        self._mount = CameraMount(config)
        self._workers, threads = split_cores()
        self.segmenters = {task: open_configured(config, task, threads) for task in config.tasks}

    def over(self, recording: Recording) -> Iterator[Perceived]:
        freezing = {"water": FreezeDetector(), "spill": FreezeDetector()}
        batches = self._batches(recording)
        first = next(batches, [])
        # Decoded frames wait in memory, so fewer of them wait when they are large.
        pixels = sum(math.prod(job.frame.size) for job in first) or 1
        ahead = min(max(_WAITING_PX // pixels, self._workers), 3 * self._workers)
        results = ordered_map(self._perceive, chain([first], batches), self._workers, ahead)
        for result in chain.from_iterable(results):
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

    def _batches(self, recording: Recording) -> Iterator[list[_Job]]:
        """Each frame that gets the whole water model, with those that borrow its context."""
        pace, borrowing, water = (
            RateLimiter(self._rate_hz),
            Borrowing(),
            self.segmenters.get("water"),
        )
        can_borrow = recording.is_continuous and water and water.can_borrow
        batch: list[_Job] = []
        for frame, share in self._fitting(recording):
            if not (can_borrow and borrowing.is_allowed(frame.time_s)) and batch:
                yield batch
                batch = []
            is_due = pace.is_due(frame.time_s) or not recording.is_continuous
            batch.append(_Job(frame, share, is_due, self._view(frame)))
        if batch:
            yield batch

    def _fitting(self, recording: Recording) -> Iterator[tuple[Frame, float]]:
        """Frames of another shape than the calibration's are left out, as damage."""
        misfits = set()
        for frame, share in recording.frames():
            try:
                self._mount.known_lens(frame)
            except ThalwegError as error:
                if frame.size not in misfits or not recording.is_continuous:
                    recording.damage.append(str(error))
                misfits.add(frame.size)
            else:
                yield frame, share

    def _perceive(self, batch: list[_Job]) -> list[Perceived | UnreadableImageError]:
        results: list[Perceived | UnreadableImageError] = []
        contexts: dict[str, Context | None] = {}
        for frame, share_done, spill_is_due, view in batch:
            frame = replace(frame, picture=cache(frame.picture))
            try:
                found = {
                    task: segmenter.segment(frame.picture(segmenter.size), view, contexts.get(task))
                    for task, segmenter in self.segmenters.items()
                    if task == "water" or spill_is_due
                }
            except UnreadableImageError as error:
                results.append(error)
                continue
            water = found.get("water")
            contexts["water"] = water.context if water else None
            results.append(Perceived(frame, share_done, water, survey_of(found)))
        return results

    def _view(self, frame: Frame) -> View | None:
        """For a water model that asks for the horizon."""
        water = self.segmenters.get("water")
        if water is None or not water.model.card.horizon:
            return None
        return self._mount.view(frame, attitude_at(frame.telemetry, frame.time_s), water.size)

    def close(self) -> None:
        for segmenter in self.segmenters.values():
            segmenter.close()
