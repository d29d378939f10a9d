"""Reading text and writing files, safely."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path, outlasts_power_cut: bool = True) -> Iterator[Path]:
    """Gives a scratch path of the same name, which becomes `path` if the block succeeds.

    A reader, or the next boot after a power cut, sees all of the file or none.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        partial = Path(folder) / path.name
        yield partial
        if outlasts_power_cut:
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
        partial.replace(path)


def text_of(content: bytes) -> str:
    """Windows tools save "Unicode" as UTF-16. In other encodings, what Thalweg reads is ASCII."""
    is_wide = content[:2] in (b"\xff\xfe", b"\xfe\xff")
    return content.decode("utf-16" if is_wide else "utf-8-sig", "replace")
