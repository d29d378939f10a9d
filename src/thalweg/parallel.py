"""Work on every core, with results in order and memory bounded."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from thalweg.inference.cpu import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each worker holds a frame and the model's scratch memory.
_MOST_WORKERS = 8


def split_cores(items: int | None = None) -> tuple[int, int]:
    """Workers, and threads for each. One frame a core beats sharing the cores within a frame."""
    workers = min(usable_cores(), _MOST_WORKERS, items or _MOST_WORKERS)
    return workers, usable_cores() // workers


def ordered_map(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int, ahead: int = 0
) -> Generator[Result, None, None]:
    """The caller's thread draws the items, so decoding overlaps the work. `ahead` of them wait."""
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > (ahead or 3 * workers):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
