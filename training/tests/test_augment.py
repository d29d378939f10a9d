import numpy as np
import pytest

from thalweg_training.augment import papers
from thalweg_training.augment.framing import boat_framing
from thalweg_training.augment.shores import glitter, reshape_shore
from thalweg_training.augment.slicks import lay_slick
from thalweg_training.augment.tarmac import pave
from thalweg_training.data.horizon import with_horizon
from thalweg_training.data.labels import IGNORE, Labelled
from training_samples import painted_river


@pytest.mark.parametrize("move", [boat_framing, papers.lados, papers.geometric, papers.distortion])
def test_image_and_labels_move_together(move):
    for seed in range(5):
        view = move(painted_river(), np.random.default_rng(seed))
        assert ((view.image[..., 0] > 100) == view.labels)[view.labels != IGNORE].mean() > 0.99


@pytest.mark.parametrize("change", [papers.photometric, papers.blur, papers.weather, glitter])
def test_a_change_of_light_leaves_the_labels(change):
    river = painted_river()
    views = [
        change(river, np.random.default_rng(seed)) for seed in range(30 if change is glitter else 6)
    ]
    assert all((view.labels == river.labels).all() for view in views)
    assert any((view.image != river.image).any() for view in views)


def test_rosebud_makes_thirteen_different_images():
    rng = np.random.default_rng(0)
    frame, *donors = (rng.integers(0, 90 + 20 * n, (48, 64, 3), np.uint8) for n in range(7))
    labelled = Labelled(frame, np.zeros((48, 64), np.uint8))
    forms = [papers.rosebud_form(labelled, form, donors) for form in range(papers.ROSEBUD_FORMS)]
    assert len({form.image.tobytes() for form in forms}) == 1 + 13
    assert forms[-1].image.mean() == pytest.approx(donors[-1].mean(), abs=2)


def test_a_new_shore_never_puts_water_in_the_sky():
    views = [reshape_shore(painted_river(), np.random.default_rng(seed)) for seed in range(40)]
    assert not any(view.labels[:115].any() for view in views)
    wet = [view.labels.sum() - painted_river().labels.sum().astype(int) for view in views]
    assert min(wet) < 0 < max(wet)


def test_a_drawn_road_is_dry_wherever_it_shows():
    river = painted_river()
    views = [pave(river, np.random.default_rng(seed)) for seed in range(20)]
    changed = [(view.labels != river.labels) for view in views]
    assert any(map(np.any, changed)) and not any(view.labels[:151].any() for view in views)
    assert all(
        (view.image != river.image).any(axis=2)[at].all()
        for view, at in zip(views, changed, strict=True)
    )


def test_a_slick_stays_on_the_water_and_its_control_is_clean():
    outline = np.zeros((256, 256), np.uint8)
    outline[60:200, 60:200] = 1
    slick, river = Labelled(np.dstack([120 - 100 * outline] * 3), outline), painted_river()
    bare, water = Labelled(river.image, 0 * river.labels), river.positive
    oiled = lay_slick(bare, water, slick, np.random.default_rng(0))
    assert oiled.positive.any() and not oiled.positive[:151].any()
    control = lay_slick(bare, water, slick, np.random.default_rng(0), control=slick.image)
    assert (control.image == oiled.image).all() and not control.labels.any()


def test_the_stand_in_horizon_follows_the_roll():
    rows, columns = np.indices((384, 512))
    water = rows > 120 + 0.3 * columns
    below = with_horizon(painted_river().image, water, np.random.default_rng(0))[..., 3]
    assert below[water].mean() > 0.97 and below[~water].mean() < 0.25
