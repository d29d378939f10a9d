"""Times are seconds since 1970, UTC. A recording with no date counts from zero instead."""

from datetime import datetime, timezone

# Earlier than any digital camera, and later than any uptime or simulator clock.
_FIRST_DATE_S = datetime(1990, 1, 1, tzinfo=timezone.utc).timestamp()


def is_dated(time_s: float) -> bool:
    return time_s >= _FIRST_DATE_S


def seconds_of(moment: datetime) -> float:
    """A time with no zone is taken as UTC, never as this machine's local time."""
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()


def iso_of(time_s: float) -> str | None:
    if not is_dated(time_s):
        return None
    moment = datetime.fromtimestamp(round(time_s, 3), timezone.utc)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
