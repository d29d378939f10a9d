"""Two runs in one folder, signals, and a user's files in the way of an output."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import closing

import av
import gpxpy
import numpy as np
import pytest
from PIL import Image, PngImagePlugin
from rosbags.highlevel import AnyReader

from helpers import read_spills, refusal, thalweg, wait_for, write_gpx, write_video
from surveying import ABOVE, Surveyor
from thalweg.errors import ThalwegError
from thalweg.inference.mask_files import write_masks
from thalweg.inference.self_check import check_frame
from thalweg.replay.job import replay
from thalweg.results_folder import claim_folder, clear_folder
from thalweg.spills.exports import export_events


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def log(tmp_path):
    with closing(Surveyor(tmp_path / "trip/spills.gpkg")) as surveyor:
        surveyor.look(0, [(0, 0, 8)], alone=True, **ABOVE)
    return tmp_path / "trip/spills.gpkg"


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "images").mkdir()
    for name in "ab":
        Image.fromarray(check_frame()).save(folder / f"{name}.jpg")
    return folder


def test_a_folder_is_refused_while_its_run_lives_and_no_longer(tmp_path, photos):
    script = (
        "import sys, pathlib, thalweg.results_folder as folders\n"
        "with folders.claim_folder(pathlib.Path(sys.argv[1]), []): print(flush=True); input()"
    )
    command, out = [sys.executable, "-c", script, tmp_path / "out"], tmp_path / "out"
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        (link := tmp_path / "link").symlink_to(out)
        with pytest.raises(ThalwegError, match="link: is in use by another run"):
            replay([photos], link)
        assert "in use" in refusal(thalweg("demo", "--out", out))
        assert not any(out.iterdir())
        other.kill()
    assert replay([photos], out).frames == 2


def test_a_log_that_is_being_written_is_never_moved(log, photos):
    with closing(Surveyor(log)) as surveyor:
        assert "in use by a logger" in refusal(thalweg("replay", photos, "--out", log.parent))
        with pytest.raises(ThalwegError, match="in use by a logger"):
            clear_folder(log.parent)
        surveyor.look(9, [(500, 0, 8)], 500, alone=True, **ABOVE)
        crashed = shutil.copytree(log.parent, log.parent.with_name("crashed"))
    with claim_folder(crashed, []):
        clear_folder(crashed)
    assert len(read_spills(log)) == len(read_spills(crashed / "earlier-1/spills.gpkg")) == 2


@pytest.mark.parametrize("name", ["map.yaml", "report.html", "summary.json", "recording/a.mcap"])
def test_a_replay_leaves_a_users_file_where_it_is(tmp_path, photos, name):
    (mine := tmp_path / "out" / name).parent.mkdir(parents=True)
    mine.write_text('{"mine": 1}')
    with pytest.raises(ThalwegError, match="is not a result of Thalweg's"):
        replay([photos], tmp_path / "out")
    assert list(contents(tmp_path / "out")) == [mine]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_replay_finishes_every_file_for_the_part_that_was_done(tmp_path, number):
    video = write_video(tmp_path / "a.mp4", range(0, 600_000, 1000), created="2025-06-01T09:00:00Z")
    points = [(f"2025-06-01T09:{s // 60:02}:{s % 60:02}Z", 40 + s * 1e-5, 10) for s in range(600)]
    track, out = write_gpx(tmp_path / "t.gpx", points), tmp_path / "out"
    command = [sys.executable, "-m", "thalweg", "replay", video, "--track", track, "--out", out]
    with subprocess.Popen(
        [*command, "--video", "--record"], stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as run:
        wait_for((out / "recording").exists)
        wait_for(lambda: os.killpg(run.pid, number) or run.poll() is not None)
        (line,) = run.stderr.read().splitlines()
    assert run.returncode == 128 + number and line.startswith("Stopped early")
    summary = json.loads((out / "summary.json").read_text())
    frames = summary["frames"]
    assert 0 < frames < 600 and summary["notes"][0] in (out / "report.html").read_text("utf-8")
    assert summary["stopped_early"] and (out / "map.pgm").exists()
    walked = gpxpy.parse((out / "track.gpx").read_text())
    assert walked.get_track_points_no() == frames
    assert summary["end_time"] == points[frames - 1][0].replace("Z", ".000Z")
    with av.open(str(out / "overlay.mp4")) as overlay, AnyReader([out / "recording"]) as bag:
        assert len(list(overlay.decode(video=0))) == frames
        assert bag.topics["/thalweg/image/compressed"].msgcount == frames


def test_ctrl_c_reaches_a_program_after_the_results_which_omit_later_recordings(tmp_path):
    starts = [f"2025-06-0{day}T09:00:00Z" for day in (1, 2, 3)]
    videos = [write_video(tmp_path / f"{t[:10]}.mp4", [0, 500, 1000], created=t) for t in starts]
    with pytest.raises(KeyboardInterrupt):
        replay(videos, tmp_path, progress=lambda s: s > 0.4 and signal.raise_signal(signal.SIGINT))
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["frames"], summary["end_time"]) == (5, "2025-06-02T09:00:00.500Z")


def test_a_signal_lets_an_import_finish_and_unwinds_quietly(tmp_path):
    (tmp_path / "native.py").write_text("import signal; signal.raise_signal(15); print('loaded')")
    script = (
        "from thalweg.interruption import exiting_on_signals\n"
        "with exiting_on_signals():\n"
        "  try:\n    import native\n    print('went on')\n  finally:\n    print('unwound')"
    )
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (run.returncode, run.stdout, run.stderr) == (143, b"loaded\nunwound\n", b"")


def test_segment_replaces_its_own_masks_until_one_is_edited(photos):
    for model in ("spill", "water"):
        assert write_masks(photos, model, photos) == 2
    with Image.open(photos / "b.png") as mask:
        (kept := PngImagePlugin.PngInfo()).add_text("Thalweg", mask.text["Thalweg"])
        assert np.asarray(mask).any()
    (out := photos.with_name("masks")).mkdir()
    for name in ("a.png", "b.png"):
        (photos / name).rename(out / name)
    mask.putpixel((0, 0), 1 - mask.getpixel((0, 0)))
    mask.save(out / "b.png", pnginfo=kept)
    before = contents(out)
    with pytest.raises(ThalwegError, match=r"b\.png: was not made by this command"):
        write_masks(photos, "spill", out)
    assert contents(out) == before


def test_an_unsealed_mask_is_no_obstacle_if_it_is_the_very_mask(tmp_path, photos):
    write_masks(photos, "water", out := tmp_path / "masks")
    Image.fromarray(np.asarray(Image.open(out / "a.png"))).save(out / "a.png")
    before = contents(out)
    (out / "b.png").unlink()
    assert write_masks(photos, "water", out) == 2 and contents(out) == before


def test_a_label_of_a_videos_last_frame_is_found_before_any_mask_is_written(tmp_path):
    video = write_video(tmp_path / "a[1].mp4", range(0, 2000, 100))
    Image.new("L", (64, 48), 7).save(label := tmp_path / "a[1]_000019.png")
    with pytest.raises(ThalwegError, match="000019"):
        write_masks(video, "water", tmp_path)
    assert {*tmp_path.iterdir()} == {video, label}


def test_report_replaces_only_a_survey_page_that_nobody_edited(log, tmp_path):
    command = ("report", log, "--out", page := tmp_path / "a.html")
    assert [thalweg(*command).returncode for _ in range(2)] == [0, 0]
    own = page.read_bytes()
    for mine in (b"<!doctype html>\n<p>Mine", own.replace(b"<h1>", b"<h1>For the council: ")):
        page.write_bytes(mine)
        assert "a.html: was not made" in refusal(thalweg(*command))
        assert page.read_bytes() == mine
    head = '<!doctype html>\n<html lang="en">\n<head>\n' + "<meta >\n" * 3
    page.write_text(f"{head}<title>Thalweg survey report</title>")
    assert thalweg(*command).returncode == 0


@pytest.mark.parametrize("suffix", ["csv", "geojson", "kml"])
def test_export_replaces_only_an_export_that_nobody_edited(log, tmp_path, suffix):
    (out := tmp_path / f"a.{suffix}").touch()
    assert [export_events(logs, out) for logs in ([], [log], [log])] == [0, 1, 1]
    out.write_bytes(mine := out.read_bytes().replace(b"sheen", b"algae"))
    with pytest.raises(ThalwegError, match="has been edited"):
        export_events([log], out)
    assert out.read_bytes() == mine


def test_an_engine_is_not_written_over_a_users_file(tmp_path):
    (mine := tmp_path / "mine.onnx").write_text("weeks of training")
    assert "mine.onnx: was not made" in refusal(thalweg("engine", "build", "water", "--out", mine))
