"""A camera that reconnects by itself, and says when each frame was taken."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import closing

import av

from thalweg.errors import ThalwegError
from thalweg.sources.live.feeds import Capture, Feed

_log = logging.getLogger(__name__)

_RETRY_S = 0.5
# What a connection sends first was buffered, and its age cannot be told yet.
_SETTLE_S = 0.3
_CLOCK_DRIFT = 1e-3
_MOST_BACKLOG_S = 1.5
_MOST_DAMAGED_S = 5.0


class CaptureClock:
    """Dates frames by the quickest delivery so far, so that one that queued keeps its true age."""

    def __init__(self) -> None:
        self._offset_s, self._arrived_s = math.inf, 0.0

    def backlog_s(self, device_s: float | None, arrived_s: float) -> float:
        if device_s is None:
            return 0.0
        drift_s = _CLOCK_DRIFT * (arrived_s - self._arrived_s)
        self._offset_s = min(self._offset_s + drift_s, arrived_s - device_s)
        self._arrived_s = arrived_s
        return arrived_s - device_s - self._offset_s


class LiveCamera:
    """Calls `deliver` from its own thread with each capture and how long it had queued."""

    def __init__(
        self, connect: Callable[[], Feed], deliver: Callable[[Capture, float], None]
    ) -> None:
        self._connect, self._deliver = connect, deliver
        self.problem: str | None = "connecting"
        self.reconnections = self.damaged = 0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join(timeout=4)

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                problem = self._watch()
            except av.ExitError:
                problem = "the stream stalled"
            except (OSError, av.FFmpegError) as error:
                # Not the whole error, whose address may hold a password.
                problem = error.strerror or str(error)
            except ThalwegError as error:
                problem = str(error)
            if problem != self.problem and not self._stopping.is_set():
                _log.warning("Camera: %s; reconnecting", problem)
            self.problem = problem
            self.reconnections += 1
            self._stopping.wait(_RETRY_S)

    def _watch(self) -> str:
        clock, first_s, sound_s = CaptureClock(), math.inf, math.inf
        with closing(self._connect()) as feed:
            for capture in feed:
                now_s = time.monotonic()
                sound_s = now_s if capture else min(sound_s, now_s)
                if self._stopping.is_set():
                    return "stopped"
                if now_s - sound_s > _MOST_DAMAGED_S:
                    return "every frame is damaged"
                if capture is None:
                    self.damaged += 1
                    continue
                first_s, backlog_s = min(first_s, now_s), clock.backlog_s(capture.device_s, now_s)
                if backlog_s > _MOST_BACKLOG_S:
                    return "frames are arriving late"
                if capture.device_s is None or now_s - first_s >= _SETTLE_S:
                    self.problem = None
                    self._deliver(capture, backlog_s)
        return "the stream ended"
