"""Drives a `Pipeline` east across open water, with exact masks of round obstacles."""

from functools import lru_cache

import numpy as np

import thalweg
from helpers import ground_points, view_of
from thalweg.geometry.geodesy import LocalFrame
from thalweg.geometry.lens import Lens

DATUM = LocalFrame(40, 10)
START_S = 1748768400.0
LENS = Lens.from_field_of_view(256, 192, 80)
CAMERA = {"horizontal_fov_deg": 80, "height_m": 0.5, "pitch_deg": 0}
_TEXTURE = np.random.default_rng(0).integers(40, 220, (24, 32, 3), np.uint8)


def boat(log=None, camera=None, **settings):
    """With no model, for masks of the test's own."""
    return thalweg.Pipeline({"camera": CAMERA | (camera or {}), **settings}, log, segmenters={})


def picture(index):
    """Sharp, bright, and unlike its neighbours."""
    return np.roll(_TEXTURE, index, axis=1).repeat(8, axis=0).repeat(8, axis=1)


@lru_cache(maxsize=256)
def water_at(east_m, discs=(), **camera):
    """Each disc is east, north and radius."""
    east, north = ground_points(view_of(LENS, east_m, **camera))
    water = np.isfinite(east)
    for centre_east, centre_north, radius in discs:
        water &= ~(np.hypot(east - centre_east, north - centre_north) < radius)
    return water


def report(pipeline, time_s, east_m=0.0, north_m=0.0):
    pipeline.add_fix(START_S + time_s, *DATUM.to_degrees(east_m, north_m))
    pipeline.add_attitude(START_S + time_s, 0, 0, 90)


def step(pipeline, index, east_m=0.0, discs=(), **camera):
    """One frame of ten a second, with its pose."""
    report(pipeline, index / 10, east_m)
    return pipeline.process(None, START_S + index / 10, water_at(east_m, discs, **camera))


def settled(pipeline=None, discs=(), frames=5):
    pipeline = pipeline or boat()
    return pipeline, [step(pipeline, index, 0.0, discs) for index in range(frames)][-1]


def free_cells(result):
    """As a set of places in the window, which is centred on the boat."""
    return set(np.flatnonzero(result.grid.cells == thalweg.FREE).tolist())


def kinds(result):
    return [fault.kind for fault in result.faults]
