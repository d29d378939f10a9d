"""A stretch of river to get down, and the weather on it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from thalweg.sim.scene import Obstacle, Scene, random_scene

GOAL_M = 22.0
_MOST_DRIFT_MPS = 0.5
_MOST_CURRENT_MPS = 0.4
_MOST_WAVE_RAD = math.radians(5)
_CHANNEL_M = 1.1
_START_CLEARANCE_M = 3.0
# Training draws its scenes from other seeds.
_SEED_FAMILY = 0x7121A15


@dataclass(frozen=True)
class Sinusoid:
    size: float
    period_s: float
    phase: float

    def at(self, time_s: float) -> float:
        return self.size * math.sin(math.tau * time_s / self.period_s + self.phase)


@dataclass(frozen=True)
class Course:
    scene: Scene
    current_mps: complex
    roll: Sinusoid
    pitch: Sinusoid

    @property
    def start_m(self) -> complex:
        return 0j


def random_course(seed: int) -> tuple[Course, np.random.Generator]:
    rng = np.random.default_rng([_SEED_FAMILY, seed])
    scene = random_scene(rng, length_m=GOAL_M + 14)
    current_mps = complex(rng.uniform(-1, 1) * _MOST_CURRENT_MPS, rng.uniform(-0.05, 0.05))
    # One winding channel is left open among the fixed obstacles, so that the goal can be reached.
    east = np.linspace(0, GOAL_M + 2, 120)
    weave = Sinusoid(min(scene.width_m / 2 - 2, 2.5), rng.uniform(25, 50), rng.choice([0, math.pi]))
    north = scene.centre_m(east) + [weave.at(along) for along in east]
    obstacles = []
    for obstacle in (*scene.obstacles, *_piers(scene, rng)):
        if obstacle.kind in ("log", "buoy") and rng.random() < 0.4:
            drift = current_mps + rng.uniform(0.05, 0.25) * np.exp(1j * rng.uniform(0, math.tau))
            drift *= min(_MOST_DRIFT_MPS / abs(drift), 1)
            obstacle = replace(obstacle, drift_mps=(drift.real, drift.imag))
        distances_m = obstacle.distance_m(east, north)
        is_clear = any(obstacle.drift_mps) or distances_m.min() > _CHANNEL_M
        if is_clear and distances_m[0] > _START_CLEARANCE_M:
            obstacles.append(obstacle)
    roll, pitch = (
        Sinusoid(rng.uniform(0, _MOST_WAVE_RAD), rng.uniform(2, 4), rng.uniform(0, math.tau))
        for _ in range(2)
    )
    return Course(replace(scene, obstacles=tuple(obstacles)), current_mps, roll, pitch), rng


def _piers(scene: Scene, rng: np.random.Generator) -> list[Obstacle]:
    """A jetty from one bank, and the piers of a bridge."""
    stone = (0.5, 0.49, 0.45)
    jetty_m, bridge_m = rng.uniform(8, GOAL_M + 6, 2)
    side_m = rng.choice([-1, 1]) * scene.width_m / 2
    north_m = float(scene.centre_m(np.array(jetty_m)) + side_m)
    piers = [Obstacle("pier", jetty_m, north_m, 0.6, 0.7, stone, 0.4 * scene.width_m, math.pi / 2)]
    for share in (-0.22, 0.22) if rng.random() < 0.5 else ():
        north_m = float(scene.centre_m(np.array(bridge_m)) + share * scene.width_m)
        piers.append(Obstacle("pier", bridge_m, north_m, 0.45, 3.5, stone, 2.0))
    return piers
