"""Small data and random weights, so that nothing is downloaded."""

import numpy as np
import pytest

from thalweg_training.data.synthetic import simulated_frame
from training_samples import save


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(1)
    for index in range(12):
        frame, split = simulated_frame(rng, oil_share=index % 2), "val" if index < 4 else "train"
        for kind, mask in (("water", frame.water), ("oil", frame.oil)):
            save(root / kind / split / "sim/images" / f"{index}.jpg", frame.image)
            save(root / kind / split / "sim/masks" / f"{index}.png", mask)
    return root
