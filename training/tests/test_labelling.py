import numpy as np
import pytest
from PIL import Image

from browsing import browser_page, serving
from flooding import write_raster
from thalweg.errors import ThalwegError
from thalweg_training.data.finding import find_samples
from thalweg_training.labelling.app import Labeller


def test_a_few_strokes_on_a_frame_become_a_training_set(data, tmp_path):
    frames = data / "water/val/sim"
    truth = find_samples(frames)[0].load().labels
    with (
        serving("thalweg_training", "label", frames / "images", "--out", tmp_path) as url,
        browser_page() as page,
    ):
        page.goto(url)
        page.wait_for_selector("text=Draw on some water")
        box = page.locator("canvas").bounding_box()
        shore = truth.argmax(axis=0)
        for key, offset in (("w", 20), ("w", 110), ("l", -20), ("l", -90)):
            page.keyboard.press(key)
            for column in range(10, 512, 70):
                row = np.clip(shore[column] + offset, 2, 381)
                page.mouse.move(
                    box["x"] + box["width"] * column / 512, box["y"] + box["height"] * row / 384
                )
                if column == 10:
                    page.mouse.down()
            page.mouse.up()
        page.keyboard.press("s")
        page.wait_for_selector("text=2 of 4")
        page.keyboard.press("ArrowLeft")
        page.wait_for_selector("text=1 of 4, saved")
    (sample,) = find_samples(tmp_path)
    assert (sample.load().labels == truth).mean() > 0.95


def test_a_mosaics_infrared_finds_water_that_colour_cannot(tmp_path):
    water = np.indices((300, 400))[0] // 75 % 2 == 1
    bands = np.full((4, 300, 400), 900, np.uint16)
    bands[3][water] = 100
    labeller = Labeller(write_raster(tmp_path / "m.tif", bands), tmp_path / "set")
    assert b'"views": 2' in labeller.get(["0", "about"])[1]
    lines = ((False, 20), (True, 110), (False, 190))
    labeller.post(
        ["0", "save"], [{"water": w, "width": 9, "points": [[0, y], [399, y]]} for w, y in lines]
    )
    assert (find_samples(tmp_path / "set")[0].load().labels == water).mean() > 0.95
    with pytest.raises(ThalwegError, match="holds something else"):
        Labeller(tmp_path / "m.tif", tmp_path)


def test_another_trips_photo_of_the_same_name_does_not_replace_the_first(tmp_path):
    for trip in ("red", "blue", "red"):
        (tmp_path / trip).mkdir(exist_ok=True)
        Image.new("RGB", (64, 48), trip).save(tmp_path / trip / "0001.jpg")
        stroke = {"water": True, "width": 9, "points": [[5, 5]]}
        Labeller(tmp_path / trip, tmp_path / "set").post(["0", "save"], [stroke])
    assert len(find_samples(tmp_path / "set")) == 2
