"""CSV as spreadsheets save it, and CSV that is safe to open in one."""

import csv
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import TextIO

from thalweg.errors import ThalwegError, require_file
from thalweg.files import text_of

Row = dict[str, str]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_MOST_PREAMBLE = 20  # lines
_QUALIFIED = re.compile(
    r"(?i:(UTC|GMT) ?[-+] ?0*[1-9]|[(\[] *(local|ft\b|feet)|^ *l[ao].*[(\[][ °]*[SW] *[)\]])"
    r"|[(\[] *(?!GMT|UT\b|GPST)[A-Z]{1,3}T *[)\]]"  # a zone, such as CEST
)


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
    path: Path,
    headings: Mapping[str, Sequence[str]],
    needed: Sequence[set[str]],
    may_be_cut: bool = False,
) -> dict[int, Row]:
    """The rows by line number. `headings` gives each column's possible names, in letters alone.

    One of the sets of columns in `needed` must be there. A log `may_be_cut` off in its last row.
    """
    require_file(path)
    text = text_of(path.read_bytes())
    lines, start, rows = text.splitlines(), 0, []
    try:
        for (start, line), separator in product(enumerate(lines[:_MOST_PREAMBLE], 1), ",;\t"):
            cells = next(csv.reader([line], delimiter=separator), [])
            choices = _columns_by_role(cells, headings)
            if any(roles <= set(choices) for roles in needed):
                for row in csv.reader(lines[start:], delimiter=separator, strict=True):
                    rows.append(row)
                break
        else:
            wanted = ", ".join(sorted(needed[0]))
            raise ThalwegError(f"{path}: has no row of headings with {wanted}")
    except csv.Error as error:
        place = f"line {start + len(rows) + 1}"
        raise ThalwegError(f"{path}: {place}: {error}; is a quote left open?") from None
    columns = {role: _plain_column(cells, places, path) for role, places in choices.items()}
    if may_be_cut and rows[1:] and not text.endswith(("\n", "\r")) and _is_cut(*rows[-2:]):
        rows.pop()
    return {
        n: _picked(row, columns, len(cells), n, path)
        for n, row in enumerate(rows, start + 1)
        if "".join(row).strip()
    }


def _columns_by_role(
    cells: list[str], headings: Mapping[str, Sequence[str]]
) -> dict[str, list[int]]:
    names = [re.sub(r"[(\[].*|[^a-z]", "", cell.lower()).removesuffix("deg") for cell in cells]
    return {
        role: [at for at, name in enumerate(names) if name == known[0]]
        for role, aliases in headings.items()
        if (known := [alias for alias in aliases if alias in names])
    }


def _plain_column(cells: list[str], places: list[int], path: Path) -> int:
    """The one whose heading does not change what its numbers mean."""
    plain = [at for at in places if not _QUALIFIED.search(cells[at])]
    if not plain:
        raise ThalwegError(
            f"{path}: cannot use the column {cells[places[0]].strip()!r}; give times in UTC, "
            "lengths in metres, and south and west as negative"
        )
    if plain[1:]:
        raise ThalwegError(f"{path}: has two columns named {cells[plain[0]].strip()!r}")
    return plain[0]


def _is_cut(before: list[str], last: list[str]) -> bool:
    """Short of a cell, or of a last number's decimals."""
    if len(last) != len(before):
        return len(last) < len(before)
    return bool(re.fullmatch(r"-?\d+[.,]\d{4,}", before[-1]) and re.fullmatch(r"-?\d*", last[-1]))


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
