"""Borders and fill that a mosaic or a DEM does not declare, and what only looks like them."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from flooding import layer, read_raster, spoiled, terrain, write_raster, write_roads
from thalweg.flood.frame import RasterFrame
from thalweg.flood.job import FloodInputs, map_flood
from thalweg.flood.mosaic import Mosaic
from thalweg.flood.terrain import ground_m

SIDE = 400
WHITE, BLACK = (255, 255, 255), (0, 0, 0)
JPEG = {"compress": "jpeg", "photometric": "ycbcr", "jpeg_quality": 60, "tiled": True}
ROWS, COLUMNS = np.indices((SIDE, SIDE))
FOOTPRINTS = {
    "turned": np.abs(ROWS - 190) + np.abs(COLUMNS - 210) < 250,
    "ring": np.abs(np.hypot(ROWS - 200, COLUMNS - 200) - 110) < 75,
    "cut": ROWS < 300,
}
ABOVE_M = terrain(SIDE) - 9.5
WATER = ABOVE_M < 0
AERIAL = Path(__file__).parents[2] / "shared/data/aerial"


def photo():
    rng = np.random.default_rng(0)
    fields = cv2.resize(rng.integers(40, 200, (20, 20, 3), np.uint8), (SIDE, SIDE))
    return fields + rng.integers(0, 12, fields.shape, np.uint8)


def seen_in(folder, picture, **options):
    mosaic = Mosaic(write_raster(folder / "a.tif", picture.transpose(2, 0, 1), **options))
    return mosaic.seen(tuple(slice(0, side) for side in mosaic.shape))


def run(folder, picture, water, roads, ground=None):
    given = FloodInputs(
        write_raster(folder / "a.tif", picture.transpose(2, 0, 1)),
        None if ground is None else write_raster(folder / "dem.tif", ground),
        write_roads(folder / "roads.geojson", roads),
        write_raster(folder / "mask.tif", water),
    )
    return map_flood(given, folder / "out"), layer(folder, "roads")["status"].tolist()


@pytest.mark.parametrize("options", [{}, JPEG, JPEG | {"nodata": 0}], ids=["raw", "jpeg", "nodata"])
@pytest.mark.parametrize("colour", [WHITE, BLACK, (230, 230, 230), (255, 0, 255)])
@pytest.mark.parametrize("footprint", FOOTPRINTS)
def test_a_border_of_any_colour_is_not_seen(tmp_path, footprint, colour, options):
    shown = FOOTPRINTS[footprint]
    seen = seen_in(tmp_path, np.where(shown[..., None], photo(), np.uint8(colour)), **options)
    assert seen[~shown].mean() < 0.01 and seen[shown].mean() > 0.93


@pytest.mark.parametrize("fill", [np.uint16(65535), np.uint16(0), *np.float32([np.nan, -3.4e38])])
def test_fill_does_not_set_the_brightness_of_a_deep_mosaic(tmp_path, fill):
    shown = FOOTPRINTS["turned"]
    values = np.where(shown[..., None], photo().astype(fill.dtype) * 16, fill)
    mosaic = Mosaic(write_raster(tmp_path / "a.tif", values.transpose(2, 0, 1)))
    picture, seen = mosaic.read((slice(0, SIDE), slice(0, SIDE)))
    assert not seen[~shown].any() and seen[shown].mean() > 0.97
    assert 1 < picture[seen].mean() / photo()[seen].mean() < 1.4


def test_a_border_is_placed_rightly_from_the_thumbnail_of_a_large_mosaic(tmp_path):
    shown = cv2.resize(FOOTPRINTS["ring"].view(np.uint8), (3100, 2300)).view(bool)
    picture = np.tile(photo(), (6, 8, 1))[:2300, :3100]
    picture[~shown] = WHITE
    mosaic = Mosaic(write_raster(tmp_path / "a.tif", picture.transpose(2, 0, 1)))
    seen, shown = mosaic.seen(tile := np.s_[900:2300, 700:2900]), shown[tile]
    assert seen[~shown].mean() < 1e-4 and seen[shown].mean() > 0.98


@pytest.mark.parametrize("options", [{}, JPEG], ids=["raw", "jpeg"])
@pytest.mark.parametrize("border", [None, WHITE, (90, 90, 90)])
@pytest.mark.parametrize("colour", [(255, 0, 255), (128, 128, 128), (240, 240, 240), (252,) * 3])
def test_a_hole_of_any_colour_is_not_seen(tmp_path, colour, border, options):
    picture, shown = photo(), np.hypot((ROWS - 90) / 40, (COLUMNS - 170) / 70) > 1
    picture[~shown] = colour
    if border:
        picture[190:], shown[190:] = border, False
    seen = seen_in(tmp_path, picture, **options)
    assert seen[~shown].mean() < 0.01 and seen[shown].mean() > 0.8


def test_a_hole_in_a_deep_mosaic_or_at_the_rim_is_not_seen(tmp_path):
    picture, shown = photo().astype(np.uint16) * 16, np.ones((SIDE, SIDE), bool)
    for box, colour in ((np.s_[:60, 50:90], (9, 3000, 9)), (np.s_[200:260, 99:180], (2048,) * 3)):
        picture[box], shown[box] = colour, False
    seen = seen_in(tmp_path, picture)
    assert not seen[~shown].any() and seen[shown].mean() > 0.98


def test_no_road_is_passable_through_a_small_or_feathered_hole(tmp_path):
    fill = np.clip((60 - np.hypot(ROWS - 280, COLUMNS - 200)) / 35, 0, 1)[..., None]
    picture = np.uint8(photo() + (128.0 - photo()) * fill)
    picture[100:116, 100:125] = (200, 30, 200)
    roads = [[(20, row), (380, row)] for row in (50, 108, 280)]
    assert run(tmp_path, picture, COLUMNS > 390, roads)[1] == ["passable", "not seen", "not seen"]


def test_roofs_glare_and_plain_water_are_picture(tmp_path):
    picture = photo()
    picture[:, 300:] = (90, 110, 100) + (ROWS[:, 300:, None] // 130)
    glare = np.clip(2 - np.hypot(ROWS - 200, COLUMNS - 150) / 30, 0, 1)[..., None]
    picture = np.uint8(picture * (1 - glare) + 255 * glare)
    picture[80:105, 80:110], picture[:12, 200:220] = WHITE, WHITE
    picture[:, 290:300] = (92, 112, 103)
    assert seen_in(tmp_path, picture).all()


@pytest.mark.skipif(not AERIAL.exists(), reason="needs ../shared/data")
def test_real_aerial_photos_have_no_fill(tmp_path):
    for path in sorted(AERIAL.rglob("*.jpg"))[::6]:
        assert seen_in(tmp_path, cv2.imread(str(path))).all(), path


def test_no_road_is_passable_where_nothing_is_shown(tmp_path):
    picture, water = photo(), (COLUMNS > 340) | (ROWS > 380)
    picture[300:], picture[100:120, 100:120], picture[150:220, 200:270] = WHITE, WHITE, WHITE
    rows = {50: "passable", 110: "not seen", 180: "not seen", 340: "not seen", 390: "not seen"}
    summary, statuses = run(tmp_path, picture, water, [[(20, r), (320, r)] for r in rows])
    assert statuses == list(rows.values())
    assert summary.water_m2 == pytest.approx(water[:300].sum(), rel=0.01)
    codes = read_raster(tmp_path / "out/water.tif")
    assert (codes[110, 110], codes[180, 230]) == (0, 255)


@pytest.mark.parametrize("land", [photo(), np.uint8([60, 120, 50])], ids=["photo", "drawing"])
def test_a_masks_water_stands_though_it_is_of_one_colour(tmp_path, land):
    picture = np.where(WATER[..., None], np.uint8([30, 60, 220]), land)
    summary, _ = run(tmp_path, picture, WATER, [[(0, 200), (399, 200)]])
    assert summary.water_m2 == pytest.approx(WATER.sum(), rel=0.002)


def ground_of(folder, heights_m, water):
    path = write_raster(folder / "dem.tif", heights_m)
    return ground_m(path, RasterFrame.of(path), water=water.view(np.uint8))


def resampled(values, how):
    """As from a DEM of four times the cell."""
    return values if how is None else cv2.resize(values[::4, ::4], values.shape, interpolation=how)


@pytest.mark.parametrize("how", [None, cv2.INTER_LINEAR, cv2.INTER_CUBIC])
@pytest.mark.parametrize(
    ("base_m", "fill"),
    [(100, fill) for fill in (0, -99, -9999, -32768, 3.4e38, -3.4e38, np.nan, 1234.5)] + [(8, 0)],
)
def test_fill_and_its_blend_are_not_ground(tmp_path, base_m, fill, how):
    true_m = ABOVE_M / 3 + base_m
    stored_m = resampled(np.where(FOOTPRINTS["turned"], true_m, np.float32(fill)), how)
    found_m = ground_of(tmp_path, stored_m, WATER)
    assert np.nanmax(np.abs(found_m - resampled(true_m, how))) < 0.3
    assert np.isfinite(found_m[FOOTPRINTS["turned"]]).mean() > 0.85


@pytest.mark.parametrize("how", [None, cv2.INTER_LINEAR, cv2.INTER_CUBIC])
@pytest.mark.parametrize("fill", [-255, -100, 1, 37.25, 88, 1000])
def test_a_walled_hole_of_any_value_is_not_ground(tmp_path, fill, how):
    true_m = ABOVE_M / 3 + 100
    is_hole = (np.hypot(ROWS - 150, COLUMNS - 220) < 45) | (np.hypot(ROWS - 310, COLUMNS - 90) < 22)
    stored_m = resampled(np.where(is_hole, np.float32(fill), true_m), how)
    found_m = ground_of(tmp_path, stored_m, ABOVE_M < 2)
    assert np.nanmax(np.abs(found_m - resampled(true_m, how))) < 0.3
    assert np.isfinite(found_m[~is_hole]).mean() > 0.93


def test_scattered_voids_of_two_values_are_not_ground(tmp_path):
    heights_m = np.int16(ABOVE_M + 80)
    heights_m[5::37, 9::41], heights_m[20::53, 2::59] = 0, -32768
    assert (np.isnan(ground_of(tmp_path, heights_m, WATER)) == (heights_m <= 0)).all()


@pytest.mark.parametrize(
    ("heights_m", "water"),
    [
        pytest.param(np.maximum(ABOVE_M, 0), ABOVE_M < 1, id="a surge from the sea"),
        pytest.param(np.maximum(ABOVE_M, 0), ABOVE_M < -1, id="dry flats at sea level"),
        pytest.param(np.maximum(ABOVE_M, 0) + 312, ABOVE_M < 1, id="a flattened lake"),
        pytest.param((ABOVE_M + 3) * ~WATER, spoiled(WATER, 12), id="a harbour"),
        pytest.param((ABOVE_M + 3) * ~WATER, ABOVE_M < 1, id="a harbour overflowing"),
        pytest.param((ABOVE_M + 15) * ~WATER, WATER, id="sea cliffs"),
        pytest.param((ABOVE_M + 15) * ~WATER + 312, WATER, id="a lake in a quarry"),
        pytest.param(resampled(ABOVE_M * 60 + 400, cv2.INTER_NEAREST), WATER, id="coarse cells"),
        pytest.param(np.floor(ABOVE_M) * 20 + 255, ABOVE_M < -2, id="a terrace at 255 m"),
        pytest.param(np.floor(ABOVE_M) * 8 + 201, WATER, id="terraces"),
        pytest.param(np.int16(ABOVE_M), ABOVE_M < -1, id="whole metres through zero"),
        pytest.param(np.int16(ABOVE_M * 60 + 200), WATER, id="mountains in whole metres"),
        pytest.param(np.float32(-2 * WATER), WATER, id="a canal in a plain at zero"),
    ],
)
def test_level_ground_and_water_are_kept(tmp_path, heights_m, water):
    assert np.abs(ground_of(tmp_path, heights_m, water) - heights_m).max() < 1e-3


def test_a_dem_padded_with_zeros_floods_no_dry_road(tmp_path):
    ground = np.float32(100 + np.abs(COLUMNS - 200) / 40) * (ROWS < 340)
    roads = [[(10, 370), (90, 370)], [(10, 370), (390, 370)]]
    summary, statuses = run(tmp_path, photo(), np.abs(COLUMNS - 200) < 80, roads, ground)
    assert statuses == ["passable", "flooded"]
    assert (summary.water_level_m, summary.max_depth_m) == pytest.approx((102, 2), abs=0.03)
    assert np.isnan(read_raster(tmp_path / "out/depth.tif")[370, 200])
    assert "depth unknown" in (tmp_path / "out/report.html").read_text()


def test_a_mosaic_that_lies_wholly_on_the_padding_has_no_level(tmp_path):
    summary, _ = run(tmp_path, photo(), WATER, [[(0, 9), (399, 9)]], np.zeros_like(ABOVE_M))
    assert summary.water_level_m is None and any("filled out" in note for note in summary.notes)


VALLEY_M = np.float32(100 + np.abs(COLUMNS - 200) / 40)
IN_PIT = (np.abs(ROWS - 200) < 30) & (np.abs(COLUMNS - 150) < 50)


@pytest.mark.parametrize(
    "ground",
    [
        pytest.param(resampled(VALLEY_M * ~IN_PIT, cv2.INTER_LANCZOS4), id="Lanczos hole"),
        pytest.param(resampled(VALLEY_M * (ROWS < 340), cv2.INTER_LANCZOS4), id="Lanczos padding"),
        pytest.param(
            resampled(np.where(IN_PIT, -9999, VALLEY_M), cv2.INTER_LANCZOS4), id="Lanczos -9999"
        ),
        pytest.param(VALLEY_M - IN_PIT * (np.float32(photo()[..., 0]) + 20), id="a rough pit"),
        pytest.param(VALLEY_M - 60 * ((ROWS % 37 == 5) & (COLUMNS % 41 == 9)), id="spikes"),
    ],
)
def test_a_depth_that_no_flood_has_is_not_stated(tmp_path, ground):
    roads = [[(10, 50), (90, 50)], [(10, 200), (390, 200)]]
    water = np.abs(COLUMNS - 200) < 80
    summary, statuses = run(tmp_path, photo(), water, roads, np.float32(ground))
    assert statuses == ["passable", "flooded"]
    assert (summary.water_level_m, summary.max_depth_m) == pytest.approx((102, 2), abs=0.15)
    depth_m = read_raster(tmp_path / "out/depth.tif")
    assert np.nanmax(np.abs(depth_m - np.maximum(102 - VALLEY_M, 0))) < 0.3
    assert np.isfinite(depth_m[water]).mean() > 0.7


def test_water_that_ends_at_a_cliff_all_round_has_no_depth(tmp_path):
    ground = (ABOVE_M + 24) * ~WATER
    summary, statuses = run(tmp_path, photo(), WATER, [[(0, 200), (399, 200)]], ground)
    assert summary.max_depth_m is None and statuses == ["flooded"]
    assert np.isnan(read_raster(tmp_path / "out/depth.tif")[WATER]).mean() > 0.99
