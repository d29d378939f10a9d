"""What was wrong, and how long the output was usable, over an interval."""

import math
import threading
from collections.abc import Iterable
from dataclasses import dataclass

from thalweg.faults import Fault, FaultKind

# A grid takes a few frames to start, which is no cause for a warning.
_STEADY_SHARE = 0.7


@dataclass(frozen=True)
class Health:
    """Every fault of an interval, errors first, and the share of it in which water was free.

    `usable_share` is None where there is no grid.
    """

    faults: tuple[Fault, ...]
    usable_share: float | None = None

    @property
    def has_error(self) -> bool:
        """Whether an output was stopped at any time in the interval."""
        return any(fault.is_error for fault in self.faults)


class HealthMonitor:
    def __init__(self, timeout_s: float = math.inf) -> None:
        """A usable state lasts `timeout_s` at most, however long until the next is noted."""
        self._timeout_s, self._lock = timeout_s, threading.Lock()
        self._latest: tuple[float, tuple[Fault, ...], bool | None] | None = None
        self._faults: dict[tuple[FaultKind, str], Fault] = {}
        self._total_s = self._usable_s = 0.0

    def note(self, now_s: float, faults: Iterable[Fault], is_usable: bool | None = None) -> None:
        """The state from now on."""
        with self._lock:
            if self._latest and (elapsed_s := now_s - self._latest[0]) > 0:
                self._total_s += elapsed_s
                self._usable_s += min(elapsed_s, self._timeout_s) * bool(self._latest[2])
            self._latest = (now_s, tuple(faults), is_usable)
            self._faults |= {(fault.kind, fault.subject): fault for fault in self._latest[1]}

    def pause(self) -> None:
        """The time until the next state does not count, as between two recordings."""
        self._latest = self._latest and (math.inf, *self._latest[1:])

    def report(self) -> Health:
        """Ends the interval."""
        with self._lock:
            _, lasting, is_usable = self._latest or (0.0, (), None)
            faults, total_s, usable_s = list(self._faults.values()), self._total_s, self._usable_s
            self._faults = {(fault.kind, fault.subject): fault for fault in lasting}
            self._total_s = self._usable_s = 0.0
        faults.sort(key=lambda fault: not fault.is_error)
        if is_usable is None:
            return Health(tuple(faults))
        share = usable_s / total_s if total_s else float(is_usable)
        if share < _STEADY_SHARE and not any(fault.is_error for fault in faults):
            faults.append(Fault(FaultKind.NOTHING_FREE, "no water was free", is_error=False))
        return Health(tuple(faults), share)
