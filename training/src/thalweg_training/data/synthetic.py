"""Labelled frames from the simulated river, on scenes that the demo and the tests never use."""

import numpy as np
from numpy.random import Generator

from thalweg.geometry.lens import Lens
from thalweg.geometry.rotations import BODY_FROM_OPTICAL, from_euler
from thalweg.geometry.view import View
from thalweg.sim.render import Rendering, render
from thalweg.sim.scene import Scene, random_scene
from thalweg_training.data.labels import FRAME_SIZE

_LENSES = (
    Lens(*FRAME_SIZE, 226, 226, 255.5, 191.5, "fisheye", (0.05, 0.01, 0.0, 0.0)),
    Lens.from_field_of_view(*FRAME_SIZE, 65),
    Lens.from_field_of_view(*FRAME_SIZE, 90),
)


def simulated_frame(rng: Generator, oil_share: float) -> Rendering:
    scene = random_scene(rng, slicks=int(rng.random() < oil_share))
    east_m, north_m = _viewpoint(scene, rng)
    yaw_rad = rng.normal(0, 0.3 if scene.slicks else 0.9)
    attitude = from_euler(rng.normal(0, 0.06), rng.normal(0.08, 0.12), yaw_rad)
    lens = _LENSES[rng.choice(3, p=[0.5, 0.25, 0.25])]
    height_m = rng.uniform(0.3, 1.3)
    return render(scene, View(lens, attitude @ BODY_FROM_OPTICAL, east_m, north_m, height_m))


def _viewpoint(scene: Scene, rng: Generator) -> tuple[float, float]:
    while True:
        east = rng.uniform(0, 45)
        aside = rng.uniform(-0.5, 0.5) if rng.random() < 0.5 else rng.choice([-0.43, 0.43])
        north = float(scene.centre_m(np.array(east)) + aside * scene.width_m)
        for slick in scene.slicks:
            east = slick.east_m - rng.uniform(0, slick.length_m / 2 + 6)
            north = slick.north_m + rng.normal(0, 1.5)
        if scene.clearance_m(np.array(east), np.array(north)) > 0.4:
            return east, north
