"""The shape and colour of everything that is not water: banks, obstacles and sky."""

from collections.abc import Callable

import numpy as np

from thalweg.arrays import Floats
from thalweg.sim.noise import blend, noise, rgb, smoothstep
from thalweg.sim.scene import BankKind, Look, Obstacle, Scene

HAZE = rgb(0.83, 0.86, 0.89)
_WALL_M = 1.7
_REEDS_M = 2.3
_TREE_LINE_M: dict[BankKind, float] = {"trees": 0.8, "wall": 4.0, "reeds": 6.0, "sand": 7.0}


def bank_height_m(scene: Scene, east: Floats, north: Floats) -> Floats:
    """Zero on the river."""
    inland = scene.inland_m(east, north)
    crowns = 5.5 + 1.8 * noise(east, north, 5.0, 1.0)
    bumps = noise(east, north, 0.5, 1.5)

    def profile(kind: BankKind) -> Floats:
        shapes: dict[BankKind, Callable[[], Floats | float]] = {
            "trees": lambda: np.minimum(inland, 0.5) * (1 + 0.2 * bumps),
            "wall": lambda: _WALL_M,
            "reeds": lambda: _REEDS_M * (0.62 + 0.13 * bumps),
            "sand": lambda: np.minimum(inland * 0.1, 0.8) * (1 + 0.05 * bumps),
        }
        shore = shapes[kind]()
        wood = np.sqrt(np.clip((inland - _TREE_LINE_M[kind]) / 6, 0, 1))
        return np.maximum(shore + wood * (crowns + 0.22 * bumps), 0.01)

    on_left = north > scene.centre_m(east)
    return np.where(on_left, profile(scene.left_bank), profile(scene.right_bank)) * (inland > 0)


def bank_colour(scene: Scene, east: Floats, north: Floats, up: Floats) -> Floats:
    look, inland = scene.look, scene.inland_m(east, north)
    along, rising = east + 0.4 * north, up + 0.3 * inland
    clumps, grain = noise(along, rising, 1.6, 1.6), noise(along, rising, 0.3, 2.0)
    shade = np.exp(0.3 * clumps + 0.27 * grain) * np.minimum(0.55 + 0.12 * up, 1.15)
    leaves = blend(look.foliage, look.foliage * rgb(1.4, 1.15, 0.8), smoothstep(clumps, 0, 2))
    leaves *= shade

    def paint(kind: BankKind) -> Floats:
        if kind == "wall":
            joints = (east % 2.4 < 0.05) | (up % 0.6 < 0.025)
            streaks = noise(along, up * 0.15, 0.5, 1.8)
            shore = look.stone * (1 + 0.08 * streaks + 0.04 * grain - 0.25 * joints)
        elif kind == "reeds":
            stems = np.exp(0.35 * noise(along + 0.08 * up, up * 0.05, 0.2, 2.0)) * (0.6 + 0.4 * up)
            shore = look.foliage * rgb(1.5, 1.25, 1.3) * stems
        else:
            soil = rgb(1.1, 1.0, 0.82) if kind == "sand" else rgb(0.55, 0.47, 0.36)
            shore = look.stone * soil * (1 + 0.12 * grain + 0.06 * clumps)
        shore = shore * (0.55 + 0.45 * smoothstep(up, 0, 0.25 if kind == "wall" else 0.06))
        return np.where((inland > _TREE_LINE_M[kind]), leaves, shore)

    on_left = north > scene.centre_m(east)
    return np.where(on_left, paint(scene.left_bank), paint(scene.right_bank))


def obstacle_height_m(obstacle: Obstacle, east: Floats, north: Floats) -> Floats:
    inside = np.clip(-obstacle.distance_m(east, north) / obstacle.radius_m, 0, 1)
    if obstacle.is_sheer:
        return (inside > 0) * np.float32(obstacle.height_m)
    dome = obstacle.height_m * np.sqrt(inside * (2 - inside))
    return dome if obstacle.kind == "buoy" else dome * (1 + 0.12 * noise(east, north, 0.4, 1.0))


def obstacle_colour(obstacle: Obstacle, grain: Floats, up: Floats) -> Floats:
    light = 0.5 + 0.7 * np.sqrt(np.clip(up / obstacle.height_m, 0, 1))
    roughness = 0.02 if obstacle.kind == "buoy" else 0.2
    return rgb(*obstacle.colour)[:, 0] * (light * np.exp(roughness * grain))


def sky_colour(look: Look, azimuth: Floats, elevation: Floats) -> Floats:
    """Takes a row of azimuths and a column of elevations."""
    rise = np.maximum(elevation, 0)
    reach = np.cos(rise) / (np.sin(rise) + 0.15)
    clouds = noise(reach * np.cos(azimuth), reach * np.sin(azimuth), 0.9, 0.9)
    clear = blend(HAZE, look.zenith, 1 - np.exp(-3.5 * rise))
    cover = smoothstep(clouds + 4 * (look.cloud_cover - 0.5), -0.3, 1.3)
    return blend(clear, (0.95 - 0.06 * np.maximum(clouds, 0)), cover)
