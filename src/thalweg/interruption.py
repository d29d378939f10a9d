"""Ctrl-C, SIGTERM and a closed terminal: how they end a command, and how work holds them off."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALLED_STATUS = 128  # plus the signal's number, as shells have it


def _stop_signals() -> list[signal.Signals]:
    hang_up = getattr(signal, "SIGHUP", None)
    heeded = [hang_up] if hang_up and signal.getsignal(hang_up) != signal.SIG_IGN else []  # nohup
    return [signal.SIGINT, signal.SIGTERM, *heeded]


@contextmanager
def exiting_on_signals() -> Iterator[None]:
    """For a whole command. A signal unwinds it quietly, and it exits with the usual status."""
    statuses: list[int] = []

    def stop(number: int, _: object) -> None:
        statuses.append(_SIGNALLED_STATUS + number)
        # Raised inside a finaliser, the exception would be printed and the command would go on.
        sys.unraisablehook = lambda _: os._exit(statuses[0])
        raise KeyboardInterrupt

    numbers = _stop_signals()
    try:
        for number in numbers:
            signal.signal(number, stop)
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)
        # Whatever it has become: a library that is loading turns it into an ImportError.
        if statuses:
            sys.exit(statuses[0])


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
