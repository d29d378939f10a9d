"""Slow work off the executor's thread, never behind the times."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")


class NewestOnly(Generic[Item]):
    """Holds one waiting item: a newer one replaces it, and counts as a drop."""

    def __init__(self, work: Callable[[Item], None], threads: int = 1) -> None:
        self._work = work
        self._waiting: list[Item] = []
        self._changed = threading.Condition()
        self._is_open = True
        self.drops = 0
        self._threads = [threading.Thread(target=self._run, daemon=True) for _ in range(threads)]
        for thread in self._threads:
            thread.start()

    @property
    def is_running(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def offer(self, item: Item) -> None:
        with self._changed:
            self.drops += len(self._waiting)
            self._waiting = [item]
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._is_open = False
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or not self._is_open)
                if not self._waiting:
                    return
                item = self._waiting.pop()
            self._work(item)
