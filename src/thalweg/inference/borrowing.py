"""Which frames of a fast camera may borrow the slow half of the model from the one before.

The whole model still runs ten times a second or more, and only those masks can start a cell
towards free. So a borrowed mask can block water, but never opens what the last whole one blocked.
"""

import math

_LONGEST_GAP_S = 0.101
_MOST_BORROWERS = 2


class Borrowing:
    def __init__(self) -> None:
        self._whole_s = self._last_s = -math.inf
        self._borrowers = 0

    def is_allowed(self, time_s: float) -> bool:
        """Ask once for each frame that is segmented, in order."""
        step_s, self._last_s = time_s - self._last_s, time_s
        can_wait = step_s > 0 and time_s + step_s - self._whole_s <= _LONGEST_GAP_S
        if can_wait and self._borrowers < _MOST_BORROWERS:
            self._borrowers += 1
            return True
        self._whole_s, self._borrowers = time_s, 0
        return False
