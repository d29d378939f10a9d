"""A GPS receiver's log of NMEA sentences."""

import re
from contextlib import suppress
from datetime import date, datetime, time
from pathlib import Path

from pynmeagps import NMEAMessageError, NMEAParseError, NMEAReader, NMEATypeError

from thalweg.clock import seconds_of
from thalweg.errors import ThalwegError
from thalweg.sources.telemetry import Telemetry

# Found one by one, since receivers log binary messages between them.
SENTENCE = re.compile(rb"\$[A-Z]{2}(?:GGA|RMC|ZDA),[ -#%-)+-~]{0,120}\*[0-9A-Fa-f]{2}")
_DAY_S = 86_400
# Not dead reckoning (6), typed in (7) or simulated (8).
_MEASURED_QUALITIES = range(1, 6)


def read_nmea(path: Path) -> Telemetry:
    fixes: dict[float, tuple[float, float, float]] = {}  # by seconds from the first midnight
    first_midnight_s, midnight_s, last_s, undated = None, 0.0, 0.0, True
    sentences = SENTENCE.findall(path.read_bytes())
    if not sentences:
        raise ThalwegError(f"{path}: holds no NMEA sentence with a position (GGA or RMC)")
    for sentence in sentences:
        with suppress(NMEAMessageError, NMEAParseError, NMEATypeError, ValueError):
            message = NMEAReader.parse(sentence + b"\r\n")
            if not isinstance(getattr(message, "time", None), time):
                continue
            of_day_s = seconds_of(datetime.combine(date(1970, 1, 1), message.time))
            midnight_s += _DAY_S * (of_day_s < last_s - _DAY_S / 2)
            last_s = of_day_s
            if (day := _day_of(message)) is not None:
                today_s = seconds_of(datetime.combine(day, time()))
                first_midnight_s = today_s - midnight_s if undated else first_midnight_s
                midnight_s, undated = today_s - (first_midnight_s or 0), False
            if message.msgID == "GGA" and message.quality in _MEASURED_QUALITIES:
                place = (float(message.lat), float(message.lon), float(message.HDOP or 0))
                fixes[midnight_s + of_day_s] = place
            elif _is_measured_rmc(vars(message)):
                fixes.setdefault(midnight_s + of_day_s, (float(message.lat), float(message.lon), 0))
    telemetry = Telemetry()
    for time_s, (lat, lon, dop) in fixes.items():
        telemetry.add_fix(time_s + (first_midnight_s or 0), lat, lon, dop=dop)
    return telemetry


def _day_of(message: object) -> date | None:
    """Without a fix, a receiver's date is often its firmware's default."""
    fields = vars(message)
    if fields.get("status") == "A" and isinstance(fields.get("date"), date):
        return fields["date"]
    return date(fields["year"], fields["month"], fields["day"]) if fields.get("year") else None


def _is_measured_rmc(fields: dict[str, object]) -> bool:
    return fields.get("status") == "A" and fields.get("posMode") not in ("E", "M", "S", "N")
