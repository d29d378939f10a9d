"""What a replay has seen so far, for its summary and for the outputs that show each frame."""

from collections import Counter

from thalweg.config import Config
from thalweg.faults import DISAGREEMENTS, Fault, FaultKind
from thalweg.geometry.pose import Pose
from thalweg.inference.segmentation import Segmentation
from thalweg.mapping.grid import Grid
from thalweg.mapping.mapper import single_frame_grid
from thalweg.mapping.survey import SurveyMap
from thalweg.pipeline.core import Step
from thalweg.pipeline.grid_half import MappingJob
from thalweg.reporting.overlay_video import Layers

_CLOCKS = (FaultKind.CLOCK, FaultKind.LATE_IMAGE)


class Trip:
    def __init__(self, config: Config) -> None:
        self._config = config
        self.survey = SurveyMap(config.grid.cell_m)
        self.counts: Counter[str] = Counter()
        self.frames_by_fault: Counter[tuple[FaultKind, str]] = Counter()
        self.faults: dict[tuple[FaultKind, str], Fault] = {}  # the latest of each
        self.is_on_odometry = False
        self.mapping: MappingJob | None = None  # the latest
        self.spill: Segmentation | None = None
        self._published: Grid | None = None
        self._unplaced: Grid | None = None
        self._latest: Counter[str] = Counter()

    def add(self, step: Step) -> None:
        """A frame that got no mask counts as the one before it did."""
        if step.mapping:
            self.mapping, self._unplaced = step.mapping, None
        if step.estimate:
            placement = step.mapping and step.mapping.placement
            self.is_on_odometry |= step.estimate.is_on_odometry
            self._latest = Counter(
                frames_with_fix=step.estimate.on_earth.fix is not None,
                frames_viewed=bool(placement and placement.view),
                frames_mapped=bool(placement and placement.view and placement.pose.is_placed),
            )
        self._published = step.state.grid if step.state else None
        self.spill = step.spill or self.spill
        self.counts += self._latest
        self.counts.update(frames=1, water_frames=bool(step.mapping), spill_frames=bool(step.spill))
        self.counts["frames_checked"] += bool(step.spill and not step.spill.blind)
        for fault in step.faults:
            self.frames_by_fault[fault.kind, fault.subject] += 1
            self.faults[fault.kind, fault.subject] = fault

    @property
    def is_placed(self) -> bool:
        return self.mapping is not None and self.mapping.placement.pose.is_placed

    @property
    def grid(self) -> Grid | None:
        """The latest or, with no pose, that of the latest mask alone, in the boat's frame."""
        if self.mapping is None or self.is_placed:
            return self._published
        if self._unplaced is None:
            placement, water = self.mapping.placement, self.mapping.water.mask
            is_late = any(fault.kind in _CLOCKS for fault in self.mapping.faults)
            view = None if placement.pose.has_jumped or is_late else placement.view
            self._unplaced = single_frame_grid(water, view, self._config.grid)
        return self._unplaced

    @property
    def water(self) -> Segmentation | None:
        return self.mapping.water.mask if self.mapping else None

    def layers(self, step: Step) -> Layers:
        """For the overlay video."""
        pose = self.mapping.placement.pose if self.mapping else Pose()
        east_m, north_m = (pose.is_placed and pose.position_m) or (0.0, 0.0)
        error = next((fault.message for fault in step.faults if fault.is_error), "live grid")
        doubts = (f.message for f in step.faults if f.is_error and f.kind in DISAGREEMENTS)
        cause = next(doubts, "").partition(";")[0]  # its cure would not fit
        caption = cause or (error if pose.is_placed else "no pose: this frame only")
        blind = self.water and self.water.blind
        boat = (east_m, north_m, pose.body_yaw_rad)
        return Layers(self.water, self.spill, self.grid, boat, blind or caption)
