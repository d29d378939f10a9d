"""New shores for old frames: higher water, quay walls, shadows and sandbars.

The data's banks are mostly far off and green. On a new river the mistakes are at dark walls and
reed beds close by, above a mirror of themselves.
"""

import cv2
import numpy as np
from numpy.random import Generator

from thalweg.arrays import Floats, Image
from thalweg_training.augment.framing import log_uniform
from thalweg_training.data.labels import FRAME_SIZE, Labelled

_WIDTH, _HEIGHT = FRAME_SIZE
_ROWS, _COLUMNS = np.indices((_HEIGHT, _WIDTH), dtype=np.float32)


def reshape_shore(frame: Labelled, rng: Generator) -> Labelled:
    kind = rng.random()
    if kind > 0.55:
        return frame
    frame = frame.resized(FRAME_SIZE)
    water = frame.labels == 1
    # The far shore: where each column's water starts.
    shore = np.where(water.any(axis=0), water.argmax(axis=0), _HEIGHT).astype(np.float32)
    if water.mean() < 0.12 or np.median(shore) < 50:
        return frame
    if kind < 0.14:
        return _raise_water(frame, shore, rng)
    if kind < 0.32:
        return _build_wall(frame, shore, rng)
    return _shade_bank(frame, shore, rng) if kind < 0.43 else _lay_bar(frame, shore, rng)


def mottle(rng: Generator, across_px: float, down_px: float) -> Floats:
    """Smooth noise of about unit spread, the size of a frame."""
    cells = (int(_HEIGHT / down_px) + 2, int(_WIDTH / across_px) + 2)
    return cv2.resize(
        rng.standard_normal(cells, np.float32), FRAME_SIZE, interpolation=cv2.INTER_CUBIC
    )


def _raise_water(frame: Labelled, shore: Floats, rng: Generator) -> Labelled:
    lift = np.interp(_COLUMNS[0], [0, rng.uniform(100, 400), _WIDTH], rng.uniform(3, 30, 3))
    line = cv2.blur(cv2.erode(shore[None], np.ones((1, 15))), (15, 1))[0] - lift.astype(np.float32)
    labels = np.where((line < _ROWS) & (shore + 4 > _ROWS) & (shore < _HEIGHT), 1, frame.labels)
    labels = labels.astype(np.uint8)
    return Labelled(_mirrored(frame, frame.image, line, labels == 1, rng), labels)


def _build_wall(frame: Labelled, shore: Floats, rng: Generator) -> Labelled:
    """A wall across the far end of the river, or running towards the camera on one side."""
    far = float(np.median(shore)) + rng.uniform(0, 12)
    start = rng.uniform(0.2, 0.8) * _WIDTH
    aside = (_COLUMNS[0] - start) * rng.choice([-1, 1]).astype(np.float32)
    is_alongside = rng.random() < 0.55
    growth = np.maximum(aside, 0) * (
        rng.uniform(0.3, 1.3) if is_alongside else rng.uniform(0, 0.06)
    )
    foot = far + growth
    tall = log_uniform(rng, 7, 45) + growth * rng.uniform(0.8, 2.5)
    stands = (aside > 0) | (not is_alongside and rng.random() < 0.6)
    stands = stands & (foot > shore - 3)
    up = (foot - _ROWS) / tall
    along = np.cumsum(40 / tall, dtype=np.float32)
    wall = stands & (up >= 0) & (up <= 1)
    image = np.where(wall[..., None], _masonry(along, up, rng), frame.image)
    labels = np.where(wall | (stands & (up > 1)), 0, frame.labels).astype(np.uint8)
    mirror = _mirrored(frame, image, foot, (labels == 1) & stands, rng)
    return Labelled(mirror, labels)


def _masonry(along: Floats, up: Floats, rng: Generator) -> Image:
    stains = mottle(rng, rng.uniform(2, 12), rng.uniform(20, 120)) * rng.uniform(0.02, 0.14)
    tone = 1 + stains + mottle(rng, 2, 2) * rng.uniform(0.01, 0.1) + mottle(rng, 50, 40) * 0.07
    course = up * rng.uniform(2, 9)
    joints = (along / rng.uniform(6, 60) + np.floor(course) * rng.choice([0, 0.5])) % 1 < 0.07
    joints |= (course % 1 < 0.12) & (rng.random() < 0.5)
    tone *= 1 - rng.uniform(0, 0.5) * joints
    tone *= 1 - rng.uniform(0, 0.65) * (up + stains < rng.uniform(0.05, 0.35))  # the wet mark
    tint = np.array([1 + (warmth := rng.normal(0.03, 0.09)), 1, 1 - 1.3 * warmth], np.float32)
    return cv2.convertScaleAbs(tone[..., None] * tint, alpha=log_uniform(rng, 28, 190))


def _mirrored(frame: Labelled, image: Image, line: Floats, where: Floats, rng: Generator) -> Image:
    """Paints `where` with the reflection, about `line`, of what stands above it."""
    depth = np.maximum(_ROWS - line, 0)
    ripple = log_uniform(rng, 0.15, 4) * (0.4 + depth / 60)
    across = _COLUMNS + ripple * mottle(rng, 40, 2)
    down = np.minimum(line - depth + 1.5 * ripple * mottle(rng, 22, 3), line - 1)
    maps = (across.astype(np.float32), down.astype(np.float32))
    mirror = cv2.remap(image, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    mirror = cv2.GaussianBlur(mirror, (0, 0), rng.uniform(0.4, 1), sigmaY=log_uniform(rng, 0.5, 4))
    body = np.percentile(frame.image[frame.labels == 1][::50], 25, axis=0).astype(np.float32)
    gloss = rng.uniform(0.5, 0.85)
    surface = cv2.convertScaleAbs(mirror * np.float32(gloss) + body * np.float32(0.85 - gloss))
    # Nearer the boat, the frame's own water shows through.
    cover = np.where(frame.labels == 1, np.clip(1.3 - depth / rng.uniform(50, 300), 0, 1), 1)
    cover = cv2.GaussianBlur((cover * where * (depth > 0)).astype(np.float32), (3, 3), 0.7)
    return cv2.blendLinear(image, surface, 1 - cover, cover)


def _shade_bank(frame: Labelled, shore: Floats, rng: Generator) -> Labelled:
    """Deep shadow under an overhang, on the bank and in its reflection alike."""
    reach = rng.uniform(8, 50) * (1 + 0.2 * mottle(rng, 90, 400))
    shadow = np.clip(
        (reach - np.abs(_ROWS - cv2.blur(shore[None], (31, 1)))) / rng.uniform(1, 12), 0, 1
    )
    gain = 1 - rng.uniform(0.4, 0.8) * shadow
    return Labelled(cv2.convertScaleAbs(frame.image * gain[..., None]), frame.labels)


def _lay_bar(frame: Labelled, shore: Floats, rng: Generator) -> Labelled:
    """Sand, mud or gravel lying flat in the water, with no reflection to give it away."""
    far = float(np.median(shore))
    row = far + (_HEIGHT - far) * rng.uniform(0.05, 1)
    half_deep = 4 + (row - far) * rng.uniform(0.1, 0.45)
    half_wide = half_deep * rng.uniform(3, 10)
    aside = _COLUMNS - rng.choice([0, _WIDTH, rng.uniform(0, _WIDTH)]).astype(np.float32)
    inside = 1 - np.hypot(
        aside / half_wide, (_ROWS - row - rng.normal(0, 0.12) * aside) / half_deep
    )
    inside += 0.13 * mottle(rng, half_wide / 2, half_deep / 2) + 0.03 * mottle(rng, 9, 3)
    stone_px = rng.uniform(1.5, 7)
    stones = mottle(rng, 1.6 * stone_px, stone_px)
    relief = np.tanh(stones - np.roll(stones, 2, axis=0)) * log_uniform(rng, 0.03, 0.3)
    tone = 1 + relief + 0.05 * mottle(rng, 1.5, 1.2) + 0.06 * mottle(rng, 40, 10)
    tone *= 1 - rng.uniform(0.15, 0.5) * np.clip(1 - inside / 0.15, 0, 1)  # the wet rim
    warmth = rng.uniform(0.03, 0.2)
    tint = np.array([1 + warmth, 1, 1 - 1.4 * warmth], np.float32)
    ground = cv2.convertScaleAbs(tone[..., None] * tint, alpha=rng.uniform(70, 190))
    bar = (inside > 0) & (frame.labels == 1)
    if not bar.any() or cv2.absdiff(ground, frame.image)[bar].max(axis=1).mean() < 25:
        return frame
    cover = cv2.GaussianBlur(bar.astype(np.float32), (3, 3), 0.7)
    return Labelled(cv2.blendLinear(frame.image, ground, 1 - cover, cover), frame.labels * ~bar)


def glitter(frame: Labelled, rng: Generator) -> Labelled:
    """Sun glints, or the sky breaking through a dark reflection: bright, and still water."""
    if rng.random() > 0.15:
        return frame
    size_px = rng.uniform(1.5, 4)
    path = mottle(rng, rng.uniform(60, 200), 200) * 0.6 - rng.uniform(1.9, 2.8)
    glints = np.clip(4 * (mottle(rng, size_px * rng.uniform(1.5, 6), size_px) + path), 0, 1)
    cover = glints * cv2.erode((frame.labels == 1).view(np.uint8), np.ones((9, 9), np.uint8))
    light = np.full_like(frame.image, rng.integers(190, 256))
    return Labelled(cv2.blendLinear(frame.image, light, 1 - cover, cover), frame.labels)
