import re
from pathlib import Path

import pytest

from thalweg import shipped
from thalweg.config import Config, load_config
from thalweg.errors import ThalwegError


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "camera: {hieght_m: 1}",
            "unknown setting camera.hieght_m (did you mean camera.height_m?)",
        ),
        ("height_m: 1", "did you mean camera.height_m?"),
        ("camera: {height_m: -1}", "camera.height_m is -1"),
        ("camera: {height_m: .nan}", "camera.height_m is nan"),
        ("camera:\n  height_m: 0,5", "camera.height_m is '0,5'"),
        ("camera: {calibration: gone.yaml}", "no such file"),
        ("vehicle: boat\nvehicle: drone", "line 2: vehicle is set twice"),
        ("grid: {size_m: 9000}", "allowed: 10 to 2000"),
        ("camera:\n\theight_m: 1", "line 2"),
        ("- boat", "'name: value' lines"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (path := tmp_path / "boat.yaml").write_text(text)
    with pytest.raises(ThalwegError, match=f"boat.yaml: .*{re.escape(message)}"):
        load_config(path)


def test_a_copy_of_a_preset_saved_on_windows_reads_the_same(tmp_path):
    text = (shipped.PRESETS / "hero4-boat.yaml").read_text()
    (path := tmp_path / "mine.yaml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_config(path) == load_config("hero4-boat")


def test_paths_are_relative_to_the_file(tmp_path):
    (tmp_path / "lens.yaml").write_text("x")
    (tmp_path / "boat.yaml").write_text("camera: {calibration: lens.yaml}\nmodels: {water: a.onnx}")
    config = load_config(tmp_path / "boat.yaml")
    assert config.camera.calibration == tmp_path / "lens.yaml"
    assert config.models.water == str(tmp_path / "a.onnx")


def test_every_setting_is_documented():
    manual = (Path(__file__).parents[1] / "docs/configuration.md").read_text()
    sections = {
        name: part for name, part in Config().model_dump().items() if isinstance(part, dict)
    }
    names = [f"{section}.{name}" for section, part in sections.items() for name in part]
    assert [name for name in names if f"`{name}`" not in manual] == []


def test_command_line_overrides_do_not_pass_defaults_off_as_stated():
    pose = Config().with_pose(clock_offset_s=5, start_time=None).pose
    assert pose.model_fields_set == {"clock_offset_s"}
