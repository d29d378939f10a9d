"""Whether a frame's time and place follow on from the last one's."""

import math
from collections import deque
from dataclasses import dataclass

from thalweg.faults import STOPPED_CLOCK, Fault, FaultKind
from thalweg.geometry.view import View

_JUMP_M = 1.5
_HARDEST_MPS2 = 3.0
_USUAL_INTERVAL_S = 0.1
_OUTAGE_INTERVALS = 2.5
JUMPED = Fault(FaultKind.POSITION_JUMP, "the position jumped")


@dataclass(frozen=True)
class Stride:
    """From the last frame that was placed on the map to this one."""

    elapsed_s: float = 0.0
    correction_m: complex = 0j  # how far the place is from where its velocity would have taken it
    has_jumped: bool = False


class Continuity:
    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._last: tuple[View, float] | None = None
        self._stamp_s: float | None = None
        self._gaps_s: deque[float] = deque(maxlen=3)
        self._frames_since = 0
        self.follows_outage = False  # frames were missing before the latest

    @property
    def interval_s(self) -> float:
        """Between frames, lately."""
        return min(self._gaps_s, default=_USUAL_INTERVAL_S)

    @property
    def knows_interval(self) -> bool:
        return len(self._gaps_s) == self._gaps_s.maxlen

    def check_stamp(self, time_s: float) -> Fault | None:
        """Give it every frame's, placed or not."""
        before_s, self._stamp_s = self._stamp_s, time_s
        self._frames_since += 1
        self.follows_outage = False
        if before_s is None:
            return None
        if not (gap_s := time_s - before_s) > 0:
            return STOPPED_CLOCK
        self.follows_outage = gap_s > max(self._timeout_s, _OUTAGE_INTERVALS * self.interval_s)
        self._gaps_s.append(gap_s)
        return None

    def stride_to(self, view: View, time_s: float) -> Stride:
        last, self._last = self._last, (view, time_s)
        frames, self._frames_since = self._frames_since, 0
        if last is None:
            return Stride()
        earlier, elapsed_s = last[0], time_s - last[1]
        if frames > 1:  # the stamps between may have been wrong
            elapsed_s = max(elapsed_s, frames * self.interval_s)
        moved_m = complex(view.east_m - earlier.east_m, view.north_m - earlier.north_m)
        velocity_mps = (earlier.travel.velocity_mps + view.travel.velocity_mps) / 2
        correction_m = moved_m - velocity_mps * elapsed_s
        allowed_m = _JUMP_M + _HARDEST_MPS2 * elapsed_s**2
        allowed_m += earlier.travel.margin_m + view.travel.margin_m
        is_wild = not math.isfinite(abs(correction_m)) or abs(correction_m) > allowed_m
        return Stride(elapsed_s, correction_m, is_wild)
