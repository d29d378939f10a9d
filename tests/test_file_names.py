"""Files and folders whose names are not UTF-8."""

import json
import shutil
import sys
from xml.etree import ElementTree

import pytest
from PIL import Image

from helpers import read_spills, refusal, thalweg
from thalweg.file_names import printable, printable_json, utf8_alias
from thalweg.inference.self_check import check_frame
from thalweg.reporting.review import Review
from thalweg.spills.exports import export_events

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="others refuse such names")
RIO, SHOWN = "r\udcedo", r"r\xedo"  # río, in Latin-1


def test_only_the_stray_bytes_are_escaped():
    assert printable(f"río {RIO} \ud800") == rf"río {SHOWN} \ud800"
    assert json.loads(printable_json({RIO: f"\\{RIO}"})) == {SHOWN: f"\\{SHOWN}"}


def test_an_alias_has_its_sidecars(tmp_path):
    for name in (f"{RIO}.shp", f"{RIO}.dbf", "other.dbf"):
        (tmp_path / name).write_text(name[-3:])
    with utf8_alias(tmp_path / f"{RIO}.shp") as alias:
        assert str(alias) == printable(alias) and alias.with_suffix(".dbf").read_text() == "dbf"
    assert len(list(tmp_path.iterdir())) == 3


def test_a_trip_goes_through_every_output(voyage, tmp_path):
    (folder := tmp_path / RIO).mkdir()
    video, track, config = (
        shutil.copy(voyage[1] / name, folder / f"{RIO}-{name}")
        for name in ("camera.mp4", "track.gpx", "boat.yaml")
    )
    out, options = folder / RIO, ("--track", track, "--config", config, "--video", "--record")
    assert f"{SHOWN}/report.html" in thalweg("replay", video, "--out", out, *options).stdout
    (spill,) = read_spills(log := out / "spills.gpkg")
    name = f"{SHOWN}-camera.mp4"
    assert spill.attributes.photo_source.startswith(name)
    assert json.loads((out / "summary.json").read_bytes())["inputs"][0].endswith(name)
    assert thalweg("report", out, "--out", folder / f"{RIO}.html").returncode == 0
    assert all(name in page.read_text("utf-8") for page in folder.rglob("*.html"))
    assert json.dumps(f"{SHOWN}/spills.gpkg")[1:] in Review([log]).page("")
    for suffix in ("csv", "geojson", "kml"):
        export_events([log], folder / f"{RIO}.{suffix}")
    assert name in (folder / f"{RIO}.csv").read_text("utf-8")
    (feature,) = json.loads((folder / f"{RIO}.geojson").read_bytes())["features"]
    assert feature["properties"]["log"] == f"{SHOWN}/spills.gpkg"
    assert name in "".join(ElementTree.parse(folder / f"{RIO}.kml").getroot().itertext())


def test_a_photo_keeps_its_name_in_its_mask_and_is_named_in_text(tmp_path):
    Image.fromarray(check_frame()).save(photo := tmp_path / f"{RIO}.jpg")
    assert SHOWN in thalweg("segment", photo, "--out", tmp_path / RIO).stdout
    assert (tmp_path / RIO / f"{RIO}.png").exists()
    assert thalweg("classify", photo).stdout.splitlines()[1].startswith(f"{SHOWN}.jpg,")
    assert f"{SHOWN}.gpx: no such" in refusal(thalweg("telemetry", photo.with_suffix(".gpx")))
