"""What the report shows of one or more spill logs."""

import re
import secrets
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import shapely

from thalweg.errors import ThalwegError
from thalweg.geometry.geodesy import distance_m
from thalweg.reporting.chart import Chart, chart_near
from thalweg.reporting.pages import write_page
from thalweg.reporting.summary import Summary
from thalweg.spills.reading import reading
from thalweg.spills.records import REASONS, REJECTED, WASTE, SetAside, Spill, Stretch

MOST_PHOTOS = 100
_ONE_PLACE_M = 500
_TILES = re.compile(r"(https?://[\w.:-]+)/(?=.*\{z\})(?=.*\{x\})(?=.*\{y\})\S+")


@dataclass(eq=False)
class Entry:
    label: str
    log: Path
    spill: Spill
    photo: bytes = b""

    @property
    def counts(self) -> bool:
        return self.spill.verdict != REJECTED


@dataclass
class Tally:
    events: Counter[str] = field(default_factory=Counter)
    area_m2: float = 0.0
    least_l: float = 0.0
    most_l: float = 0.0
    is_open_ended: bool = False

    def add(self, spill: Spill) -> None:
        row = spill.attributes
        self.events["waste" if spill.kind == WASTE else "oil"] += 1
        if spill.kind == WASTE:
            return
        self.area_m2 += row.area_m2 or 0
        self.least_l += row.volume_min_l or 0
        self.most_l += row.volume_max_l or 0
        self.is_open_ended |= bool(row.oil_m2)


class Survey:
    def __init__(self, logs: Sequence[Path]) -> None:
        self.logs, self.entries = logs, list[Entry]()
        self.stretches: list[Stretch] = []
        self.set_aside: list[SetAside] = []
        for number, path in enumerate(logs, start=1):
            with reading(path) as reader:
                prefix = f"{number}-" * (len(logs) > 1)
                self.entries += [Entry(f"{prefix}{s.id}", path, s) for s in reader.spills()]
                self.stretches += reader.stretches()
                for row in reader.set_aside():
                    has_room = len(self.set_aside) < MOST_PHOTOS
                    jpeg = reader.set_aside_photo(row) if has_room else b""
                    self.set_aside.append(replace(row, jpeg=jpeg))
        self.entries.sort(
            key=lambda entry: (not entry.counts, -(entry.spill.attributes.area_m2 or 0))
        )
        self.pictured = {entry.label for entry in self.entries[:MOST_PHOTOS]}
        for path in logs:
            with reading(path) as reader:
                for entry in self.entries[:MOST_PHOTOS]:
                    if entry.log == path:
                        entry.photo = reader.evidence(entry.spill.id).jpeg

    def draw_on(self, charts: list[Chart], with_track: bool) -> None:
        """Adds a chart for each region that those given do not reach."""

        def chart_for(shape: shapely.Geometry) -> Chart:
            lon, lat = shapely.get_coordinates(shape)[0]
            return chart_near(charts, lat, lon)

        for stretch in self.stretches:
            chart_for(stretch.track).add_stretch(stretch, with_track)
        for vehicle in filter(None, (row.vehicle for row in self.set_aside)):
            chart_for(vehicle).add_doubt(vehicle)
        for entry in self.entries:
            if entry.counts and entry.spill.geometry:
                chart_for(entry.spill.geometry).add_spill(entry.spill, entry.label)

    def write(
        self,
        path: Path,
        charts: list[Chart],
        summary: Summary | None = None,
        tiles: str | None = None,
    ) -> None:
        if tiles and not _TILES.fullmatch(tiles):
            raise ThalwegError(f"{tiles}: tiles should be like https://host/{{z}}/{{x}}/{{y}}.png")
        total, by_place, by_time = Tally(), dict[str, Tally](), dict[str, Tally]()
        places: dict[tuple[int, int], str] = {}
        for spill in (entry.spill for entry in self.entries if entry.counts):
            row, place = spill.attributes, "no position"
            if row.lat is not None and row.lon is not None:
                place = places.setdefault(
                    _square(row.lat, row.lon), f"near {row.lat:.4f}, {row.lon:.4f}"
                )
            hour = f"{row.first_time[:13].replace('T', ' ')}:00" if row.first_time else "no date"
            for tally in (
                total,
                by_place.setdefault(place, Tally()),
                by_time.setdefault(hour, Tally()),
            ):
                tally.add(spill)
        write_page(
            "report.html",
            path,
            survey=self,
            summary=summary,
            charts=[chart for chart in charts if chart.box],
            total=total,
            reasons=REASONS,
            by_place=by_place,
            by_time=dict(sorted(by_time.items())),
            tiles=tiles,
            tile_origin=_TILES.sub(r"\1", tiles or ""),
            nonce=secrets.token_urlsafe(),
        )


def write_survey_report(logs: Sequence[Path], out: Path, tiles: str | None = None) -> Path:
    out = out if out.suffix and not out.is_dir() else out / "survey.html"
    if out.suffix.lower() not in (".html", ".htm"):
        raise ThalwegError(f"{out}: should end in .html")
    survey, charts = Survey(logs), list[Chart]()
    survey.draw_on(charts, with_track=True)
    survey.write(out, charts, tiles=tiles)
    return out


def _square(lat: float, lon: float) -> tuple[int, int]:
    row = round(lat * distance_m(0, 0, 1, 0) / _ONE_PLACE_M)
    return row, round(lon * distance_m(round(lat), 0, round(lat), 1) / _ONE_PLACE_M)
