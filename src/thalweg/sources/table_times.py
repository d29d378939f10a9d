"""A column of times, in any form that is not ambiguous."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from dateutil import parser

from thalweg.clock import is_dated, seconds_of
from thalweg.errors import ThalwegError

_NUMBER = re.compile(r"\d+([.,]\d+)?")
_YEAR_FIRST = re.compile(r"\d{4}\D?\d\d?\D?\d\d?[T ]")
_YEAR_LAST = re.compile(r"(\d\d?)([/.-])(\d\d?)\2\d\d(?:\d\d)?,? ")
_MINUTES_ALONE = re.compile(r" \d\d:\d\d[.,]\d+$")  # a spreadsheet's mm:ss.0
_SPREADSHEET_EPOCH_S = seconds_of(datetime(1899, 12, 30))
_SPREADSHEET_DAYS = (32_874, 73_050)  # 1990 to 2100
_LATEST_S = seconds_of(datetime(2100, 1, 1))


def times_s(stamps: Mapping[int, str], path: Path) -> list[float]:
    """From the text on each numbered line. A time with no zone is UTC."""
    day_first, times = _is_day_first(stamps, path), []
    for number, text in stamps.items():
        try:
            times.append(_seconds(text, day_first))
        except (ValueError, OverflowError):
            raise ThalwegError(
                f"{path}: line {number}: {text[:40]!r} is not a date and time; "
                "write it as 2025-06-01T09:00:00Z"
            ) from None
    if len(set(times)) < len(times) and all(time_s % 60 == 0 for time_s in times):
        raise ThalwegError(
            f"{path}: its times have lost their seconds; format the column to show them"
        )
    return times


def _seconds(text: str, day_first: bool) -> float:
    if _MINUTES_ALONE.search(text):
        raise ValueError(text)
    if _YEAR_FIRST.match(text):
        with suppress(ValueError):  # many times quicker than dateutil, where it will do
            return seconds_of(datetime.fromisoformat(text))
    if _NUMBER.fullmatch(text):
        number = float(text.replace(",", "."))
        if _SPREADSHEET_DAYS[0] <= number <= _SPREADSHEET_DAYS[1]:
            return round(_SPREADSHEET_EPOCH_S + 86_400 * number, 3)
        for per_second in (1, 1e3, 1e6, 1e9):
            if is_dated(number / per_second) and number / per_second < _LATEST_S:
                return number / per_second
    # dateutil would drop a zone's name that it does not know, and reads UTC+2 as two hours west.
    names_a_zone = re.search(r"[A-Z]{3}", re.sub(r"(UTC|GMT)$", "", text.upper()))
    if (_YEAR_FIRST.match(text) or _YEAR_LAST.match(text)) and not names_a_zone:
        return seconds_of(parser.parse(text, dayfirst=day_first and not _YEAR_FIRST.match(text)))
    raise ValueError(text)


def _is_day_first(stamps: Mapping[int, str], path: Path) -> bool:
    dates = [match for text in stamps.values() if (match := _YEAR_LAST.match(text))]
    if any(int(date[1]) > 12 or date[2] == "." for date in dates):
        return True
    if all(int(date[1]) == int(date[3]) for date in dates) or any(
        int(date[3]) > 12 for date in dates
    ):
        return False
    raise ThalwegError(
        f"{path}: {dates[0][0].strip()} could be day or month first; write it as 2025-06-01"
    )
