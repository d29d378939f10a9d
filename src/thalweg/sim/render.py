"""A camera's picture of a scene, with the true class of every pixel."""

from dataclasses import dataclass

import cv2
import numpy as np

from thalweg.arrays import Floats, Image, Mask
from thalweg.geometry.view import View
from thalweg.sim.noise import blend, noise, rgb, smoothstep
from thalweg.sim.panorama import Surroundings
from thalweg.sim.scene import Scene

_THICK_FROM_DEPTH = 0.5
_CRUDE = rgb(0.13, 0.065, 0.03)
_MOUSSE = rgb(0.5, 0.24, 0.08)


@dataclass(frozen=True, eq=False)
class Rendering:
    image: Image
    water: Mask
    oil: Mask
    thick_oil: Mask


def render(scene: Scene, view: View, time_s: float = 0.0) -> Rendering:
    rays = np.nan_to_num(view.lens.rays) @ view.world_from_camera.T.astype(np.float32)
    facing = float(np.arctan2(view.world_from_camera[1, 2], view.world_from_camera[0, 2]))
    azimuth = (np.arctan2(rays[..., 1], rays[..., 0]) - facing + np.pi) % (2 * np.pi)
    azimuth += facing - np.pi
    elevation = np.arcsin(np.clip(rays[..., 2], -1, 1))

    def spanning(low: float, high: float) -> Floats:
        count = max(int((high - low) * max(view.lens.fx, view.lens.fy)), 2)
        return np.linspace(low, high, min(count, 2 * view.lens.width), dtype=np.float32)

    around = Surroundings(scene, view.east_m, view.north_m, spanning(azimuth.min(), azimuth.max()))
    direct = around.seen_from(view.height_m, spanning(elevation.min(), elevation.max() + 0.01))
    mirrored = around.seen_from(-view.height_m, spanning(0.0, 0.1 + abs(elevation.min()))[::2])
    land_share = direct.look_up(direct.is_land[None].astype(np.float32), azimuth, elevation)[0]

    descent = np.maximum(-rays[..., 2], 1e-3)
    east = view.east_m + rays[..., 0] * view.height_m / descent
    north = view.north_m + rays[..., 1] * view.height_m / descent
    depth, thickness = _oil_depths(scene, east, north)
    film = smoothstep(depth, -0.03, 0.05)
    along, across = _ripple_slopes(scene, east, north, time_s) * (1 - 0.7 * film)
    bounce = np.abs(2 * along * np.minimum(0.3 + 5 * descent, 1) - elevation)
    reflection = mirrored.look_up(mirrored.colour, azimuth + 2 * across * descent, bounce)
    fresnel = 0.1 + 0.72 * np.clip(1 - descent - 2 * along, 0, 1) ** 4
    surface = blend(scene.look.water, reflection, fresnel)
    if film.any():
        surface = _oiled(surface, east, north, depth, thickness, film)

    colour = blend(surface, direct.look_up(direct.colour, azimuth, elevation), land_share)
    image = cv2.convertScaleAbs(
        cv2.GaussianBlur(cv2.merge(list(np.maximum(colour, 0))), (3, 3), 0.5), alpha=255
    )
    water = land_share < 0.5
    return Rendering(image, water, water & (depth > 0), water & (thickness > _THICK_FROM_DEPTH))


def _ripple_slopes(scene: Scene, east: Floats, north: Floats, time_s: float) -> Floats:
    size_m, drift = scene.look.ripple_size_m, 0.25 * time_s
    fine = noise(east + drift, 0.6 * north, size_m, 0.6)
    fine += 0.6 * noise(east - drift, 0.7 * north + drift, size_m / 4, 1.0)
    swell = noise(0.8 * east - 0.6 * north - drift, 0.6 * east + 0.8 * north, 4 * size_m)
    cross = noise(north - drift, east, size_m, 0.6)
    return scene.look.ripple_slope * np.stack([fine + 0.6 * swell, cross])


def _oil_depths(scene: Scene, east: Floats, north: Floats) -> tuple[Floats, Floats]:
    """How deep inside any slick each point is, and how deep inside a thick one."""
    depth = thickness = np.full(east.shape, -1, np.float32)
    for slick in scene.slicks:
        inside = slick.depth(east, north)
        depth = np.maximum(depth, inside)
        if slick.thick:
            thickness = np.maximum(thickness, inside + 0.16 * noise(east, north, 0.9, 0.8))
    return depth, thickness


def _oiled(
    surface: Floats, east: Floats, north: Floats, depth: Floats, thickness: Floats, film: Floats
) -> Floats:
    swirl = noise(east + 0.25 * noise(north, east, 1.2), north, 1.1, 0.3)
    # Thin-film interference: each colour peaks at its own film thickness.
    order = (np.maximum(depth, 0) * 11 + 1.7 * swirl) * rgb(0.85, 1.0, 1.2)
    rainbow = 0.2 * np.cos(order + rgb(0, 1.6, 3.2)) * smoothstep(depth, 0.02, 0.2)
    sheen = (surface * 0.95 + 0.11) * (1 + rainbow)
    crude = blend(_CRUDE, _MOUSSE, smoothstep(noise(east, north, 0.5, 1.3), -0.2, 1.6))
    thick = smoothstep(thickness, _THICK_FROM_DEPTH - 0.04, _THICK_FROM_DEPTH + 0.04)
    return blend(blend(surface, sheen, film), crude + 0.2 * surface, thick)
