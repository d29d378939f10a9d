"""Puts obstacles on the water: real ones cut from other frames, and shapes filled with bank."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.random import Generator

from thalweg.arrays import Floats, Image, Mask
from thalweg_training.augment.framing import log_uniform
from thalweg_training.data.labels import Labelled

# An obstacle that cannot be seen would teach the network to invent them.
_LEAST_CONTRAST = 22
_SHAPE_PX = 128


class ObstacleStock:
    def __init__(self, frames: Iterable[Labelled], rng: Generator) -> None:
        self._cutouts: list[tuple[Image, Floats]] = []
        self._textures: list[Image] = []
        for frame in frames:
            self._cutouts += _cutouts(frame)
            self._textures += _bank_textures(frame, rng)

    def scatter(self, frame: Labelled, rng: Generator) -> Labelled:
        frame = Labelled(frame.image.copy(), frame.labels.copy())
        spots = np.argwhere(frame.labels[::4, ::4] == 1) * 4
        if len(spots) < 100 or not self._textures:
            return frame
        for _ in range(rng.integers(1, 7)):
            # Spots run top to bottom. Most real obstacles are far off; a near speck is a leaf.
            nearness = rng.random() ** 2
            row, column = spots[int(nearness * len(spots))]
            length_px = log_uniform(rng, 7 + 30 * nearness, 45 + 330 * nearness)
            paste(frame, *self._pick(length_px, rng), int(row), int(column), rng)
        return frame

    def _pick(self, length_px: float, rng: Generator) -> tuple[Image, Floats]:
        if self._cutouts and length_px < 110 and rng.random() < 0.45:
            colour, cover = self._cutouts[rng.integers(len(self._cutouts))]
        else:
            cover = _silhouette(rng, length_px)
            colour = self._paint(cover.shape, length_px, rng)
        scale = length_px / max(cover.shape)
        size = (max(round(cover.shape[1] * scale), 3), max(round(cover.shape[0] * scale), 3))
        colour, cover = (cv2.resize(a, size, interpolation=cv2.INTER_AREA) for a in (colour, cover))
        return (colour[:, ::-1], cover[:, ::-1]) if rng.random() < 0.5 else (colour, cover)

    def _paint(self, shape: tuple[int, ...], length_px: float, rng: Generator) -> Image:
        texture = cv2.resize(self._textures[rng.integers(len(self._textures))], shape[::-1])
        colour = texture.astype(np.float32)
        style = rng.random()
        if style < 0.45:
            earth = rng.uniform(35, 200) * np.array(
                [1, rng.uniform(0.8, 1), rng.uniform(0.6, 0.95)]
            )
            grain = colour.mean(axis=2, keepdims=True) + 10
            colour = earth * (grain / grain.mean()) ** rng.uniform(0.3, 1)
        elif style < 0.7 and length_px < 60:
            paint = rng.uniform(0, 255, 3) if rng.random() < 0.5 else rng.choice([25.0, 230.0])
            colour = 0.15 * colour + 0.85 * paint
        light = np.linspace(rng.uniform(1, 1.3), rng.uniform(0.5, 1), shape[0])[:, None, None]
        return np.clip(colour * light, 0, 255).astype(np.uint8)


def _cutouts(frame: Labelled) -> list[tuple[Image, Floats]]:
    _, regions, stats, _ = cv2.connectedComponentsWithStats((frame.labels != 1).astype(np.uint8))
    found = []
    for index, (left, top, width, height, _) in enumerate(stats[1:], start=1):
        box = np.s_[top : top + height, left : left + width]
        body = (regions[box] == index) & (frame.labels[box] == 0)
        afloat = top > 0 and left > 0 and left + width < frame.labels.shape[1]
        if afloat and 60 < body.sum() < 12_000:
            found.append((frame.image[box].copy(), body.astype(np.float32)))
    return found


def _bank_textures(frame: Labelled, rng: Generator) -> list[Image]:
    inland = cv2.distanceTransform(np.pad(frame.labels != 1, 1).view(np.uint8), cv2.DIST_C, 3)
    ashore = cv2.distanceTransform((frame.labels != 1).astype(np.uint8), cv2.DIST_C, 3)
    spots = np.argwhere((inland[1:-1, 1:-1] > 14) & (ashore < 60))
    patches = []
    for row, column in rng.choice(spots, 2) if len(spots) else []:
        half = min(int(inland[row + 1, column + 1]), 60) - 1
        patches.append(frame.image[row - half : row + half, column - half : column + half].copy())
    # Sky is smooth or bright.
    return [p for p in patches if cv2.Laplacian(p, cv2.CV_32F).std() > 12 and p.mean() < 165]


def _silhouette(rng: Generator, length_px: float) -> Floats:
    canvas = np.zeros((_SHAPE_PX, _SHAPE_PX), np.uint8)
    thinnest = int(np.ceil(3.5 * _SHAPE_PX / length_px))
    kind = rng.choice(["rock", "log", "post", "branch"], p=[0.45, 0.25, 0.12, 0.18])
    if kind == "rock" or length_px < 14:
        angle = np.sort(rng.uniform(0, 2 * np.pi, 22))
        outline = 50 * (1 + rng.normal(0, 0.08, 22)) * np.array([np.cos(angle), np.sin(angle)])
        outline[1] = np.minimum(outline[1], 20) * rng.uniform(0.3 if length_px > 20 else 0.8, 1.3)
        cv2.fillPoly(canvas, [(outline.T + 64).astype(np.int32)], (1,))
    elif kind == "branch":
        tips = [np.array([64.0, 110.0])]
        for _ in range(rng.integers(3, 12)):
            start = tips[rng.integers(len(tips))]
            tips.append(start + rng.uniform((-45, -40), (45, 5)))
            _stroke(canvas, start, tips[-1], max(thinnest, int(rng.integers(2, 8))))
    else:
        lean = rng.normal(0, 0.18) if kind == "log" else rng.normal(np.pi / 2, 0.08)
        half = 55 * np.array([np.cos(lean), np.sin(lean)])
        _stroke(canvas, 64 - half, 64 + half, max(thinnest, int(rng.integers(5, 22))))
    left, top, width, height = cv2.boundingRect(canvas)
    return canvas[top : top + height, left : left + width].astype(np.float32)


def _stroke(canvas: Mask, start: Floats, end: Floats, thickness: int) -> None:
    cv2.line(canvas, start.astype(int).tolist(), end.astype(int).tolist(), (1,), thickness)


def paste(
    frame: Labelled, colour: Image, cover: Floats, foot: int, centre: int, rng: Generator
) -> None:
    height, width = cover.shape
    # The lower half of the sprite is its rippled reflection, which stays labelled water.
    rows, columns = np.indices((2 * height, width), dtype=np.float32)
    below = rows >= height
    sway = rng.normal(0, rng.uniform(0.005, 0.09) * width, (2 * height, 1)).astype(np.float32)
    source = (columns + sway * below, np.where(below, 2 * height - 1 - rows, rows))
    colour = cv2.remap(colour, *source, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    cover = cv2.GaussianBlur(cv2.remap(cover, *source, cv2.INTER_LINEAR), (3, 3), 0.55)
    cover[height:] *= rng.uniform(0, 0.9) * np.linspace(1, rng.uniform(0, 0.8), height)[:, None]
    cover[height:] *= np.clip(rng.normal(0.9, rng.uniform(0, 0.6), (height, 1)), 0, 1)

    top, left = foot - height, centre - width // 2
    target = np.s_[max(top, 0) : foot + height, max(left, 0) : left + width]
    image, labels = frame.image[target], frame.labels[target]
    shown = np.s_[max(-top, 0) :, max(-left, 0) :]
    colour, cover, below = (
        a[shown][: len(labels), : labels.shape[1]] for a in (colour, cover, below)
    )
    body = (cover > 0.4) & ~below
    if body.sum() < 12 or cv2.absdiff(colour, image)[body].max(axis=1).mean() < _LEAST_CONTRAST:
        return
    cover = cover * (~below | (labels == 1))
    image[:] = image + (colour.astype(np.float32) - image) * cover[..., None]
    labels[body] = 0
