"""The half of the pipeline that keeps the spill log. Whatever fails here is only ever a fault."""

import logging
import math
from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path

from thalweg.config import Config
from thalweg.errors import ThalwegError
from thalweg.faults import LATE_IMAGES, STOPPED_CLOCK, Fault, FaultKind, blindness
from thalweg.geometry.pose import Pose
from thalweg.geometry.view import View
from thalweg.localization.estimator import PoseEstimate
from thalweg.pipeline.localizer import Localizer, Placement
from thalweg.pipeline.perception import Perceived
from thalweg.sources.recording import Frame, Size
from thalweg.spills.recorder import SpillRecorder
from thalweg.spills.records import Evidence, Spill
from thalweg.spills.writer import Update

_log = logging.getLogger(__name__)
UNFORESEEN = "unforeseen"  # the subject of a fault that is not the disk's or the file's
_NO_MASK = Fault(FaultKind.NO_IMAGE, "stale input: no spill mask", subject="spill")
_NO_FIX = Fault(FaultKind.NO_POSITION, "no fix: spills get no position", False, "spill")

# A stamp that is older than this, or still to come, is on another clock than the sensors'.
_OLDEST_STAMP_S = 8.0
_LONGEST_LAG_S = 60.0
# A vehicle that is still and straight now may not have been then.
_SLOWEST_MPS, _GENTLE_TURN_RAD_S = 1.0, 0.1


@dataclass(frozen=True, eq=False)
class LoggingJob:
    spill: Perceived
    estimate: PoseEstimate
    placement: Placement  # on the Earth
    level: View | None  # by the mount alone
    disproofs: int  # the localizer's count


@dataclass(frozen=True, eq=False)
class _Heard:
    spill: Perceived
    received_s: float
    time_s: float  # when it was taken, on the sensors' clock
    time_error_s: float


class SpillHalf:
    """Give it masks, take its `jobs`, and `record` each. Only that is slow."""

    def __init__(self, config: Config, localizer: Localizer, log: Path | None) -> None:
        self._config, self._localizer = config, localizer
        self._recorder = SpillRecorder(log, config.spills)
        self._waiting: deque[_Heard] = deque()
        self._disproofs = localizer.disproofs
        self.has_had_fix = self._is_closed = False
        self._doubt: Fault | None = None
        self._water: Perceived | None = None
        self._received_s, self._stands_alone = -math.inf, False
        self._stamp_s = self._used_s = -math.inf
        self._clock_faults: list[Fault] = []
        self._warnings: list[Fault] = []
        self.failure: Fault | None = None
        self._events: dict[int, Spill] = {}
        self.events: tuple[Spill, ...] = ()  # of this run, without their photos

    def open(self) -> None:
        """Opens the log now, and raises if it cannot. Otherwise each job tries to."""
        self._recorder.open()

    def begin(self, stands_alone: bool = False) -> None:
        """Starts a recording. A photo stands alone: it needs no second look."""
        self._stands_alone, self._water, self._stamp_s = stands_alone, None, -math.inf
        self._recorder.break_sequence()

    def add_water(self, water: Perceived) -> None:
        self._water = water

    def add(self, spill: Perceived, now_s: float) -> None:
        """`now_s` is when it came, on the clock of the pose's sensors."""
        time_s, last_s, error_s = spill.frame.time_s, self._stamp_s, 0.0
        self._stamp_s, self._clock_faults = time_s, []
        lag_s, max_age_s = now_s - time_s, self._config.live.max_age_s
        if not self._stands_alone and time_s <= last_s:
            self._clock_faults.append(STOPPED_CLOCK)
            if time_s == last_s:
                # Looks at one instant count as one, so the oil would never be logged.
                time_s = max(now_s, self._used_s + 1e-3)
        elif abs(lag_s) > max_age_s:
            self._clock_faults.append(LATE_IMAGES)
            # A lag may be the picture's or only its stamp's, and the uncertainty covers both.
            error_s = lag_s if 0 < lag_s <= _LONGEST_LAG_S else max_age_s
            time_s = time_s if 0 < lag_s <= _OLDEST_STAMP_S else now_s
        self._used_s = time_s
        self._waiting.append(_Heard(spill, now_s, time_s, error_s))
        self._received_s = now_s

    def jobs(self, now_s: float, may_wait: bool = True) -> list[LoggingJob]:
        """On a boat, a spill mask briefly waits for its frame's water mask, and so its pose."""
        jobs = []
        while self._waiting and not (may_wait and self._awaits_water(self._waiting[0], now_s)):
            jobs.append(self._job(self._waiting.popleft()))
        return jobs

    def record(self, job: LoggingJob | None) -> list[Update]:
        """Never raises. With no job it only opens the log."""
        try:
            updates = self._observe(job) if job else []
            self.open()
        except Exception as error:
            self.fail(error)
            return []
        self.failure = None
        return self._noted(updates)

    def fail(self, error: Exception) -> None:
        """Turns anything that went wrong on the way to the log into a fault."""
        is_expected = isinstance(error, ThalwegError | OSError)
        fault = Fault(FaultKind.LOG, str(error))
        if not is_expected:
            fault = Fault(FaultKind.LOG, f"logging failed: {error!r}", subject=UNFORESEEN)
        if not is_expected and fault != self.failure:
            _log.error("Logging failed", exc_info=error)
        self.failure = fault

    @property
    def own_faults(self) -> list[Fault]:
        """Those that the grid cannot know of."""
        return [fault for fault in (self.failure, self._doubt) if fault]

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
        return [_NO_MASK] * is_stale + [*self.own_faults, *warnings]

    def close(self) -> None:
        """Raises if some of what was seen could not be written."""
        if not self._is_closed:
            self._is_closed = True
            self._noted(self._recorder.close())

    def _observe(self, job: LoggingJob) -> list[Update]:
        recorder, frame, view = self._recorder, job.spill.frame, job.placement.view
        if job.disproofs != self._disproofs:
            self._disproofs = job.disproofs
            recorder.disprove(frame.time_s, has_scale=view is not None)
        try:
            pose = job.placement.pose
            return recorder.observe(
                frame, job.spill.mask, view, pose, self._stands_alone, job.level
            )
        finally:
            self._doubt = _doubt_of(recorder, frame.time_s)

    def _noted(self, updates: list[Update]) -> list[Update]:
        for event, replaces in updates:
            for old in replaces:
                self._events.pop(old, None)
            self._events[event.id] = replace(event, evidence=Evidence(), observations=())
            self.events = tuple(self._events.values())
        return updates

    def _awaits_water(self, heard: _Heard, now_s: float) -> bool:
        has_come = self._water is not None and self._water.frame.time_s >= heard.spill.frame.time_s
        is_overdue = abs(now_s - heard.received_s) > self._config.live.timeout_s
        return self._config.vehicle == "boat" and not has_come and not is_overdue

    def _job(self, heard: _Heard) -> LoggingJob:
        frame, mask, water, config = heard.spill.frame, heard.spill.mask, self._water, self._config
        if water and abs(water.frame.time_s - frame.time_s) < config.live.max_age_s:
            mask = replace(mask, water=water.mask.classes_at(mask.size))
        frame = replace(frame, time_s=heard.time_s)
        estimate = self._localizer.estimate(frame.time_s)
        pose = _doubted(estimate.on_earth, heard.time_error_s)
        pose = replace(pose, heading=None) if frame.fault else pose
        placement, level = self._placed(frame, pose, mask.size)
        self.has_had_fix |= pose.fix is not None
        warnings = [None if pose.fix else _NO_FIX, placement.fault]
        if mask.blind:
            warnings.append(blindness(mask.blind))
        self._warnings = [warning for warning in warnings if warning]
        spill = replace(heard.spill, frame=frame, mask=mask)
        return LoggingJob(spill, estimate, placement, level, self._localizer.disproofs)

    def _placed(self, frame: Frame, pose: Pose, size: Size) -> tuple[Placement, View | None]:
        """With the view by the mount alone, if the camera does not fly."""
        config, localizer = self._config, self._localizer
        placement = localizer.place(frame, pose, size)
        if config.vehicle == "drone" or frame.is_aerial:
            return placement, None
        # With nothing to say that it is a boat's, a photo may have been taken from any height.
        if self._stands_alone and pose.fix and not {"vehicle", "camera"} & config.model_fields_set:
            return replace(placement, view=None), None
        if placement.view and config.vehicle == "boat":
            with localizer.lock:
                placement = replace(placement, view=localizer.calibrator.widened(placement.view))
        return placement, localizer.level_view(frame, size)


def _doubted(pose: Pose, time_error_s: float) -> Pose:
    """For a frame that may have been taken that much earlier or later."""
    if not time_error_s or pose.fix is None:
        return pose
    fix, heading = pose.fix, pose.heading
    error_m = fix.error_m + time_error_s * max(abs(pose.travel.velocity_mps), _SLOWEST_MPS)
    if heading and heading.source != "fixed":
        turn_rad = min(time_error_s * max(abs(heading.rate_rad_s), _GENTLE_TURN_RAD_S), 2)
        heading = replace(heading, error_rad=heading.error_rad + turn_rad)
    return replace(pose, fix=replace(fix, error_m=error_m), heading=heading)


def _doubt_of(recorder: SpillRecorder, time_s: float) -> Fault | None:
    """What the oil's own movement says against the pose."""
    if (wrong := recorder.contradiction) and wrong.cause and wrong.holds_at(time_s):
        message = f"oil is placed only at the vehicle, because {wrong.cause}"
        return Fault(FaultKind.FALLBACK, message, False, "oil")
    if leg := recorder.odd_scale:
        message = (
            f"oil seems to drift at {abs(leg.drift_m) / leg.seconds:.1f} m/s; if the water is "
            "still, the height or the lens is wrong, and its true area is "
            f"{abs(leg.travel_m / leg.passing_m) ** 2:.2g} times the one given"
        )
        return Fault(FaultKind.FALLBACK, message, False, "scale")
    return None
