"""The half of the pipeline that keeps the spill log. Whatever fails here is only ever a fault."""

import logging
import math
from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path

from thalweg.config import Config
from thalweg.errors import ThalwegError
from thalweg.faults import LATE_IMAGES, STOPPED_CLOCK, Fault, FaultKind, blindness
from thalweg.localization.estimator import PoseEstimate
from thalweg.pipeline.localizer import Localizer, Placement
from thalweg.pipeline.perception import Perceived
from thalweg.spills.recorder import SpillRecorder
from thalweg.spills.records import Evidence, Spill

_log = logging.getLogger(__name__)
UNFORESEEN = "unforeseen"  # the subject of a fault that is not the disk's or the file's
_NO_MASK = Fault(FaultKind.NO_IMAGE, "stale input: no spill mask", subject="spill")
_NO_FIX = Fault(FaultKind.NO_POSITION, "no fix: spills get no position", False, "spill")

Update = tuple[Spill, list[int]]  # an event as it now is, and the ids of those that it replaces


@dataclass(frozen=True, eq=False)
class LoggingJob:
    spill: Perceived
    estimate: PoseEstimate
    placement: Placement  # on the Earth


class SpillHalf:
    """Give it masks, take its `jobs`, and `record` each. Only that is slow."""

    def __init__(self, config: Config, localizer: Localizer, log: Path | None) -> None:
        self._config, self._localizer, self._path = config, localizer, log
        self._recorder: SpillRecorder | None = None
        self._waiting: deque[tuple[Perceived, float]] = deque()
        self._water: Perceived | None = None
        self._received_s, self._stands_alone = -math.inf, False
        self._stamp_s = self._used_s = -math.inf
        self._clock_faults: list[Fault] = []
        self._warnings: list[Fault] = []
        self.failure: Fault | None = None
        self._events: dict[int, Spill] = {}
        self.events: tuple[Spill, ...] = ()  # of this run, without their photos

    def open(self) -> SpillRecorder:
        """Opens the log now, and raises if it cannot. Otherwise each job tries to."""
        self._recorder = self._recorder or SpillRecorder(self._path, self._config.spills)
        return self._recorder

    def begin(self, stands_alone: bool = False) -> None:
        """Starts a recording. A photo stands alone: it needs no second look."""
        self._stands_alone, self._water, self._stamp_s = stands_alone, None, -math.inf
        if self._recorder:
            self._recorder.break_sequence()

    def add_water(self, water: Perceived) -> None:
        self._water = water

    def add(self, spill: Perceived, now_s: float) -> None:
        frame, last_s = spill.frame, self._stamp_s
        self._stamp_s, self._clock_faults = frame.time_s, []
        if not self._stands_alone and frame.time_s <= last_s:
            self._clock_faults.append(STOPPED_CLOCK)
            if frame.time_s == last_s:
                # Looks at one instant count as one, so the oil would never be logged.
                frame = replace(frame, time_s=max(now_s, self._used_s + 1e-3))
        elif abs(now_s - frame.time_s) > self._config.live.max_age_s:
            self._clock_faults.append(LATE_IMAGES)
        self._used_s = frame.time_s
        self._waiting.append((replace(spill, frame=frame), now_s))
        self._received_s = now_s

    def jobs(self, now_s: float, may_wait: bool = True) -> list[LoggingJob]:
        """On a boat, a spill mask briefly waits for its frame's water mask, and so its pose."""
        jobs = []
        while self._waiting and not (may_wait and self._awaits_water(*self._waiting[0], now_s)):
            jobs.append(self._job(self._waiting.popleft()[0]))
        return jobs

    def record(self, job: LoggingJob | None) -> list[Update]:
        """Never raises. With no job it only opens the log."""
        try:
            recorder, updates = self.open(), []
            if job:
                spill, pose, view = job.spill, job.estimate.on_earth, job.placement.view
                updates = recorder.observe(spill.frame, spill.mask, view, pose, self._stands_alone)
        except Exception as error:
            self.fail(error)
            return []
        self.failure = None
        for event, replaces in updates:
            for old in replaces:
                self._events.pop(old, None)
            self._events[event.id] = replace(event, evidence=Evidence(), observations=())
            self.events = tuple(self._events.values())
        return updates

    def fail(self, error: Exception) -> None:
        """Turns anything that went wrong on the way to the log into a fault."""
        is_expected = isinstance(error, ThalwegError | OSError)
        fault = Fault(FaultKind.LOG, str(error))
        if not is_expected:
            fault = Fault(FaultKind.LOG, f"logging failed: {error!r}", subject=UNFORESEEN)
        if not is_expected and fault != self.failure:
            _log.error("Logging failed", exc_info=error)
        self.failure = fault

    def faults(self, now_s: float) -> list[Fault]:
        is_stale = abs(now_s - self._received_s) > 1 + 2 / self._config.spills.rate_hz
        with self._localizer.lock:
            sensors = self._localizer.estimator.sensors.faults(
                ("fix", "imu", "gimbal", "height"), now_s
            )
        # Doubt changes where oil is put, never whether it is logged.
        warnings = [
            replace(fault, is_error=False)
            for fault in (*self._clock_faults, *self._warnings, *sensors)
        ]
        return [_NO_MASK] * is_stale + [*filter(None, [self.failure]), *warnings]

    def close(self) -> None:
        """Raises if some of what was seen could not be written."""
        recorder, self._recorder = self._recorder, None
        if recorder:
            recorder.close()

    def _awaits_water(self, spill: Perceived, received_s: float, now_s: float) -> bool:
        has_come = self._water is not None and self._water.frame.time_s >= spill.frame.time_s
        is_overdue = abs(now_s - received_s) > self._config.live.timeout_s
        return self._config.vehicle == "boat" and not has_come and not is_overdue

    def _job(self, spill: Perceived) -> LoggingJob:
        frame, mask, water = spill.frame, spill.mask, self._water
        if water and abs(water.frame.time_s - frame.time_s) < self._config.live.max_age_s:
            mask = replace(mask, water=water.mask.classes_at(mask.size))
        estimate = self._localizer.estimate(frame.time_s)
        placement = self._localizer.place(frame, estimate.on_earth, mask.size)
        warnings = [None if estimate.on_earth.fix else _NO_FIX, placement.fault]
        if mask.blind:
            warnings.append(blindness(mask.blind))
        self._warnings = [warning for warning in warnings if warning]
        return LoggingJob(replace(spill, mask=mask), estimate, placement)
