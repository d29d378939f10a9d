import numpy as np
import pytest

from thalweg_training.data.labels import IGNORE, OIL, SHEEN, THICK
from thalweg_training.evaluation import metrics


def test_the_measures_on_a_frame_worked_by_hand():
    labels = np.ones((100, 100), np.uint8)
    labels[:40], labels[40] = 0, IGNORE
    labels[50:56, 5:11] = labels[50:56, 20:26] = 0
    called = labels != 0
    called[50:56, 20:26], called[80:86, 60:66] = True, False
    water_px, land_px, pairs = 5900 - 72, 4000 + 72, [(called, labels)]
    assert metrics.overlap(pairs) == pytest.approx(
        {"iou": (water_px - 36) / (water_px + 36), "specificity": 1 - 36 / land_px}
        | dict.fromkeys(("precision", "recall", "f1"), 1 - 36 / water_px)
        | {"pixel_accuracy": 1 - 72 / 9900}
    )
    assert (metrics.object_recall(pairs), metrics.phantoms_per_100(pairs)) == (0.5, 100)


def test_the_edge_error_of_a_shifted_shore():
    rows = np.indices((50, 60))[0]
    assert metrics.edge_error_px([(rows > 23, (rows > 20).astype(np.uint8))]) == pytest.approx(3)


def test_class_ious_leave_out_oil_of_no_stated_kind():
    labels = np.array([0, 0, THICK, THICK, SHEEN, 1, IGNORE], np.uint8)
    found = np.array([0, 1, 1, 2, 2, 0, 0], np.uint8)
    ious = metrics.class_ious([(found, labels)], OIL)
    assert ious == pytest.approx({"background": 1 / 2, "oil": 1 / 3, "sheen": 1 / 2})
