"""The folder that a run writes to. What an earlier run left there is moved aside, never lost."""

import json
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from thalweg.errors import ThalwegError
from thalweg.interruption import holding_signals
from thalweg.spills.log import is_in_use
from thalweg.spills.reading import LOG_NAME

_log = logging.getLogger(__name__)
REPLAY_RESULTS = (
    LOG_NAME,
    f"{LOG_NAME}-wal",
    f"{LOG_NAME}-shm",
    f"{LOG_NAME}-journal",
    "map.yaml",
    "map.pgm",
    "map_tiles",
    "track.gpx",
    "summary.json",
    "report.html",
    "overlay.mp4",
    "recording",
)


@contextmanager
def claim_folder(
    out: Path, inputs: Sequence[Path], names: Sequence[str] = REPLAY_RESULTS
) -> Iterator[None]:
    """Makes `out`, and keeps other runs out of it. A run that writes nothing leaves no folder."""
    if out.exists() and not out.is_dir():
        raise ThalwegError(f"{out}: is a file, not a folder")
    made = [folder for folder in (out, *out.parents) if not folder.exists()]
    out.mkdir(parents=True, exist_ok=True)
    with _locked(out):
        try:
            check_folder(out, inputs, names)
            yield
        finally:
            with suppress(OSError):
                for folder in made:
                    folder.rmdir()


def check_folder(out: Path, inputs: Sequence[Path], names: Sequence[str] = REPLAY_RESULTS) -> None:
    """Refuses a folder in which a result would take the place of something else."""
    results = {(out / name).resolve() for name in names}
    for path in inputs:
        if results & {path.resolve(), *path.resolve().parents}:
            raise ThalwegError(f"{path}: is an input and would be an output; choose another --out")
    if (earlier := _earlier_results(out, names)) and not _has_had_a_run(out):
        raise ThalwegError(f"{earlier[0]}: is not a result of Thalweg's; choose another --out")


@holding_signals()
def clear_folder(out: Path, names: Sequence[str] = REPLAY_RESULTS) -> None:
    """Moves the earlier results in a claimed folder to the next free `earlier-<n>`."""
    if not (earlier := _earlier_results(out, names)):
        return
    kept = next(path for n in count(1) if not (path := out / f"earlier-{n}").exists())
    kept.mkdir()
    for path in earlier:
        path.rename(kept / path.name)
    _log.info("Moved the earlier results to %s", kept)


def _earlier_results(out: Path, names: Sequence[str]) -> list[Path]:
    # Its writer would carry on in the moved file, with its newest rows in the new log's journal.
    if LOG_NAME in names and is_in_use(out / LOG_NAME):
        raise ThalwegError(
            f"{out / LOG_NAME}: is in use by a logger or another program; choose another --out"
        )
    return [out / name for name in names if os.path.lexists(out / name)]


def _has_had_a_run(out: Path) -> bool:
    """A replay that was killed leaves its log, but no summary."""
    with suppress(OSError, ValueError, TypeError):
        if {"seconds", "inputs", "notes"} <= set(json.loads((out / "summary.json").read_bytes())):
            return True
    return (out / LOG_NAME).exists() or (out / "flood.gpkg").exists()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The lock is the kernel's, on the folder itself, so it ends with its process."""
    with ExitStack() as stack:
        if sys.platform != "win32":  # which has no such lock, but never moves an open file
            import fcntl

            stack.callback(os.close, handle := os.open(folder, os.O_RDONLY))
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ThalwegError(
                    f"{folder}: is in use by another run; wait for it, or choose another --out"
                ) from None
        yield
