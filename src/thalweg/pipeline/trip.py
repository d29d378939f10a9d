"""What a run has learnt so far, frame by frame."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from thalweg.calibration.online import CameraWatch
from thalweg.config import Config
from thalweg.geometry.pose import Pose
from thalweg.geometry.view import View
from thalweg.inference.segmenter import Segmentation
from thalweg.localization.course import CourseHeading
from thalweg.localization.estimator import PoseEstimator
from thalweg.localization.mount import CameraMount
from thalweg.mapping.grid import Grid
from thalweg.mapping.mapper import Mapper, single_frame_grid
from thalweg.mapping.survey import SurveyMap
from thalweg.pipeline.perception import Perceived
from thalweg.pipeline.step import Step
from thalweg.sources.recording import Recording
from thalweg.sources.telemetry import Telemetry
from thalweg.spills.recorder import SpillRecorder


class Trip:
    def __init__(
        self, config: Config, mount: CameraMount, log: Path, track: Telemetry | None
    ) -> None:
        self._config, self._mount, self._track = config, mount, track
        self.estimator = PoseEstimator(config)
        self.watch = CameraWatch(config, mount, self.estimator)
        self.survey = SurveyMap(config.grid.cell_m)
        self.last_grid: Grid | None = None
        self.is_on_odometry = False
        self.counts: Counter[str] = Counter()
        self.blind: Counter[str] = Counter()
        self._recorder = SpillRecorder(log, config.spills)
        self._mapper = Mapper(config.grid)
        self._stands_alone = False

    def begin(self, recording: Recording) -> None:
        self._stands_alone = not recording.is_continuous
        self._mapper = Mapper(self._config.grid, self.survey, self._stands_alone)
        self.estimator.course = CourseHeading()
        self._recorder.break_sequence()

    def add(self, seen: Perceived) -> Step:
        frame, water, spill = seen.frame, seen.water, seen.spill
        telemetry = frame.telemetry
        if self._track is not None:
            telemetry = replace(telemetry, fixes=self._track.fixes)
        if water and not self._stands_alone and not seen.is_repeat:
            self.watch.observe(frame, water)
        on_earth = self.estimator.pose_at(telemetry, frame.time_s)
        pose = self.estimator.on_map(on_earth, telemetry, frame.time_s)
        self.is_on_odometry |= len(telemetry.odometry) > 0
        if pose.position_m is None:
            # A heading alone places nothing, and the grid should then face the bow.
            pose = replace(pose, heading=None)
        first = water or spill
        view = self._mount.view(frame, pose, first.size, water) if first else None
        spills = []
        # With no pose, each grid is made of one mask, which has to be a whole one.
        if water and not seen.is_repeat and (pose.is_placed or not water.is_borrowed):
            self.last_grid = self._grid(
                water, view and self.watch.widened(view), pose, frame.time_s
            )
        if spill is not None:
            true_view = self._mount.view(frame, on_earth, spill.size)
            spills = self._recorder.observe(frame, spill, true_view, on_earth, self._stands_alone)
        self.counts.update(
            frames=1,
            spill_frames=int(spill is not None),
            frames_with_fix=int(pose.fix is not None),
            frames_viewed=int(view is not None),
            frames_mapped=int(water is not None and view is not None and pose.is_placed),
        )
        jump = "the GPS position jumped" if pose.has_jumped and not pose.is_placed else None
        if why := (first and first.blind) or jump or (pose.is_placed and self._mapper.fault):
            self.blind[why] += 1
        sighting = self._mapper.sighting if pose.is_placed else None
        return Step(
            seen,
            on_earth,
            pose,
            self._mount.known_lens(frame),
            view,
            self.last_grid,
            sighting,
            spills,
        )

    def close(self) -> None:
        self._recorder.close()

    def _grid(self, water: Segmentation, view: View | None, pose: Pose, time_s: float) -> Grid:
        if pose.is_placed and pose.position_m:
            return self._mapper.update(water, view and view.moved(*pose.position_m), time_s)
        self._mapper.rolling.withdraw_free()
        return single_frame_grid(water, None if pose.has_jumped else view, self._config.grid)
