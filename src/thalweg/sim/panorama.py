"""The land and sky as seen from one point, by azimuth and elevation.

Marching the height field once for each azimuth serves every lens and attitude, and the same
march from below the surface gives the reflections.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from thalweg.arrays import Floats, Mask
from thalweg.sim import land
from thalweg.sim.noise import blend, noise
from thalweg.sim.scene import Scene

_RANGES_M = np.geomspace(0.25, 220, 640, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Panorama:
    colour: Floats
    is_land: Mask
    azimuths: Floats
    elevations: Floats

    def look_up(self, layers: Floats, azimuth: Floats, elevation: Floats) -> Floats:
        columns, rows = (
            (angle - axis[0]) * ((len(axis) - 1) / (axis[-1] - axis[0]))
            for angle, axis in ((azimuth, self.azimuths), (elevation, self.elevations))
        )
        edge = cv2.BORDER_REPLICATE
        return np.stack([cv2.remap(a, columns, rows, cv2.INTER_LINEAR, None, edge) for a in layers])


class Surroundings:
    """Heights around one point on the water, for each azimuth and range."""

    def __init__(self, scene: Scene, east_m: float, north_m: float, azimuths: Floats) -> None:
        self._scene, self._azimuths = scene, azimuths
        self._east = east_m + _RANGES_M[:, None] * np.cos(azimuths)
        self._north = north_m + _RANGES_M[:, None] * np.sin(azimuths)
        self._banks = land.bank_height_m(scene, self._east, self._north)
        self._heights = self._banks.copy()
        self._owners = np.full(self._heights.shape, -1, np.int16)
        for index, obstacle in enumerate(scene.obstacles):
            east, north = obstacle.east_m - east_m, obstacle.north_m - north_m
            range_m, reach_m = np.hypot(east, north), obstacle.radius_m + obstacle.length_m / 2
            rings = np.flatnonzero(np.abs(_RANGES_M - range_m) <= reach_m)
            aside = np.abs(np.cos(azimuths) * north - np.sin(azimuths) * east)
            spokes = np.flatnonzero(aside <= reach_m)
            if len(rings) and len(spokes):
                near = np.ix_(rings, spokes)
                height = land.obstacle_height_m(obstacle, self._east[near], self._north[near])
                self._owners[near] = np.where(
                    height > self._heights[near], index, self._owners[near]
                )
                self._heights[near] = np.maximum(height, self._heights[near])

    def seen_from(self, eye_m: float, elevations: Floats) -> Panorama:
        """A negative eye height gives the view that the water mirrors."""
        rings = _first_hits(self._heights, eye_m, elevations)
        if eye_m < 0:
            # A mirrored ray starts where it leaves the water, so it misses whatever is nearer.
            surfaces_at = np.searchsorted(_RANGES_M, -eye_m / np.tan(elevations + 1e-6))
            too_near = rings < surfaces_at[:, None] - 20
            rings = np.where(too_near, _first_hits(self._banks, eye_m, elevations), rings)
        is_sky = rings == len(_RANGES_M)
        rings = np.minimum(rings, len(_RANGES_M) - 1)
        hit = rings * len(self._azimuths) + np.arange(len(self._azimuths))
        east, north, owners = (a.take(hit) for a in (self._east, self._north, self._owners))
        range_m = _RANGES_M[rings]
        up = np.maximum(eye_m + range_m * np.tan(elevations)[:, None], 0)
        colour = land.bank_colour(self._scene, east, north, up)
        grain = noise(east + north, 2 * up, 0.25, 1.8)
        for index in np.unique(owners[owners >= 0]):
            own = owners == index
            obstacle = self._scene.obstacles[index]
            colour[:, own] = land.obstacle_colour(obstacle, grain[own], up[own])
        colour = blend(land.HAZE, colour, np.exp(-range_m / self._scene.look.visibility_m))
        sky = land.sky_colour(self._scene.look, self._azimuths, elevations[:, None])
        is_land = is_sky | (self._heights.take(hit) > 0)
        return Panorama(np.where(is_sky, sky, colour), is_land, self._azimuths, elevations)


def _first_hits(heights: Floats, eye_m: float, elevations: Floats) -> Floats:
    """For each elevation and azimuth, the first ring that reaches up to the ray."""
    slopes = (heights - eye_m) / _RANGES_M[:, None]
    if eye_m < 0:
        slopes[heights <= 0] = -1
    skyline = np.maximum.accumulate(slopes, axis=0).T.copy()
    rays = np.tan(elevations)
    return np.stack([spoke.searchsorted(rays) for spoke in skyline], axis=1)
