"""The files that a run writes once its last frame is done."""

import time
from itertools import chain
from pathlib import Path

import numpy as np

from thalweg.clock import iso_of
from thalweg.file_names import printable_json
from thalweg.geometry.geodesy import LocalFrame
from thalweg.mapping.grid import FREE
from thalweg.mapping.map_files import MOST_SHEET_CELLS, write_map
from thalweg.replay.trip import Trip
from thalweg.reporting.chart import Chart, chart_near, draw_track
from thalweg.reporting.pages import write_page
from thalweg.reporting.summary import Summary
from thalweg.reporting.survey_report import Survey
from thalweg.sources.recording import Recording
from thalweg.sources.series import Series
from thalweg.sources.telemetry import Telemetry
from thalweg.spills.reading import LOG_NAME

# A track's fixes on either side of a recording help to place its first and last frames.
_TRACK_MARGIN_S = 1.0


def write_results(
    out: Path,
    trip: Trip,
    datum: LocalFrame | None,
    recordings: list[Recording],
    track: Telemetry | None,
    summary: Summary,
    started_s: float,
) -> None:
    """Completes `summary` as it goes."""
    segments = [_segment(recording, track) for recording in recordings]
    write_page(
        "track.gpx", out / "track.gpx", segments=[segment for segment in segments if len(segment)]
    )
    survey = Survey([out / LOG_NAME])
    world, boat = Chart(datum), Chart(None, is_boat_frame=True)
    local = Chart(None) if trip.is_on_odometry else world
    charts = list(dict.fromkeys([world, local, boat]))
    _write_maps(out, trip, summary, local if summary.frames_mapped else boat, charts)
    summary.spills, summary.fixes = len(survey.entries), sum(map(len, segments))
    summary.set_aside = len(survey.set_aside)
    summary.start_time = iso_of(min(recording.start_s for recording in recordings))
    summary.end_time = iso_of(max(recording.end_s for recording in recordings))
    for segment in segments:
        draw_track(charts, segment)
    survey.draw_on(charts, with_track=False)
    survey.write(out / "report.html", charts, summary)
    summary.seconds = round(time.perf_counter() - started_s, 2)
    (out / "summary.json").write_text(printable_json(summary.model_dump()), "utf-8")


def _segment(recording: Recording, track: Telemetry | None) -> Series:
    if track is None:
        return recording.telemetry.fixes
    return track.fixes.between(
        recording.start_s - _TRACK_MARGIN_S, recording.end_s + _TRACK_MARGIN_S
    )


def _write_maps(out: Path, trip: Trip, summary: Summary, chart: Chart, charts: list[Chart]) -> None:
    if trip.grid is None:
        return
    sheets = trip.survey.sheets(MOST_SHEET_CELLS)
    first = next(sheets, trip.grid)
    frame = "base_link" if chart.is_boat_frame else "odom" if trip.is_on_odometry else "map"
    for number, sheet in enumerate(chain([first], sheets)):
        path = out / "map_tiles" / f"{number}.yaml" if number else out / "map.yaml"
        path.parent.mkdir(exist_ok=True)
        write_map(sheet, path, frame, chart.datum)
        free_m2 = np.count_nonzero(sheet.cells == FREE) * sheet.cell_m**2
        summary.free_m2 = round(summary.free_m2 + float(free_m2), 2)
        nearest = (
            chart_near(charts, *chart.datum.to_degrees(*sheet.origin_m)) if chart.datum else chart
        )
        nearest.add_grid(sheet, chart.datum)
