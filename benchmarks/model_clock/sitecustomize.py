"""live_graph.py puts this on a segmenter node's path, to learn the CPU time inside its models.

After each call the node adds a line to a file named for its process: the seconds that its own
threads have spent in the runtime, and the ids of the runtime's threads.
"""

import os
import time
from pathlib import Path
from typing import Any

from thalweg.cli.running import keep_libraries_on_one_thread

keep_libraries_on_one_thread()

from thalweg.inference import cpu  # noqa: E402

_TASKS = Path("/proc/self/task")
_open_session, _run = cpu.open_session, cpu.CpuRuntime.run
_pool: set[Path] = set()
_callers_s = 0.0


def open_session(*arguments: Any) -> Any:
    before = set(_TASKS.iterdir())
    session = _open_session(*arguments)
    _pool.update(set(_TASKS.iterdir()) - before)
    return session


def run(*arguments: Any) -> Any:
    global _callers_s
    start_s = time.thread_time()
    result = _run(*arguments)
    _callers_s += time.thread_time() - start_s
    threads = " ".join(task.name for task in _pool)
    with Path(os.environ["MODEL_CLOCK"], str(os.getpid())).open("a") as file:
        print(_callers_s, threads, file=file)
    return result


cpu.open_session, cpu.CpuRuntime.run = open_session, run  # type: ignore[assignment,method-assign]
