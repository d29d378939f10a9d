"""Names that are not UTF-8, as on a card or in an archive from an old Windows machine.

Python holds each such byte as a lone surrogate, which opens the file but cannot be encoded.
"""

import codecs
import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# For `errors=`, wherever text is encoded.
ESCAPE = "thalweg.escape"
_SURROGATE = re.compile("[\ud800-\udfff]")


def _escaped(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) & 0xFF:02x}"
    return ascii(character)[1:-1]


def _escape(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(map(_escaped, error.object[error.start : error.end])), error.end


codecs.register_error(ESCAPE, _escape)


def printable(text: object) -> str:
    r"""With each byte that is not UTF-8 written out, as in `caf\xe9.jpg`."""
    return str(text).encode("utf-8", ESCAPE).decode()


def printable_json(value: object) -> str:
    """Indented, and ending in a line break."""
    text = json.dumps(value, indent=2, ensure_ascii=False)
    return _SURROGATE.sub(lambda found: "\\" + _escaped(found[0]), text) + "\n"


@contextmanager
def utf8_alias(path: Path) -> Iterator[Path]:
    """A path to an existing file or folder that GDAL, which takes only UTF-8, can open.

    A file's sidecars, such as a shapefile's other parts, are beside its alias too.
    """
    if not _SURROGATE.search(str(path)):
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="thalweg-") as scratch:
        for name in (each.name for each in path.parent.iterdir()):
            if name == path.name or name.startswith(f"{path.stem}."):
                Path(scratch, printable(name)).symlink_to(path.parent.absolute() / name)
        yield Path(scratch, printable(path.name))
