import os

import pytest

from helpers import thalweg, write_video
from thalweg import shipped
from thalweg.machine import checkup


def doctor(tmp_path, size, **environment):
    video = write_video(tmp_path / "camera.mp4", [0, 100], size)
    preset = (shipped.PRESETS / "hero4-boat.yaml").read_text()
    (config := tmp_path / "boat.yaml").write_text(f"{preset}live: {{source: '{video}'}}\n")
    result = thalweg("doctor", "--config", config, "--logs", tmp_path, env=os.environ | environment)
    return result.returncode, result.stdout


def test_a_sound_vehicle_passes(tmp_path):
    code, report = doctor(tmp_path, (64, 48))
    assert "fits the camera's frames" in report and "another camera's" in report
    assert code == 0 or "/dev/shm" in report


def test_a_wrong_video_mode_and_a_small_dds_profile_fail(tmp_path):
    (profile := tmp_path / "dds.xml").write_text("<profiles/>")
    code, report = doctor(tmp_path, (64, 36), FASTRTPS_DEFAULT_PROFILES_FILE=str(profile))
    assert [line.split()[1] for line in report.splitlines() if line[:4] == "FAIL"] == [
        "calibration",
        "DDS",
    ]
    assert code == 1 and "Unset FASTRTPS" in report


@pytest.mark.parametrize(("release", "level"), [(35, "FAIL"), (36, "ok"), (38, "ok")])
def test_jetpack_is_read_from_the_release_file(tmp_path, monkeypatch, release, level):
    (path := tmp_path / "release").write_text(f"# R{release} (release), REVISION: 4.3, GCID: 1")
    monkeypatch.setattr(checkup, "_TEGRA_RELEASE", path)
    assert [f.level for f in checkup.examine(None, tmp_path) if f.subject == "JetPack"] == [level]


def test_bench_times_every_stage():
    rows = thalweg("bench", "--frames", 2).stdout.splitlines()[2:]
    stages = ["decode", "scale", "water model", "grid", "scan", "spill model", "spill patches"]
    assert [row[:14].strip() for row in rows] == stages
