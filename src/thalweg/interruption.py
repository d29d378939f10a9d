"""Ctrl-C, SIGTERM and a closed terminal: how they end a command, and how work holds them off."""

import math
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import NoReturn

_SIGNALLED_STATUS = 128  # plus the signal's number, as shells have it
_UNWINDING_S = 5.0  # for which further signals leave the cleaning up alone


def _stop_signals() -> list[signal.Signals]:
    hang_up = getattr(signal, "SIGHUP", None)
    heeded = [hang_up] if hang_up and signal.getsignal(hang_up) != signal.SIG_IGN else []  # nohup
    return [signal.SIGINT, signal.SIGTERM, *heeded]


@contextmanager
def exiting_on_signals() -> Iterator[None]:
    """For a whole command. A signal unwinds it quietly, and it exits with the usual status."""
    status, raised_s = 0, -math.inf

    def stop(number: int, frame: FrameType | None) -> None:
        nonlocal status, raised_s
        status = status or _SIGNALLED_STATUS + number
        if time.monotonic() - raised_s > _UNWINDING_S:
            raised_s = time.monotonic()
            # Raised inside a finaliser, the exception would be printed and the command go on.
            sys.unraisablehook = lambda _: os._exit(status)
            _interrupt_outside_imports(frame)

    numbers = _stop_signals()
    try:
        for number in numbers:
            signal.signal(number, stop)
        yield
    except SystemExit as ending:
        status *= bool(ending.code)  # Ctrl-C is a server's normal end
        raise
    finally:
        raised_s = math.inf
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)
        if status:
            with suppress(OSError):
                sys.stdout.flush()
            os._exit(status)  # Python's own exit aborts if a thread is still inside a model


def _interrupt_outside_imports(frame: FrameType | None) -> None:
    """A native library that is interrupted while it loads can crash, so its import ends first."""

    def interrupt(*_: object) -> NoReturn:
        raise KeyboardInterrupt

    importer = None
    while frame:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            importer = frame.f_back
        frame = frame.f_back
    if importer is None:
        interrupt()
    importer.f_trace = interrupt  # at its next line
    sys.settrace(lambda *_: None)


@contextmanager
def holding_signals() -> Iterator[list[int]]:
    """Gives the signals that have come so far. The first takes effect when the block has ended."""
    received: list[int] = []
    # Python runs handlers in the main thread alone, so the others are never interrupted.
    numbers = _stop_signals() if threading.current_thread() is threading.main_thread() else []
    handlers = {n: signal.signal(n, lambda number, _: received.append(number)) for n in numbers}
    try:
        yield received
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if received:
        signal.raise_signal(received[0])
