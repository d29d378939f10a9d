"""Tells the files that Thalweg made, and nobody has edited since, from a user's.

A PNG or a page holds its own checksum, so it can be moved. Other files have theirs beside them.
"""

import hashlib
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from thalweg.errors import ThalwegError
from thalweg.files import replacing


class ForeignFileError(ThalwegError):
    """An output would replace a user's file."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path}: was not made by this command, or has been edited since; "
            "move it, or choose another --out"
        )


@dataclass(frozen=True)
class Seal:
    """A checksum inside a file, wrapped in something that the format's readers skip."""

    offset: int
    wrap: Callable[[bytes], bytes]

    def applied_to(self, content: bytes) -> bytes:
        """The same file, sealed."""
        return content[: self.offset] + self.wrap(_checksum(content)) + content[self.offset :]

    def is_intact(self, content: bytes) -> bool:
        """Whether the file was sealed and is unchanged."""
        end = self.offset + len(self.wrap(_checksum(b"")))
        return self.applied_to(content[: self.offset] + content[end:]) == content


def _png_text(checksum: bytes) -> bytes:
    chunk = b"tEXt" + (text := b"Thalweg\0" + checksum)
    return struct.pack(">I", len(text)) + chunk + struct.pack(">I", zlib.crc32(chunk))


PNG_SEAL = Seal(33, _png_text)  # after the signature and the IHDR chunk
PAGE_SEAL = Seal(len("<!doctype html>"), lambda checksum: b"<!-- Thalweg %b -->" % checksum)


def is_foreign(path: Path, is_own: Callable[[bytes], bool]) -> bool:
    """Whether writing to `path` would lose something. An empty file holds nothing to lose."""
    if not path.is_file():
        return path.exists()
    return bool(content := path.read_bytes()) and not is_own(content)


def require_own(path: Path) -> None:
    """Refuses a file that `replacing_own` did not leave as it is."""
    record = _record_of(path)
    checksums = record.read_bytes().split() if record.exists() else []
    if is_foreign(path, lambda content: _checksum(content) in checksums):
        raise ForeignFileError(path)


@contextmanager
def replacing_own(path: Path) -> Iterator[Path]:
    """As `replacing`, for a format with no room for a seal."""
    require_own(path)
    with replacing(path) as partial:
        yield partial
        # Both, as the old file stays if the run ends here.
        checksums = [_checksum(file.read_bytes()) for file in (partial, path) if file.exists()]
        with replacing(_record_of(path)) as record:
            record.write_bytes(b"\n".join(checksums))


def _record_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.thalweg")


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
