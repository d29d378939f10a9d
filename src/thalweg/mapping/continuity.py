"""Whether a frame's time and place follow on from the last one's."""

_JUMP_M = 1.5
_HARDEST_MPS2 = 3.0


class Continuity:
    def __init__(self) -> None:
        self._last: tuple[complex, float] | None = None
        self._velocity_mps: complex | None = None

    def step(self, place_m: complex, time_s: float) -> tuple[float, str | None]:
        """How far the place is from where it was heading, and why that is too far, if it is."""
        last, velocity_mps = self._last, self._velocity_mps
        self._last, self._velocity_mps = (place_m, time_s), None
        if last is None:
            return 0.0, None
        moved_m, elapsed_s = place_m - last[0], time_s - last[1]
        if elapsed_s <= 0:
            return 0.0, "the images' clock stopped or ran backwards"
        strayed_m = 0.0 if velocity_mps is None else abs(moved_m - velocity_mps * elapsed_s)
        if strayed_m > _JUMP_M + _HARDEST_MPS2 * elapsed_s**2:
            return 0.0, "the position jumped"
        self._velocity_mps = moved_m / elapsed_s
        return strayed_m, None
