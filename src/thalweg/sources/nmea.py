"""A GPS receiver's log of NMEA sentences."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time
from itertools import groupby
from pathlib import Path
from typing import Any

from pynmeagps import NMEAMessageError, NMEAParseError, NMEAReader, NMEATypeError

from thalweg.clock import is_dated, seconds_of
from thalweg.errors import ThalwegError
from thalweg.files import text_of
from thalweg.sources.telemetry import Telemetry

# Found one by one, since receivers log binary messages between them.
SENTENCE = re.compile(r"\$[A-Z]{2}(?:GGA|RMC|ZDA),[ -#%-)+-~]{0,120}\*[0-9A-Fa-f]{2}")
_DAY_S = 86_400
# Not dead reckoning (6), typed in (7) or simulated (8).
_MEASURED_QUALITIES = range(1, 6)


def read_nmea(path: Path) -> Telemetry:
    fixes: dict[float, tuple[float, float, float]] = {}  # by seconds from the first midnight
    first_midnight_s, midnight_s, last_s = None, 0.0, 0.0
    sentences = SENTENCE.findall(text_of(path.read_bytes()))
    if not sentences:
        raise ThalwegError(f"{path}: holds no NMEA sentence with a position (GGA or RMC)")
    # The sentence with a moment's date may follow the one with its place.
    for moment, group in groupby(_timed(sentences), key=lambda fields: fields["time"]):
        messages, of_day_s = list(group), seconds_of(datetime.combine(date(1970, 1, 1), moment))
        midnight_s += _DAY_S * (of_day_s < last_s - _DAY_S / 2)
        last_s = of_day_s
        for today_s in filter(is_dated, map(_midnight_s, messages)):
            first_midnight_s = first_midnight_s or today_s - midnight_s
            midnight_s = today_s - first_midnight_s
        for fields in messages:
            with suppress(ValueError):
                place = (float(fields.get("lat", "")), float(fields["lon"]))
                if fields.get("quality") in _MEASURED_QUALITIES:
                    fixes[midnight_s + of_day_s] = (*place, float(fields["HDOP"] or 0))
                elif _is_measured_rmc(fields):
                    fixes.setdefault(midnight_s + of_day_s, (*place, 0))
    telemetry = Telemetry()
    for time_s, (lat, lon, dop) in fixes.items():
        telemetry.add_fix(time_s + (first_midnight_s or 0), lat, lon, dop=dop)
    return telemetry


def _timed(sentences: list[str]) -> Iterator[dict[str, Any]]:
    for sentence in sentences:
        with suppress(NMEAMessageError, NMEAParseError, NMEATypeError, ValueError):
            fields = vars(NMEAReader.parse(f"{sentence}\r\n".encode()))
            if isinstance(fields.get("time"), time):
                yield fields


def _midnight_s(fields: dict[str, Any]) -> float:
    """0 if it has no date. Without a fix, a receiver's date is often its firmware's default."""
    if fields.get("status") == "A" and isinstance(fields.get("date"), date):
        return seconds_of(datetime.combine(fields["date"], time()))
    with suppress(KeyError, TypeError, ValueError):
        return seconds_of(datetime(fields["year"], fields["month"], fields["day"]))
    return 0


def _is_measured_rmc(fields: dict[str, object]) -> bool:
    return fields.get("status") == "A" and fields.get("posMode") not in ("E", "M", "S", "N")
