"""The errors that a user can mend."""

from pathlib import Path


class ThalwegError(Exception):
    """A mistake in the input or the set-up. The message names the file and the cause."""


class InputError(ThalwegError, ValueError):
    """An array, a time or another argument that a program gave is not what the API takes."""


class UnreadableImageError(ThalwegError):
    """One image is damaged. The others beside it may be fine."""


def require_file(path: Path) -> None:
    if not path.exists():
        raise ThalwegError(f"{path}: no such file")
    if path.is_dir():
        raise ThalwegError(f"{path}: is a folder, not a file")
    if path.stat().st_size == 0:
        raise ThalwegError(f"{path}: the file is empty")
