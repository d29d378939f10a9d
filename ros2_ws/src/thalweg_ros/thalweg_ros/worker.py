"""Slow work off the executor's thread, never behind the times."""

import os
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")

_NICENESS = 10


def give_way() -> None:
    """To the grid. On Linux this is of the calling thread, and of those that it starts."""
    os.nice(max(_NICENESS - os.nice(0), 0))


class LatestWorker(Generic[Item]):
    """Holds `depth` waiting items: one more replaces them all, and they count as drops."""

    def __init__(
        self, work: Callable[[Item], None], gives_way: bool = False, depth: int = 1
    ) -> None:
        self._work, self._gives_way, self._depth = work, gives_way, depth
        self._waiting: list[Item] = []
        self._changed = threading.Condition()
        self._is_open = True
        self.drops = 0
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def offer(self, item: Item) -> None:
        with self._changed:
            if len(self._waiting) >= self._depth:
                self.drops += len(self._waiting)
                self._waiting = []
            self._waiting.append(item)
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._is_open = False
            self._changed.notify_all()
        self._thread.join()

    def _run(self) -> None:
        if self._gives_way:
            give_way()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or not self._is_open)
                if not self._waiting:
                    return
                item = self._waiting.pop(0)
            self._work(item)
