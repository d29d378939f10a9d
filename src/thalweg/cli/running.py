"""What every command shares: how it starts, fails and shows progress."""

import io
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import typer

from thalweg.errors import ThalwegError
from thalweg.file_names import ESCAPE

if TYPE_CHECKING:
    from thalweg.reporting.local_server import App

USER_MISTAKE = 2


def new_app(summary: str) -> typer.Typer:
    return typer.Typer(
        help=summary,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )


def keep_libraries_on_one_thread() -> None:
    """Call it before NumPy loads. Their pools spin on the cores that the models need."""
    for name in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, "1")


def log_to_stderr() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("thalweg").setLevel(logging.INFO)


def run_app(app: typer.Typer) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=ESCAPE)
    log_to_stderr()
    try:
        app()
    except ThalwegError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * (count != 1)}"


def _fail(message: str) -> None:
    print("error:", *message.splitlines(), file=sys.stderr)
    sys.exit(USER_MISTAKE)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes the share done, from 0 to 1."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    hidden = not console.is_terminal
    with Progress(
        console=console,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=hidden,
        refresh_per_second=4,
    ) as progress:
        task = progress.add_task(title, total=1)
        yield lambda share: progress.update(task, completed=share)


def serve(app: "App", port: int) -> None:
    from thalweg.reporting.local_server import LocalServer

    with LocalServer(app, port) as server, suppress(KeyboardInterrupt):
        print(f"Open {server.url} (Ctrl+C stops)", flush=True)
        server.serve_forever()
