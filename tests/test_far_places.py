"""The antimeridian, the poles, and sites far apart, through every output."""

import csv
import json
import re
from xml.etree import ElementTree

import gpxpy
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from helpers import load_map, read_spills, write_gpx
from thalweg.clock import iso_of
from thalweg.config import load_config
from thalweg.geometry.geodesy import LocalFrame, cut_at_antimeridian, distance_m
from thalweg.mapping.grid import OCCUPIED, UNKNOWN, Grid
from thalweg.replay.job import replay
from thalweg.reporting.chart import Chart, draw_track
from thalweg.reporting.pages import write_page
from thalweg.sim.voyage import START_S
from thalweg.sources.telemetry import Telemetry
from thalweg.spills.exports import export_events


def track_through(*places):
    track = Telemetry()
    for second, place in enumerate(places):
        track.add_fix(START_S + second, *place)
    return track.fixes


def replay_moved(voyage, lat, lon, out):
    """With the middle of the slick at this place."""
    run, folder = voyage
    (slick,), there = run.scene.slicks, LocalFrame(lat, lon)
    points = []
    for time_s in np.arange(0, run.seconds, 0.1):
        east_m, north_m = run.position_m(time_s)
        place = there.to_degrees(east_m - slick.east_m, north_m - slick.north_m)
        points.append((iso_of(START_S + time_s), *place))
    track = write_gpx(out / "moved.gpx", points)
    replay([folder / "camera.mp4"], out, load_config(folder / "boat.yaml"), track=track)
    (spill,) = read_spills(out / "spills.gpkg")
    for suffix in ("geojson", "kml", "csv"):
        export_events([out / "spills.gpkg"], out / f"a.{suffix}")
    return spill


def test_a_slick_on_the_antimeridian(voyage, tmp_path):
    row = replay_moved(voyage, -16.8, 180, tmp_path).attributes
    assert distance_m(row.lat, row.lon, -16.8, 180) < 1.5 and abs(row.lon) <= 180
    free, *_, meta = load_map(tmp_path / "map.yaml")
    assert 60 < free.sum() * meta["resolution"] ** 2 < 200
    assert gpxpy.parse((tmp_path / "track.gpx").read_text()).length_2d() == pytest.approx(9, abs=1)
    (box,) = re.findall(r'viewBox="(.*?)"', (tmp_path / "report.html").read_text("utf-8"))
    assert float(box.split()[2]) < 100
    (feature,) = json.loads((tmp_path / "a.geojson").read_text())["features"]
    parts = shapely.geometry.shape(feature["geometry"]).geoms
    assert {np.sign(part.centroid.x) for part in parts} == {-1, 1}
    assert all(np.ptp(part.exterior.xy[0]) < 1e-3 and part.exterior.is_ccw for part in parts)
    rings = ElementTree.parse(tmp_path / "a.kml").findall(".//{*}outerBoundaryIs//{*}coordinates")
    assert len(rings) == len(parts)
    for ring in rings:
        lon = [float(point.split(",")[0]) for point in ring.text.split()]
        assert np.ptp(lon) < 1e-3 and np.abs(lon).max() <= 180
    (line,) = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    assert float(line["lon"]) == row.lon


def test_a_slick_on_the_pole(voyage, tmp_path):
    row = replay_moved(voyage, 90, 0, tmp_path).attributes
    assert distance_m(row.lat, row.lon, 90, 0) < row.uncertainty_m


@given(st.floats(-80, 80), st.sampled_from([-180, -179.9995, 179.9995, 180]), st.floats(-99, 99))
def test_an_outline_keeps_its_shape_across_the_antimeridian(lat, lon, east_m):
    datum, disc = LocalFrame(lat, lon), shapely.Point(east_m, 0).buffer(30)
    outline = (disc - disc.buffer(-20)) | shapely.Point(east_m + 50, 0).buffer(5)
    whole = datum.on_earth(outline)
    cut = cut_at_antimeridian(whole)
    assert whole.bounds[2] - whole.bounds[0] < 0.01 and np.abs(cut.bounds).max() <= 180
    assert cut.is_valid and datum.on_map(cut).area == pytest.approx(outline.area, 1e-4)


def test_gpx_has_no_longitude_of_180(tmp_path):
    write_page("track.gpx", tmp_path / "a.gpx", segments=[track_through((1, 179.99999999))])
    assert 'lon="-180.0000000"' in (tmp_path / "a.gpx").read_text()


def test_each_site_of_a_track_has_a_chart_of_its_own():
    home, away = [(40, 10), (40.001, 10)], [(40, 30), (40.001, 30)]
    draw_track(charts := [], track_through(*home, *away, *home))
    assert [len(chart.tracks) for chart in charts] == [2, 1]
    assert all(chart.box[2] < 300 for chart in charts)


def test_a_far_sheet_is_drawn_in_its_place_on_its_own_chart():
    home, away = LocalFrame(40, 10), LocalFrame(40, 30)
    column, row = np.floor(home.to_metres(*away.to_degrees(80.0, -30.0))).astype(int)
    cells = np.full((200, 200), UNKNOWN, np.int8)
    cells[149:152, 19:22] = OCCUPIED
    (chart := Chart(away)).add_grid(Grid(cells, row - 150, column - 20, 1.0), home)
    ((x, y, width, height, _),) = chart.sheets
    assert (x + width / 2, y + height / 2) == pytest.approx((80, 30), abs=1.5)
