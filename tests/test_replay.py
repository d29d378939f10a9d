"""The main job, through the command line and the shipped models."""

import json
import os
import shutil
import subprocess
import sys

import av
import gpxpy
import numpy as np
import pytest
from PIL import Image

from helpers import load_map, read_spills, refusal, thalweg, write_gpx, write_video
from thalweg.geometry.geodesy import LocalFrame
from thalweg.inference.self_check import check_frame
from thalweg.sim.voyage import DATUM


def replay_voyage(folder, out, *more):
    inputs = (folder / "camera.mp4", "--track", folder / "track.gpx")
    result = thalweg("replay", *inputs, "--config", folder / "boat.yaml", "--out", out, *more)
    assert result.returncode == 0, result.stderr
    return out


def summary_of(out):
    return json.loads((out / "summary.json").read_text())


@pytest.fixture(scope="module")
def results(voyage, tmp_path_factory):
    return replay_voyage(voyage[1], tmp_path_factory.mktemp("résultats du jour"), "--video")


def test_the_map_matches_the_rendered_river(voyage, results):
    free, occupied, x, y, meta = load_map(results / "map.yaml")
    degrees = LocalFrame(meta["datum"]["lat"], meta["datum"]["lon"]).to_degrees(x, y)
    clearance_m = voyage[0].scene.clearance_m(*DATUM.to_metres(*degrees))
    assert free.sum() * meta["resolution"] ** 2 > 60
    assert clearance_m[free].min() > 0
    assert (np.abs(clearance_m[occupied]) < 1).mean() > 0.6


def test_the_slick_is_logged_once_and_in_its_place(voyage, results):
    (spill,), (slick,) = read_spills(results / "spills.gpkg"), voyage[0].scene.slicks
    found = DATUM.to_metres(spill.attributes.lat, spill.attributes.lon)
    assert found == pytest.approx((slick.east_m, slick.north_m), abs=1.5)
    assert 6 < spill.attributes.area_m2 < 30
    assert spill.attributes.first_time.startswith("2025-06-01T09:00:0")


def test_every_file_is_written(results):
    summary = summary_of(results)
    assert (summary["frames"], summary["spill_frames"], summary["spills"]) == (60, 12, 1)
    assert gpxpy.parse((results / "track.gpx").read_text()).get_track_points_no() == 60
    with av.open(str(results / "overlay.mp4")) as video:
        assert [frame.time for frame in video.decode(video=0)][-1] == pytest.approx(5.9)
    report = (results / "report.html").read_text("utf-8")
    assert "data:image/jpeg" in report and "data:image/png" in report and "://" not in report


def test_a_second_run_agrees_with_the_first_and_keeps_it(voyage, results, tmp_path):
    out = replay_voyage(voyage[1], shutil.copytree(results, tmp_path / "again"))
    assert (out / "earlier-1/spills.gpkg").read_bytes() == (results / "spills.gpkg").read_bytes()
    assert (out / "map.pgm").read_bytes() == (results / "map.pgm").read_bytes()
    assert read_spills(out / "spills.gpkg") == read_spills(results / "spills.gpkg")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"", "empty"),
        (b"some notes\n" * 99, "not a video"),
        (900, "cut off"),
    ],
)
def test_a_bad_input_gets_one_line_and_touches_nothing(tmp_path, content, cause):
    path = tmp_path / "trip.mp4"
    if isinstance(content, int):
        content = write_video(path, range(0, 900, 100)).read_bytes()[:content]
    if content is not None:
        path.write_bytes(content)
    line = refusal(thalweg("replay", path, "--out", tmp_path / "out"))
    assert "trip.mp4" in line and cause in line
    assert not (tmp_path / "out").exists()


def test_a_video_cut_off_halfway_keeps_its_results(tmp_path):
    path = write_video(tmp_path / "a.mp4", range(0, 8000, 400), options={"movflags": "faststart"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "a.mp4: cut off after" in refusal(thalweg("replay", path, "--out", tmp_path))
    assert 3 < summary_of(tmp_path)["frames"] < 15


def test_a_misspelt_setting_gets_one_line(tmp_path):
    (config := tmp_path / "boat.yaml").write_text("camera: {pich_deg: 5}")
    line = refusal(thalweg("replay", "a.mp4", "--out", tmp_path, "--config", config))
    assert "boat.yaml" in line and "camera.pitch_deg?" in line


def test_a_calibration_for_another_mode_is_refused(tmp_path):
    video = write_video(tmp_path / "a.mp4", [0], size=(64, 36))
    line = refusal(thalweg("replay", video, "--out", tmp_path, "--config", "hero4-boat"))
    assert "1920x1440" in line and "64x36" in line


def test_a_track_from_another_hour_is_refused_with_the_offset_that_mends_it(tmp_path):
    video = write_video(tmp_path / "a.mp4", [0, 500], created="2025-06-01T11:00:00Z")
    points = [("2025-06-01T09:00:00Z", 40, 10), ("2025-06-01T09:00:05Z", 40.0001, 10)]
    command = (
        "replay",
        video,
        "--out",
        tmp_path / "out",
        "--track",
        write_gpx(tmp_path / "t.gpx", points),
    )
    assert "--clock-offset (-7200" in refusal(thalweg(*command))
    assert thalweg(*command, "--clock-offset", "-7200").returncode == 0
    assert summary_of(tmp_path / "out")["frames_with_fix"] == 2


def test_a_dark_photo_frees_nothing_and_its_name_stays_text(tmp_path):
    Image.new("RGB", (640, 480), (4, 5, 9)).save(photo := tmp_path / "<img src=x>.jpg")
    result = thalweg("replay", photo, "--out", tmp_path, "--config", "hero4-boat")
    assert "the image is dark" in result.stderr
    assert not load_map(tmp_path / "map.yaml")[0].any()
    assert "&lt;img src=x&gt;" in (tmp_path / "report.html").read_text("utf-8")


def test_help_loads_no_heavy_library():
    script = "import sys, thalweg.cli as c; sys.argv = ['t', '--help']\ntry: c.main()\n"
    script += "finally: print({'numpy', 'av', 'pydantic'} & set(sys.modules), file=sys.stderr)"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "replay" in result.stdout
    assert result.stderr.strip() == "set()"


@pytest.mark.parametrize("clip", ["river_boats", "lake_swan"])
def test_clean_rivers_give_open_water_and_no_spills(data, tmp_path, clip):
    result = thalweg("replay", data / f"clips/{clip}.mp4", "--out", tmp_path)
    free, occupied, *_ = load_map(tmp_path / "map.yaml")
    assert "Assumed a pinhole lens" in result.stderr and "at the last frame" in result.stderr
    assert free.sum() > 100 and occupied.any()
    assert summary_of(tmp_path)["spills"] == 0


def test_a_real_spill_is_logged_without_a_position(data, tmp_path):
    thalweg("replay", data / "clips/aerial_spill.mp4", "--out", tmp_path)
    spills = read_spills(tmp_path / "spills.gpkg")
    assert [(spill.geometry, spill.attributes.first_time) for spill in spills] == [(None, None)]


def test_drone_photos_of_a_clean_shore(data, tmp_path):
    thalweg("replay", data / "files/dji_photos", "--out", tmp_path)
    summary = summary_of(tmp_path)
    assert (summary["vehicle"], summary["fixes"], summary["spills"]) == ("drone", 18, 0)


def test_a_default_run_opens_no_connection(tmp_path):
    """Every system call is watched, so the native libraries count too."""
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    Image.fromarray(check_frame()).save(photo := tmp_path / "a.jpg")
    tracer = ["strace", "-f", "--seccomp-bpf", "-e", "trace=network", "-o", tmp_path / "calls"]
    command = [sys.executable, "-m", "thalweg", "replay", photo, "--out", tmp_path / "out"]
    plain = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    subprocess.run([*tracer, *command], check=True, env=plain)
    calls = (tmp_path / "calls").read_text()
    assert "exited with 0" in calls and "AF_INET" not in calls


def test_calibrate_says_what_a_short_run_cannot_give(voyage):
    folder = voyage[1]
    printed = thalweg("calibrate", folder / "camera.mp4", "--config", folder / "boat.yaml").stdout
    assert "hull: none is in view" in printed and "latency: not found" in printed
