"""Both halves, joined: sensors and frames in, in the order they arrive; decisions out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from thalweg.config import Config
from thalweg.faults import Fault
from thalweg.inference.segmentation import Segmentation
from thalweg.inference.segmenter import Segmenter
from thalweg.localization.estimator import PoseEstimate
from thalweg.mapping.survey import SurveyMap
from thalweg.pipeline.grid_half import GridHalf, GridState, MappingJob
from thalweg.pipeline.health import HealthMonitor
from thalweg.pipeline.localizer import Localizer
from thalweg.pipeline.perception import (
    Perceived,
    Perception,
    WaterPerception,
    spill_mask,
    water_mask,
)
from thalweg.pipeline.spill_half import SpillHalf
from thalweg.sources.recording import Frame
from thalweg.spills.writer import Update


@dataclass(eq=False)
class Work:
    """A frame, and the masks that are due for it. `Core.segment` fills them in."""

    frame: Frame
    wants_water: bool
    wants_spill: bool
    water: Segmentation | None = None
    spill: Segmentation | Exception | None = None


@dataclass(frozen=True, eq=False)
class Step:
    """All that was decided at one frame, or at one tick."""

    state: GridState | None  # None on a vehicle that has no grid
    faults: tuple[Fault, ...]
    mapping: MappingJob | None = None  # if this frame had a water mask
    estimate: PoseEstimate | None = (
        None  # with that mask or, where there is no grid, at every frame
    )
    spill: Segmentation | None = None
    updates: list[Update] = field(default_factory=list)


class Core:
    """It reads no clock, and knows only what it has been given so far."""

    def __init__(
        self,
        config: Config,
        segmenters: Mapping[str, Segmenter],
        log: Path | None = None,
        survey: SurveyMap | None = None,
        may_assume: bool = False,
    ) -> None:
        self.config, self.segmenters = config, segmenters
        self.localizer = Localizer(config, may_assume)
        self.grids = GridHalf(config, self.localizer, survey) if config.vehicle == "boat" else None
        self.spills = SpillHalf(config, self.localizer, log)
        # Planning runs ahead, even into the next recording, so `begin` leaves its pair alone.
        self._planning, self._perception = self._new_perception(), self._new_perception()
        self.health = HealthMonitor(config.live.timeout_s)
        self._stands_alone = False

    def begin(self, stands_alone: bool) -> None:
        """The next frame does not follow on from the last. Photos stand alone."""
        self._stands_alone, self._perception = stands_alone, self._new_perception()
        self.health.pause()
        self.localizer.begin()
        self.spills.begin(stands_alone)
        if self.grids:
            self.grids.begin(stands_alone)

    def plan(self, frame: Frame, stands_alone: bool = False) -> Work:
        """Chooses the models for a frame. It may run ahead of `process`, but in the same order."""
        is_due = [each.is_due(frame.time_s) or stands_alone for each in self._planning]
        can_see = frame.has_picture
        return Work(
            replace(frame, picture=cache(frame.picture)) if can_see else frame,
            is_due[0] and can_see and "water" in self.segmenters,
            is_due[1] and can_see and "spill" in self.segmenters,
        )

    def segment(self, work: Work) -> Work:
        """Runs those models. It is safe from any thread, ahead of `process`."""
        frame = work.frame
        # A model that asks for the horizon has to wait until the frame's attitude is in.
        if work.wants_water and not self.segmenters["water"].model.card.horizon:
            work.water = self._water_mask(frame)
        if work.wants_spill:
            frame.picture(self.segmenters["spill"].size)  # a damaged image is no fault of the log's
            try:
                work.spill = spill_mask(frame, self.segmenters)
            except Exception as error:
                work.spill = error
        return work

    def process(self, work: Work, now_s: float) -> Step:
        frame, job, spill = work.frame, None, None
        if frame.telemetry is not None:
            self.localizer.preload(frame.telemetry)
        if self.grids and (water := self._water(work)):
            job = self.grids.admit(water, now_s)
            self.grids.accept(self.grids.map(job), now_s)
            self.spills.add_water(water)
            if not self._stands_alone:
                self._perception[0].track(water, self.localizer.level_view(frame, water.mask.size))
        if isinstance(work.spill, Exception):
            self.spills.fail(work.spill)
        elif work.spill and (spill := self._judged(self._perception[1], frame, work.spill)):
            self.spills.add(spill, now_s)
        jobs = self.spills.jobs(now_s, may_wait=False)
        updates = [update for each in jobs for update in self.spills.record(each)]
        estimate = job.estimate if job else None
        if self.grids is None or frame.is_aerial:
            estimate = self.localizer.estimate(frame.time_s)
        step = self.tick(now_s)
        return Step(step.state, step.faults, job, estimate, spill.mask if spill else None, updates)

    def tick(self, now_s: float) -> Step:
        """Time has passed, and no frame has come."""
        self.localizer.tick(now_s)
        if self.grids is None:
            step = Step(None, tuple(self.spills.faults(now_s)))
        else:
            # The grid's faults already say all else that the spill log could.
            state = self.grids.tick(now_s)
            step = Step(state, (*state.faults, *self.spills.own_faults))
        self.health.note(now_s, step.faults, step.state.is_usable if step.state else None)
        return step

    def _new_perception(self) -> tuple[WaterPerception, Perception]:
        return WaterPerception(self.config), Perception(self.config.spills.rate_hz)

    def _water(self, work: Work) -> Perceived | None:
        frame, mask = work.frame, work.water
        if mask is None and work.wants_water:
            mask = self._water_mask(frame)
        seen = self._judged(self._perception[0], frame, mask) if mask else None
        if seen and work.wants_water:  # the model's mask, and not the user's own
            return self._perception[0].righted(seen, self.segmenters["water"], self._stands_alone)
        return seen

    def _water_mask(self, frame: Frame) -> Segmentation:
        model, roll_deg = self.segmenters["water"], self.config.camera.roll_deg
        return water_mask(frame, model, self.localizer.tilted_view, roll_deg)

    def _judged(self, perception: Perception, frame: Frame, mask: Segmentation) -> Perceived | None:
        return Perceived(frame, mask) if self._stands_alone else perception.judge(frame, mask)
