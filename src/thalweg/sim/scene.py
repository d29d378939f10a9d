"""What is in a simulated river, and exactly where. The river runs east."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from thalweg.arrays import Floats
from thalweg.sim.noise import rgb

BankKind = Literal["trees", "wall", "reeds", "sand"]
ObstacleKind = Literal["log", "rock", "buoy", "post", "pier"]
BANK_KINDS: tuple[BankKind, ...] = ("trees", "wall", "reeds", "sand")
OBSTACLE_KINDS: tuple[ObstacleKind, ...] = ("log", "rock", "buoy", "post")


@dataclass(frozen=True)
class Obstacle:
    """Covers every point within `radius_m` of a line `length_m` long."""

    kind: ObstacleKind
    east_m: float
    north_m: float
    radius_m: float
    height_m: float
    colour: tuple[float, float, float]
    length_m: float = 0.0
    yaw_rad: float = 0.0
    drift_mps: tuple[float, float] = (0.0, 0.0)

    @property
    def is_sheer(self) -> bool:
        return self.kind in ("post", "pier")

    def distance_m(self, east: Floats, north: Floats) -> Floats:
        """To the obstacle's edge; negative inside."""
        east, north = east - self.east_m, north - self.north_m
        cos, sin = float(np.cos(self.yaw_rad)), float(np.sin(self.yaw_rad))
        along = np.maximum(np.abs(east * cos + north * sin) - self.length_m / 2, 0)
        return np.hypot(along, north * cos - east * sin) - self.radius_m


@dataclass(frozen=True)
class Slick:
    """A lobed ellipse of oil: sheen at the rim and, if `thick`, true colour at the heart."""

    east_m: float
    north_m: float
    length_m: float
    width_m: float
    thick: bool = True

    def depth(self, east: Floats, north: Floats) -> Floats:
        """1 at the centre, 0 on the outline, negative outside."""
        along = 2 * (east - self.east_m) / self.length_m
        across = 2 * (north - self.north_m) / self.width_m
        angle = np.arctan2(across, along)
        outline = 1 + 0.12 * np.sin(3 * angle + self.east_m) + 0.07 * np.sin(5 * angle)
        return 1 - np.hypot(along, across) / outline


@dataclass(frozen=True, eq=False)
class Look:
    """Light and colours, as RGB from 0 to 1."""

    water: Floats = field(default_factory=lambda: rgb(0.13, 0.19, 0.14))
    zenith: Floats = field(default_factory=lambda: rgb(0.33, 0.52, 0.86))
    foliage: Floats = field(default_factory=lambda: rgb(0.25, 0.36, 0.14))
    stone: Floats = field(default_factory=lambda: rgb(0.56, 0.54, 0.49))
    cloud_cover: float = 0.45
    ripple_slope: float = 0.022
    ripple_size_m: float = 0.45
    visibility_m: float = 500.0


@dataclass(frozen=True)
class Scene:
    width_m: float = 16.0
    bend_m: float = 4.0
    bend_length_m: float = 130.0
    left_bank: BankKind = "trees"
    right_bank: BankKind = "wall"
    obstacles: tuple[Obstacle, ...] = ()
    slicks: tuple[Slick, ...] = ()
    look: Look = field(default_factory=Look)

    def at(self, time_s: float) -> Scene:
        """With the debris where it has drifted to."""
        drifted = tuple(
            replace(
                each,
                east_m=each.east_m + each.drift_mps[0] * time_s,
                north_m=each.north_m + each.drift_mps[1] * time_s,
            )
            if any(each.drift_mps)
            else each
            for each in self.obstacles
        )
        return replace(self, obstacles=drifted)

    def centre_m(self, east: Floats) -> Floats:
        return self.bend_m * np.sin(east * (2 * np.pi / self.bend_length_m))

    def inland_m(self, east: Floats, north: Floats) -> Floats:
        """How far past the nearer shore a point is, north to south; negative on the river."""
        return np.abs(north - self.centre_m(east)) - self.width_m / 2

    def clearance_m(self, east: Floats, north: Floats) -> Floats:
        """The distance to the nearest bank or obstacle; negative inside one."""
        distances = [obstacle.distance_m(east, north) for obstacle in self.obstacles]
        return np.min([-self.inland_m(east, north), *distances], axis=0)


def random_scene(rng: np.random.Generator, length_m: float = 60.0, slicks: int = 0) -> Scene:
    width_m = rng.uniform(7, 30)
    bend_m, bend_length_m = rng.uniform(0, 9), rng.uniform(90, 220)
    river = Scene(width_m, bend_m, bend_length_m)

    def spot() -> tuple[float, float]:
        east = rng.uniform(3, length_m)
        return east, float(river.centre_m(np.array(east))) + rng.uniform(-0.4, 0.4) * width_m

    left, right = (BANK_KINDS[index] for index in rng.integers(len(BANK_KINDS), size=2))
    obstacles = tuple(_random_obstacle(rng, *spot()) for _ in range(int(length_m * width_m / 45)))
    oil = tuple(
        Slick(*spot(), rng.uniform(3, 12), rng.uniform(2, 6), rng.random() < 0.6)
        for _ in range(slicks)
    )
    return Scene(width_m, bend_m, bend_length_m, left, right, obstacles, oil, _random_look(rng))


def _random_obstacle(rng: np.random.Generator, east: float, north: float) -> Obstacle:
    kind = OBSTACLE_KINDS[rng.integers(len(OBSTACLE_KINDS))]
    natural = rng.uniform(0.15, 0.6) * np.array([1, rng.uniform(0.75, 1), rng.uniform(0.55, 0.9)])
    red, green, blue = (rng.uniform(0.05, 1, 3) if kind == "buoy" else natural).tolist()
    radius_m = rng.uniform(0.1, 0.7 if kind == "rock" else 0.25)
    tallness = {"log": (0.7, 1.3), "rock": (0.5, 1.2), "buoy": (1.2, 2.5), "post": (4, 12)}[kind]
    length_m = {"log": rng.uniform(0.8, 4), "rock": rng.uniform(0, radius_m)}.get(kind, 0.0)
    height_m = radius_m * rng.uniform(*tallness)
    colour = (red, green, blue)
    return Obstacle(kind, east, north, radius_m, height_m, colour, length_m, rng.uniform(0, np.pi))


def _random_look(rng: np.random.Generator) -> Look:
    def between(first: Floats, second: Floats) -> Floats:
        return (first + (second - first) * rng.random()) * rgb(*rng.uniform(0.94, 1.06, 3))

    return Look(
        water=between(rgb(0.04, 0.13, 0.15), rgb(0.33, 0.29, 0.17)),
        zenith=between(rgb(0.25, 0.45, 0.88), rgb(0.62, 0.66, 0.72)),
        foliage=between(rgb(0.13, 0.28, 0.1), rgb(0.42, 0.42, 0.17)),
        stone=between(rgb(0.3, 0.3, 0.28), rgb(0.72, 0.68, 0.6)),
        cloud_cover=rng.random(),
        ripple_slope=float(np.exp(rng.uniform(np.log(0.005), np.log(0.06)))),
        ripple_size_m=rng.uniform(0.25, 0.9),
        visibility_m=rng.uniform(90, 800),
    )
