"""Control points, far places, odd file names, and flood runs that are stopped or collide."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pyogrio
import pytest
import shapely
from affine import Affine
from pyproj import Transformer

from flooding import CRS, PLACE, layer, write_raster, write_roads
from helpers import refusal, thalweg, wait_for
from thalweg.errors import ThalwegError
from thalweg.flood.control_points import corrected
from thalweg.flood.frame import RasterFrame
from thalweg.flood.job import FloodInputs, map_flood

SIDE = 300
PICTURE = np.random.default_rng(0).integers(60, 200, (3, SIDE, SIDE), np.uint8)
VALLEY_M = np.tile(np.float32(20 + np.abs(np.arange(SIDE) - 149.5) / 25), (SIDE, 1))
WATER = VALLEY_M < 22
THREE = [(40, 60), (560, 90), (300, 540)]
FIVE = [*THREE, (520, 500), (80, 420)]
ABOUT_CENTRE = Affine.translation(300, 300)


def fit(folder, pixels, written=None, error=None):
    """The mosaic is truly out by `error`, and the user notes each pixel as `written` has it."""
    frame = RasterFrame.of(write_raster(folder / "a.tif", np.zeros((600, 600), np.uint8)))
    error = ABOUT_CENTRE @ (error or Affine.translation(3, -2)) @ ~ABOUT_CENTRE
    places = frame.lon_lat(np.array([error @ pixel for pixel in pixels])).tolist()
    rows = [
        "{},{},{},{}".format(*(written or (lambda *same: same))(*pixel), lat, lon)
        for pixel, (lon, lat) in zip(pixels, places, strict=True)
    ]
    (path := folder / "points.csv").write_text("\n".join(["column,row,lat,lon", *rows]))
    moved, note = corrected(frame, path)
    return ~frame.transform @ moved.transform, error, note


@pytest.mark.parametrize("pixels", [THREE[:1], THREE[:2], THREE, FIVE], ids=len)
@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (lambda c, r: (c, 600 - r), "rows are counted from the bottom"),
        (lambda c, r: (600 - c, r), "columns are counted from the right"),
        (lambda c, r: (c, -r), "off the mosaic"),
    ],
)
def test_pixels_counted_the_wrong_way_are_refused(tmp_path, pixels, written, cause):
    with pytest.raises(ThalwegError, match=f"points.csv: .*{cause}"):
        fit(tmp_path, pixels, written)


@pytest.mark.parametrize(
    ("pixels", "written", "error", "cause"),
    [
        (THREE, lambda c, r: (r, c), None, "column and row are swapped"),
        (THREE, lambda c, r: (c, 600 - r), Affine.translation(70, 0), "mirror"),
        (THREE, lambda c, r: (600 - c, 600 - r), None, "turn the mosaic by 180"),
        (THREE, lambda c, r: (c / 2, r / 2), None, "scale the mosaic by 2.00"),
        (THREE, lambda c, r: (c, r - 200 * (r > 500)), None, "one way"),
        (THREE, None, Affine.shear(25), "one way"),
        (FIVE, lambda c, r: (c + 60 * (c == 80), r), None, "disagree"),
        ([(50, 50), (300, 300), (550, 550)], lambda c, r: (c / 2, r / 2), None, "by 2.00"),
        ([(50, 50), (300, 300), (550, 550)], lambda c, r: (c / 1.4, r / 1.4), None, "disagree"),
    ],
)
def test_an_unbelievable_fit_is_refused(tmp_path, pixels, written, error, cause):
    with pytest.raises(ThalwegError, match=cause):
        fit(tmp_path, pixels, written, error)


@pytest.mark.parametrize("pixels", [[(90, 130)], [(90, 130), (170, 120)]], ids=len)
@pytest.mark.parametrize("error", [(3, -2), (-25, 0), (30, 35)])
@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (lambda c, r: (c, 600 - r), "rows are counted from the bottom"),
        (lambda c, r: (600 - c, r), "columns are counted from the right"),
        (lambda c, r: (600 - c, 600 - r), "counted from the bottom right"),
    ],
)
def test_a_slip_is_named_though_the_mosaic_is_also_out(tmp_path, pixels, error, written, cause):
    with pytest.raises(ThalwegError, match=cause):
        fit(tmp_path, pixels, written, Affine.translation(*error))


def test_one_point_read_off_a_smaller_copy_is_refused(tmp_path):
    with pytest.raises(ThalwegError, match="copy of another size"):
        fit(tmp_path, [(520, 410)], lambda c, r: (c / 2, r / 2))


def test_points_that_agree_on_a_long_shift_are_no_slip(tmp_path):
    found, error, _ = fit(tmp_path, [(60, 180), (540, 220)], error=Affine.translation(0, 200))
    assert found.almost_equals(error, 1e-3)


def test_a_turn_about_the_centre_is_made_and_said(tmp_path):
    found, error, note = fit(tmp_path, THREE, error=Affine.rotation(4) @ Affine.scale(1.03))
    assert found.almost_equals(error, 1e-3)
    assert "Turned 4.0°" in note and "up to 32.6 m" in note and "fit exactly" in note
    assert "misses them by up to 0.0 m" in fit(tmp_path, FIVE, error=Affine.rotation(4))[2]


@pytest.mark.parametrize("pixels", [THREE[:1], [(50, 50), (300, 302), (550, 550)]], ids=len)
def test_too_few_points_or_a_row_of_them_only_shift(tmp_path, pixels):
    found, error, note = fit(tmp_path, pixels, error=Affine.translation(-80, 45))
    assert found.almost_equals(error, 1e-3) and note.startswith("Shifted")


def on_antimeridian(crs, lon=180):
    """A grid of about a metre whose middle lies there, in Fiji."""
    x, y = Transformer.from_crs(4326, crs, always_xy=True).transform(lon, -16.8)
    step = 1e-5 if crs == 4326 else 1
    return Affine(step, 0, x - step * SIDE / 2, 0, -step, y + step * SIDE / 2)


@pytest.mark.parametrize(
    ("crs", "dem_crs", "dem_lon"),
    [
        (32760, 4326, 180),
        (32701, 4326, 180),
        (32760, 4326, -180),
        (4326, 4326, -180),
        (4326, 32701, 180),
        (3857, 4326, -180),
        (3857, 3857, 180),
    ],
)
def test_a_mosaic_across_the_antimeridian(tmp_path, crs, dem_crs, dem_lon):
    place, dem_place = on_antimeridian(crs), on_antimeridian(dem_crs, dem_lon)
    roads = [[(20, 150), (280, 150)], [(20, 99), (70, 99)], [(230, 99), (280, 99)]]
    lon, lat = Transformer.from_crs(crs, 4326, always_xy=True).transform(*place @ (250, 150))
    (tmp_path / "points.csv").write_text(f"column,row,lat,lon\n250,150,{lat},{lon % 360 - 360}")
    wet = np.abs(np.arange(SIDE) - 149.5) < 50
    given = FloodInputs(
        write_raster(tmp_path / "a.tif", PICTURE, crs, place),
        write_raster(tmp_path / "dem.tif", VALLEY_M, dem_crs, dem_place),
        write_roads(tmp_path / "roads.geojson", roads, crs, place),
        write_raster(tmp_path / "mask.tif", np.tile(wet, (SIDE, 1)), dem_crs, dem_place),
        tmp_path / "points.csv",
    )
    summary = map_flood(given, tmp_path / "out")
    assert summary.water_level_m == pytest.approx(22, abs=0.05)
    assert summary.water_m2 == pytest.approx(100 * SIDE, rel=0.2)
    assert 179.999 < abs(summary.level_lon) <= 180
    assert layer(tmp_path, "roads")["status"].tolist() == ["flooded", "passable", "passable"]
    water = layer(tmp_path, "water")
    assert water["area_m2"].sum() == pytest.approx(summary.water_m2, rel=0.02)
    for name in ("water", "roads"):
        west, _, east, _ = shapely.bounds(shapely.get_parts(layer(tmp_path, name)["shape"])).T
        assert (west >= -180).all() and (east <= 180).all() and (east - west < 0.01).all()


def test_a_dem_round_the_world_and_an_extract_are_read_on_both_sides(tmp_path):
    place = on_antimeridian(32760) @ Affine.translation(150, 150) @ Affine.scale(100)
    place @= Affine.translation(-150, -150)
    from_seam = np.minimum(np.arange(36000), np.arange(36000)[::-1]) + 0.5
    world_m = np.tile(np.float32(20 + np.minimum(from_seam, 50) / 2.4), (60, 1))
    nodes = [(179.88, -16.8), (179.9, -16.8), (-179.99, -16.8), (-179.9, -16.8), (1, 1), (2, 2)]
    osm = [f'<node id="{n}" lon="{x}" lat="{y}"/>' for n, (x, y) in enumerate(nodes, 1)] + [
        f'<way id="{n}"><nd ref="{n}"/><nd ref="{n + 1}"/><tag k="highway" v="track"/></way>'
        for n in (1, 3, 5)
    ]
    (tmp_path / "roads.osm").write_text(f'<osm version="0.6">{"".join(osm)}</osm>')
    given = FloodInputs(
        write_raster(tmp_path / "a.tif", PICTURE, 32760, place),
        write_raster(tmp_path / "dem.tif", world_m, 4326, Affine(0.01, 0, -180, 0, -0.01, -16.5)),
        tmp_path / "roads.osm",
        write_raster(tmp_path / "mask.tif", WATER, 32760, place),
    )
    summary = map_flood(given, tmp_path / "out")
    assert summary.water_level_m == pytest.approx(22, abs=0.1)
    assert not any("does not reach" in note for note in summary.notes)
    assert layer(tmp_path, "roads")["status"].tolist() == ["passable", "flooded"]


@pytest.mark.parametrize(("lon", "lat"), [(60.17, 24.94), (-155.06, -60.17), (117, 0)])
@pytest.mark.parametrize("which", ["dem", "water", "roads"])
def test_an_input_from_elsewhere_is_refused_with_its_distance(tmp_path, which, lon, lat):
    far = Affine(1e-5, 0, lon, 0, -1e-5, lat)
    if which == "roads":
        path = write_roads(tmp_path / "far.geojson", [[(0, 0), (99, 99)]], 4326, far)
    else:
        path = write_raster(tmp_path / "far.tif", WATER, 4326, far)
    given = {"water": write_raster(tmp_path / "mask.tif", WATER), which: path}
    with pytest.raises(ThalwegError, match=r"far\.\w+: .* \d+,\d{3}\.\d km"):
        map_flood(FloodInputs(write_raster(tmp_path / "a.tif", PICTURE), **given), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_roads_in_metres_that_claim_to_be_degrees_are_refused(tmp_path):
    line = {"type": "LineString", "coordinates": [PLACE @ (9, 9), PLACE @ (99, 99)]}
    (roads := tmp_path / "roads.geojson").write_text(json.dumps(line))
    with pytest.raises(ThalwegError, match="impossible in its CRS"):
        map_flood(FloodInputs(write_raster(tmp_path / "a.tif", PICTURE), roads=roads), tmp_path)


def test_names_that_are_not_utf8(tmp_path):
    (folder := tmp_path / "plain").mkdir()
    for name, values in (("ortho", PICTURE), ("dem", VALLEY_M), ("mask", WATER)):
        write_raster(folder / f"{name}.tif", values)
    line = shapely.to_wkb([shapely.LineString([PLACE @ (20, 150), PLACE @ (280, 150)])])
    pyogrio.raw.write(folder / "roads.shp", line, [], [], geometry_type="LineString", crs=CRS)
    odd = os.fsdecode(b"H\xf6he ")
    folder = folder.rename(tmp_path / odd)
    for path in list(folder.iterdir()):
        path.rename(folder / f"{odd}{path.name}")
    arguments = [f"{odd}ortho.tif", "--dem", folder / f"{odd}dem.tif", "--out", f"{odd}out"]
    arguments += ["--roads", f"{odd}roads.shp", "--water"]
    result = thalweg("flood", *arguments, f"{odd}mask.tif", cwd=folder)
    assert result.returncode == 0, result.stderr
    summary = json.loads((folder / f"{odd}out/summary.json").read_text("utf-8"))
    assert summary["roads"] == {"flooded": 1} and summary["inputs"][0] == r"H\xf6he ortho.tif"
    assert summary["water_level_m"] == pytest.approx(22, abs=0.03)
    line = refusal(thalweg("flood", *arguments, f"{odd}roads.dbf", cwd=folder))
    assert r"H\xf6he roads.dbf: not a GeoTIFF" in line


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_run_keeps_others_out_and_if_stopped_leaves_the_earlier_results(tmp_path, number):
    out, mosaic = tmp_path / "out", write_raster(tmp_path / "a.tif", PICTURE)
    map_flood(given := FloodInputs(mosaic, water=write_raster(tmp_path / "m.tif", WATER)), out)
    earlier = {path: path.read_bytes() for path in out.iterdir()}
    large = write_raster(tmp_path / "b.tif", np.tile(PICTURE, (1, 7, 7)))
    command = [sys.executable, "-m", "thalweg", "flood", large, "--out", out]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: list(out.glob(".partial-*/*")))
        process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(ThalwegError, match="in use by another run"):
                map_flood(given, out)
        finally:
            process.send_signal(number)
            process.send_signal(signal.SIGCONT)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 128 + number
    assert {path: path.read_bytes() for path in out.iterdir()} == earlier
