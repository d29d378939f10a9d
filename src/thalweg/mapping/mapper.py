"""From water masks and views to the live grid."""

import math

from thalweg.config import GridConfig, LiveConfig
from thalweg.faults import Fault, FaultKind
from thalweg.geometry.view import View
from thalweg.inference.segmentation import Segmentation
from thalweg.mapping.bow import MEMORY_S, BowGuard
from thalweg.mapping.continuity import JUMPED, Continuity
from thalweg.mapping.grid import FREE, OCCUPIED, Grid
from thalweg.mapping.observation import GridObservation, observe
from thalweg.mapping.rolling import RollingGrid
from thalweg.mapping.scan import Scan, scan_of
from thalweg.mapping.survey import SurveyMap

# Over a longer wait, a boat that is not where it was heading has more likely changed course.
_LONGEST_CORRECTION_S = 1.5
_NOT_A_NUMBER = Fault(FaultKind.NO_POSITION, "the pose is not a number")


class Mapper:
    def __init__(
        self,
        settings: GridConfig,
        survey: SurveyMap | None = None,
        timeout_s: float = LiveConfig().timeout_s,
    ) -> None:
        self._settings, self._survey = settings, survey
        self.continuity = Continuity(timeout_s)
        self.rolling = RollingGrid(settings)
        self.bow = BowGuard(settings, self.rolling)
        self.fault: Fault | None = None  # why the latest frame's time or place was not believed
        self._observation: GridObservation | None = None
        self._in_a_row = 0

    def update(
        self, water: Segmentation, view: View | None, time_s: float, is_bow_clear: bool = False
    ) -> Grid:
        """`view` is in the map's frame, and None when the camera cannot be placed there.

        A frame that cannot be mapped may still show that nothing is about to pass under the bow.
        """
        self.fault = self.continuity.check_stamp(time_s)
        if self.continuity.follows_outage:
            self.interrupt()
        if view is not None and not (view.is_finite and math.isfinite(time_s)):
            self.fault = _NOT_A_NUMBER
        if view is None or water.blind or self.fault:
            self.interrupt(is_bow_clear and not water.blind)
            return self.rolling.snapshot()
        observation = observe(water, view, self._settings)
        stride = self.continuity.stride_to(view, time_s)
        if stride.has_jumped:
            self.bow.note_jump()
        if stride.elapsed_s <= _LONGEST_CORRECTION_S:
            self.rolling.follow(stride.correction_m)
        self.rolling.centre_on(view.east_m, view.north_m)
        if stride.has_jumped:
            self.fault = JUMPED
            self.interrupt(is_bow_clear)
            return self.rolling.snapshot()
        self.bow.allow_for_missed_frames(view, stride)
        elapsed_s = stride.elapsed_s if self._in_a_row else 0.0
        self.rolling.add(observation, view, elapsed_s, abs(stride.correction_m))
        self._observation, self._in_a_row = observation, self._in_a_row + 1
        grid = self.rolling.snapshot()
        if self._survey is not None:
            self._survey.record(grid, observation, self.rolling.just_marked)
        self.bow.vouch(grid, observation, view, stride)
        return grid

    def interrupt(self, is_bow_clear: bool = False) -> None:
        """The response to every fault: free space is earned afresh, and no obstacle is lost."""
        self.rolling.withdraw_free()
        self._in_a_row = 0
        if not is_bow_clear:
            self.bow.note_missed_frame()

    def forget(self) -> None:
        """For a pose that has proved wrong. Anything may now be anywhere, even under the bow."""
        self.rolling.forget()
        self.bow = BowGuard(self._settings, self.rolling)
        self.interrupt()

    def scan(self, grid: Grid, east_m: float, north_m: float, yaw_rad: float) -> Scan | None:
        """Of the grid that `update` last gave. None until free space could have been earned."""
        if self._observation is None or self._in_a_row < self._settings.sightings_to_free:
            return None
        observation, rolling = self._observation, self.rolling
        # What was seen to pass out of view near the boat is kept for as long as the bow's strip is.
        is_near = rolling.range_m <= observation.underfoot_m
        suspected = is_near & (rolling.layers.suspected_s >= rolling.clock_s - MEMORY_S)
        stops = (grid.cells == OCCUPIED) | (
            (suspected | rolling.lately_blocked) & (grid.cells != FREE)
        )
        return scan_of(grid, stops, observation, complex(east_m, north_m), yaw_rad)


def single_frame_grid(
    water: Segmentation, view: View | None, settings: GridConfig, survey: SurveyMap | None = None
) -> Grid:
    """For a photo, and for a boat with no pose, whose frames cannot be laid over one another."""
    alone = settings.model_copy(update={"sightings_to_free": 1, "beam_m": 0})
    return Mapper(alone, survey).update(water, view, 0.0)
