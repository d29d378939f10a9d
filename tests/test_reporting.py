"""The report, the exports and the review page."""

import csv
import json
import re
import urllib.error
import urllib.request
from contextlib import closing
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from PIL import Image

from browsing import browser_page, serving
from helpers import read_spills, refusal, thalweg
from surveying import ABOVE, Surveyor
from thalweg.spills.exports import export_events
from thalweg.spills.log import SpillLog

HOSTILE = '=1+1</script><img src=x onerror="throw 1">'


@pytest.fixture
def trips(tmp_path):
    for name, start_s, east_m in (("monday", 0, 0.0), ("tuesday", 86400, 900.0)):
        with closing(Surveyor(tmp_path / name / "spills.gpkg", origin=HOSTILE)) as surveyor:
            for step in range(5):
                discs = [(east_m, -15, 5, 2), (east_m + 40, 10, 9)]
                surveyor.look(start_s + 3 * step, discs, east_m + 15 * step, alone=True, **ABOVE)
            surveyor.look(start_s + 99, [(0, 0, 8)], fix=False, alone=True, **ABOVE)
    return [tmp_path / "monday", tmp_path / "tuesday"]


def test_the_report_shows_two_trips_zooms_and_loads_tiles_only_when_asked(trips, tmp_path):
    tiles = "http://127.0.0.1:9/{z}/{x}/{y}.png"
    assert thalweg("report", *trips, "--out", tmp_path / "r.html", "--tiles", tiles).returncode == 0
    with browser_page() as page:
        asked = []
        page.route(
            re.compile("^http"), lambda route: (asked.append(route.request.url), route.abort())
        )
        page.goto((tmp_path / "r.html").as_uri())
        assert (
            page.locator("#events tr").count() == 1 + 6 == 1 + page.locator("article img").count()
        )
        assert page.locator(".map a").count() == 4 and HOSTILE in page.inner_text("article")
        assert all(len(page.get_attribute(path, "d")) > 20 for path in (".coverage", ".track"))
        assert (
            page.inner_text(".beside").count("near 4") + page.inner_text(".beside").count("near 3")
            == 2
        )
        assert page.inner_text(".bar") == "200 m"
        page.click("[name=in]")
        assert page.inner_text(".bar") == "100 m" and asked == []
        with page.expect_request(re.compile("^http")) as tile:
            page.click("[name=tiles]")
        zoom, column, row = map(int, tile.value.url.removesuffix(".png").split("/")[-3:])
        assert (column / 2**zoom, row / 2**zoom) == pytest.approx((0.52778, 0.37858), abs=3e-5)


def test_exports_hold_every_event_and_text_stays_text(trips, tmp_path):
    logs = [trip / "spills.gpkg" for trip in trips]
    for suffix in ("geojson", "kml", "csv"):
        assert export_events(logs, tmp_path / f"all.{suffix}") == 6
    collection = json.loads((tmp_path / "all.geojson").read_text())
    assert "crs" not in collection and collection["features"][2]["geometry"] is None
    first = collection["features"][0]
    assert shapely.geometry.shape(first["geometry"]).geoms[0].exterior.is_ccw
    assert (first["properties"]["class"], first["properties"]["sightings"]) == ("oil", 2)
    assert len(ElementTree.parse(tmp_path / "all.kml").findall(".//{*}Placemark")) == 6
    rows = list(csv.DictReader((tmp_path / "all.csv").read_text("utf-8-sig").splitlines()))
    assert rows[0]["photo_source"].startswith(f"'{HOSTILE}")
    assert float(rows[0]["lon"]) == pytest.approx(10)
    assert "should end in" in refusal(thalweg("export", trips[0], "--out", logs[1]))


def test_an_empty_log_exports_and_reports(tmp_path):
    SpillLog(log := tmp_path / "spills.gpkg").close()
    assert [export_events([log], tmp_path / f"a.{end}") for end in ("geojson", "kml", "csv")] == [
        0
    ] * 3
    assert thalweg("report", log, "--out", tmp_path / "r.html").returncode == 0


def test_verdicts_by_keyboard_reach_the_log_and_become_a_training_set(trips, tmp_path):
    assert "review first" in refusal(thalweg("export", trips[0], "--out", tmp_path / "set"))
    with serving("thalweg", "review", trips[0]) as url, browser_page() as page:
        page.goto(url)
        page.wait_for_selector("text=3 left")
        for key in "xec":
            page.keyboard.press(key)
        page.wait_for_selector("text=All are judged")
        assert page.request.get(f"{url}0/1").body().startswith(b"\xff\xd8")
    assert [s.verdict for s in read_spills(trips[0] / "spills.gpkg")] == [
        "rejected",
        "emulsion",
        "confirmed",
    ]
    assert thalweg("export", trips[0], "--out", tmp_path / "set").returncode == 0
    masks = [np.asarray(Image.open(path)) for path in sorted(tmp_path.glob("set/oil/masks/*"))]
    assert [set(np.unique(mask)) - {255} for mask in masks] == [{0}, {0, 1}, {0, 4}]


@pytest.mark.parametrize("headers", [{}, {"X-Token": "guess"}, {"Host": "elsewhere.test"}])
def test_another_sites_page_can_neither_write_nor_learn_the_token(trips, headers):
    with serving("thalweg", "review", trips[0]) as url:
        body = None if "Host" in headers else b'{"verdict": "rejected"}'
        request = urllib.request.Request(url + "0/1" * bool(body), body, headers)
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
    assert read_spills(trips[0] / "spills.gpkg")[0].verdict is None
