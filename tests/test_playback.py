import numpy as np
import pytest
from PIL import Image

from helpers import read_spills
from thalweg.config import load_config
from thalweg.errors import ThalwegError
from thalweg.replay.job import replay
from thalweg.sources.video_file import VideoFile


def test_oil_in_a_photo_that_misfits_the_calibration_is_logged(voyage, tmp_path):
    (card := tmp_path / "card").mkdir()
    for time_s, size, picture in VideoFile(voyage[1] / "camera.mp4").decode():
        if time_s >= 3:
            Image.fromarray(picture(size)[48:]).save(card / "1.png")
            break
    with pytest.raises(ThalwegError, match="another shape"):
        replay([card], tmp_path / "out", load_config("hero4-boat"))
    assert not (tmp_path / "out").exists()

    Image.fromarray(np.zeros((48, 64, 3), np.uint8)).save(card / "2.png")
    summary = replay([card], tmp_path / "out", load_config("hero4-boat"))
    (damage,) = summary.damage
    assert "1.png" in damage and summary.free_m2 == 0
    assert read_spills(tmp_path / "out/spills.gpkg")
