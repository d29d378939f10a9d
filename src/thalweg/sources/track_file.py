"""A track file of any format."""

from pathlib import Path

from thalweg.errors import ThalwegError, require_file
from thalweg.files import text_of
from thalweg.sources import dji_srt, gpmf
from thalweg.sources.telemetry import Telemetry


def read_track(path: Path) -> Telemetry:
    # A drone that is switched off at once leaves an empty SRT, which simply has no fix.
    if (suffix := path.suffix.lower()) != ".srt":
        require_file(path)
    if suffix == ".gpx":
        from thalweg.sources.gpx import read_gpx

        return read_gpx(path)
    if suffix == ".srt":
        flight = dji_srt.read_subtitles(path)
        flight.telemetry.shift(flight.local_start_s or 0)
        return flight.telemetry
    from thalweg.sources import autopilot, csv_track, nmea

    with path.open("rb") as file:
        start = file.read(1 << 16)
    if start.startswith(gpmf.MAGIC):
        return gpmf.read_raw(path.read_bytes())
    if telemetry := autopilot.read_autopilot_log(path, start):
        return telemetry
    if nmea.SENTENCE.search(text_of(start)) or suffix in (".nmea", ".ubx"):
        return nmea.read_nmea(path)
    if suffix in (".csv", ".tsv", ".txt"):
        return csv_track.read_csv_track(path)
    raise ThalwegError(
        f"{path}: not GPX, NMEA, CSV, SRT, GPMF, an autopilot's log, a video, a photo or a bag"
    )
