"""CSV as spreadsheets save it, and CSV that is safe to open in one."""

import csv
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from thalweg.errors import ThalwegError, require_file

Row = dict[str, str]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_MOST_LINES_OF_PREAMBLE = 20


class Table:
    """Text, such as a file's name, never becomes a formula."""

    def __init__(self, file: TextIO, headings: Iterable[str]) -> None:
        self._writer = csv.writer(file, lineterminator="\n")
        self._writer.writerow(headings)

    def add(self, cells: Iterable[object]) -> None:
        self._writer.writerow(
            f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
            for cell in cells
        )


def read_table(
    path: Path, headings: Mapping[str, Sequence[str]], needed: Sequence[set[str]]
) -> dict[int, Row]:
    """The rows by line number. `headings` gives each column's possible names, in letters alone.

    One of the sets of columns in `needed` must be there.
    """
    require_file(path)
    content = path.read_bytes()
    # Excel's "Unicode text" is UTF-16. In its other forms, what matters here is ASCII.
    is_wide = content[:2] in (b"\xff\xfe", b"\xfe\xff")
    lines = content.decode("utf-16" if is_wide else "utf-8-sig", "replace").splitlines()
    try:
        for start, line in enumerate(lines[:_MOST_LINES_OF_PREAMBLE], start=1):
            for separator in ",;\t":
                cells = next(csv.reader([line], delimiter=separator), [])
                names = [
                    re.sub(r"[(\[].*|[^a-z]", "", c.lower()).removesuffix("deg") for c in cells
                ]
                columns = {
                    role: names.index(known[0])
                    for role, aliases in headings.items()
                    if (known := [alias for alias in aliases if alias in names])
                }
                if any(roles <= set(columns) for roles in needed):
                    if zone := re.search(r"(UTC|GMT) ?[-+] ?0*[1-9][\d:]*", line.upper()):
                        raise ThalwegError(f"{path}: its times are in {zone[0]}; write them in UTC")
                    rows = enumerate(csv.reader(lines[start:], delimiter=separator), start + 1)
                    return {
                        n: _picked(row, columns, len(names), n, path)
                        for n, row in rows
                        if "".join(row).strip()
                    }
    except csv.Error as error:
        raise ThalwegError(f"{path}: {error}") from None
    raise ThalwegError(f"{path}: has no row of headings with {', '.join(sorted(needed[0]))}")


def _picked(row: list[str], columns: dict[str, int], width: int, line: int, path: Path) -> Row:
    if any(row[width:]):
        raise ThalwegError(f"{path}: line {line} has more cells than there are headings")
    return {role: row[at].strip() if at < len(row) else "" for role, at in columns.items()}


def number_in(row: Row, column: str, line: int, path: Path) -> float:
    """With a decimal point or comma. A final S or W makes it negative."""
    text = row[column].upper().replace("\u2212", "-").replace(",", ".")
    with suppress(ValueError):
        if math.isfinite(number := float(text.rstrip("NSEW°\ufffd "))):
            return -abs(number) if text.endswith(("S", "W")) else number
    raise ThalwegError(f"{path}: line {line}: {column} is {row[column][:30]!r}, not a plain number")
