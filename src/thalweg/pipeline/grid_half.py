"""The half of the pipeline that decides the grid and the scan, and whether to publish them."""

import math
import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from thalweg.config import Config
from thalweg.faults import LATE_IMAGES, Fault, FaultKind, blindness
from thalweg.geometry.pose import Pose
from thalweg.localization.estimator import PoseEstimate
from thalweg.mapping.bow import is_bow_clear
from thalweg.mapping.continuity import JUMPED
from thalweg.mapping.grid import FREE, Grid
from thalweg.mapping.mapper import Mapper, single_frame_grid
from thalweg.mapping.scan import Scan
from thalweg.mapping.survey import SurveyMap
from thalweg.pipeline.localizer import Localizer, Placement
from thalweg.pipeline.perception import Perceived

_UPRIGHT_DEG = 45
_NO_MASK = Fault(FaultKind.NO_IMAGE, "stale input: no water mask")
_UNWATCHED = Fault(
    FaultKind.BOW,
    "the water under the bow is not free, as something could have got there during a fault",
    is_error=False,
)


class Standing(NamedTuple):
    """How the grid's sensors have fared against each other. It counts, as a job may be skipped."""

    disproofs: int = 0
    confirmations: int = 0
    is_disproved: bool = False
    is_reversed: bool = False  # and so was wrong even while it seemed to hold good


@dataclass(frozen=True, eq=False)
class MappingJob:
    """A water mask that has been placed and judged, but not yet mapped."""

    water: Perceived
    estimate: PoseEstimate
    placement: Placement
    received_s: float
    faults: tuple[Fault, ...]
    spoilt: int  # how many masks so far could not be mapped, this one included
    standing: Standing


@dataclass(frozen=True, eq=False)
class GridState:
    """What may be published. With any error, every cell is unknown and there is no scan."""

    time_s: float
    grid: Grid
    scan: Scan | None = None
    faults: tuple[Fault, ...] = ()
    is_usable: bool = False  # it has free water
    job: MappingJob | None = None  # that it was made from

    def __post_init__(self) -> None:
        self.grid.cells.flags.writeable = False  # it is handed out until the next one is made

    @property
    def is_withdrawn(self) -> bool:
        return any(fault.is_error for fault in self.faults)


class GridHalf:
    """Give each mask to `admit`, then `map`, then `accept`, and call `tick` as time passes.

    Only `map` is slow. It may run on a thread of its own, and may skip jobs when it falls behind.
    """

    def __init__(
        self, config: Config, localizer: Localizer, survey: SurveyMap | None = None
    ) -> None:
        self._config, self._localizer, self._survey = config, localizer, survey
        self._lock = threading.RLock()
        self.begin()

    def begin(self, stands_alone: bool = False) -> None:
        """Starts a recording. Photos stand alone: no others of the same water follow."""
        self._stands_alone = stands_alone
        self._mapper = Mapper(self._config.grid, self._survey, self._config.live.timeout_s)
        self._state = GridState(-math.inf, self._mapper.rolling.snapshot(), faults=(_NO_MASK,))
        self._received_s = -math.inf
        self._spoilt = self._spoilt_and_mapped = 0
        self._was_on_odometry: bool | None = None
        self._standing = self._mapped_standing = Standing()
        if self._survey:
            self._survey.begin()

    def admit(self, water: Perceived, now_s: float) -> MappingJob:
        frame, localizer = water.frame, self._localizer
        with localizer.lock:
            estimate = localizer.locate(water, self._stands_alone)
            placement = localizer.place_on_map(frame, estimate, water.mask.size)
            doubts = [*filter(None, [localizer.disagreement(frame.time_s), frame.fault])]
            if doubts:
                placement = Placement(placement.pose, None, doubts[0])
            elif placement.view:
                placement = replace(placement, view=localizer.calibrator.widened(placement.view))
            self._note_standing(bool(doubts), frame.time_s)
            faults = doubts + localizer.estimator.map_faults(now_s)
            # A sensor's own fault says more than the gap that it leaves in the pose.
            if not any(fault.is_error for fault in faults):
                faults += filter(None, [_why_unplaced(placement.pose) or placement.fault])
            elif placement.fault and not placement.pose.has_lapsed:
                faults.append(placement.fault)
            faults += localizer.warnings(frame.time_s)
        if abs(now_s - frame.time_s) > self._config.live.max_age_s:
            faults.insert(0, LATE_IMAGES)
        if why := water.mask.blind:
            faults.insert(0, blindness(why))
        self._spoilt += any(fault.is_error for fault in faults)
        return MappingJob(
            water, estimate, placement, now_s, _each_once(faults), self._spoilt, self._standing
        )

    def map(self, job: MappingJob) -> GridState:
        mapper, water, time_s = self._mapper, job.water.mask, job.water.frame.time_s
        pose, view = job.placement.pose, job.placement.view
        is_sound = not any(fault.is_error for fault in job.faults)
        view = view.moved(*pose.position_m) if is_sound and view and pose.position_m else None
        if self._stands_alone:
            grid = single_frame_grid(water, view, self._config.grid, self._survey)
            return GridState(time_s, grid, None, job.faults, job=job)
        if job.spoilt > self._spoilt_and_mapped + (not is_sound):  # a skipped job had a fault
            mapper.interrupt()
        self._spoilt_and_mapped = job.spoilt
        self._follow_standing(job.standing)
        if view is not None:
            self._follow_frame(job.estimate.is_on_odometry)
        is_upright = abs(self._config.camera.roll_deg) < _UPRIGHT_DEG
        is_upright &= not job.standing.is_disproved
        hull = self._localizer.mount.hull(water.size)
        grid = mapper.update(water, view, time_s, is_upright and is_bow_clear(water.classes, hull))
        faults = _each_once([*filter(None, [mapper.fault]), *job.faults, *self._warnings()])
        if view is None or mapper.fault or pose.position_m is None:
            return GridState(time_s, grid.blanked(), None, faults, job=job)
        scan = mapper.scan(grid, *pose.position_m, pose.body_yaw_rad)
        if scan and mapper.bow.is_unwatched:
            faults += (_UNWATCHED,)
        return GridState(time_s, grid, scan, faults, bool((grid.cells == FREE).any()), job)

    def accept(self, state: GridState, now_s: float) -> GridState:
        """What may be published of a mapped job, now that time has passed."""
        with self._lock:
            self._state, self._received_s = state, state.job.received_s if state.job else now_s
            return self.tick(now_s)

    def tick(self, now_s: float) -> GridState:
        """The same object for as long as nothing changes. Once withdrawn, it needs a new mask."""
        with self._lock:
            state = self._state
            with self._localizer.lock:
                lapses = [f for f in self._localizer.estimator.map_faults(now_s) if f.is_error]
            if abs(now_s - self._received_s) > self._config.live.timeout_s:
                faults = _each_once([_NO_MASK, *lapses, *self._warnings()])
            else:
                faults = _each_once([*state.faults, *lapses])
            if faults != state.faults:
                state = self._state = GridState(now_s, state.grid.blanked(), None, faults)
            return state

    def _note_standing(self, is_disproved: bool, time_s: float) -> None:
        check, before = self._localizer.calibrator.map_check(time_s), self._standing
        disproofs = before.disproofs + (is_disproved and not before.is_disproved)
        self._standing = Standing(disproofs, check.confirmations, is_disproved, check.is_reversed)

    def _follow_standing(self, standing: Standing) -> None:
        """What was mapped by a pose that proves wrong is in the wrong place, obstacles included."""
        before, self._mapped_standing = self._mapped_standing, standing
        if standing.disproofs > before.disproofs:
            self._mapper.forget()
        if self._survey is None:
            return
        if standing.is_disproved:
            self._survey.retract(everything=standing.is_reversed)
        elif standing.confirmations > before.confirmations:
            self._survey.confirm()

    def _follow_frame(self, is_on_odometry: bool) -> None:
        """Nothing that was mapped in one frame has a known place in another."""
        if self._was_on_odometry not in (None, is_on_odometry):
            self._mapper.interrupt()
            self._mapper.bow.note_jump()
        self._was_on_odometry = is_on_odometry

    def _warnings(self) -> list[Fault]:
        interval_s, timeout_s = self._mapper.continuity.interval_s, self._config.live.timeout_s
        if not self._mapper.continuity.knows_interval or interval_s <= timeout_s:
            return []
        message = (
            f"masks come at only {1 / interval_s:.2g} Hz, so the grid lapses between them; "
            "raise the camera's rate to 10 Hz or, if this machine is too slow, use a GPU"
        )
        return [Fault(FaultKind.SLOW_SENSOR, message, False, "camera")]


def _why_unplaced(pose: Pose) -> Fault | None:
    if pose.position_m is None:
        missing = Fault(FaultKind.NO_POSITION, "no position at the image's time")
        return JUMPED if pose.has_jumped else missing
    missing = Fault(FaultKind.NO_HEADING, "no heading or attitude at the image's time")
    return None if pose.heading else missing


def _each_once(faults: Iterable[Fault]) -> tuple[Fault, ...]:
    """The first of each kind and subject."""
    first: dict[tuple[FaultKind, str], Fault] = {}
    for fault in faults:
        first.setdefault((fault.kind, fault.subject), fault)
    return tuple(first.values())
