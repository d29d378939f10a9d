"""Other light, weather and cameras."""

import cv2
import numpy as np
from numpy.random import Generator

from thalweg.arrays import Image, Mask
from thalweg_training.augment.framing import log_uniform


def relight(image: Image, rng: Generator, strength: float) -> Image:
    """`strength` scales the colour changes, which oil can bear less of than water."""
    if rng.random() < 0.75:
        image = _recolour(image, rng, strength)
    if rng.random() < 0.2:
        image = veil(image, rng)
    if rng.random() < 0.2:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.4))
    elif rng.random() < 0.15:
        image = cv2.addWeighted(image, 1.8, cv2.GaussianBlur(image, (0, 0), 1.2), -0.8, 0)
    if rng.random() < 0.15:
        grain = rng.integers(0, int(rng.uniform(4, 18)), image.shape, dtype=np.uint8)
        image = cv2.add(image, grain)
    if rng.random() < 0.15:
        # Sensors and encoders leave dark lines along an edge, which look much like a pole.
        image = image.copy()
        np.rot90(image, int(rng.integers(4)))[: rng.integers(1, 4)] //= int(rng.choice([2, 3, 255]))
    return image


def compress(image: Image, rng: Generator) -> Mask:
    """As a JPEG, whose low qualities stand in for low-bitrate video."""
    quality = int(rng.integers(20, 60) if rng.random() < 0.2 else rng.integers(75, 96))
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]


def decompress(encoded: Mask) -> Image:
    picture = cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED)
    return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB) if picture.ndim == 3 else picture


def _recolour(image: Image, rng: Generator, strength: float) -> Image:
    grey = np.tile([0.3, 0.59, 0.11], (3, 1))
    saturation = 0.0 if rng.random() < 0.04 * strength**3 else np.exp(rng.normal(0, 0.3 * strength))
    mixing = grey + saturation * (np.eye(3) - grey)
    if rng.random() < 0.4:
        hue_axis = np.full(3, rng.normal(0, 0.35 * strength) / np.sqrt(3))
        mixing = cv2.Rodrigues(hue_axis)[0] @ mixing
    exposure = log_uniform(rng, 0.3, 0.7) if rng.random() < 0.05 else np.exp(rng.normal(0, 0.12))
    gains = exposure * np.exp(rng.normal(0, 0.06 * strength, 3))
    levels = np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0, 0.25 * strength)) * gains
    curve = np.clip(levels * 255, 0, 255).astype(np.uint8)[None]
    return cv2.LUT(cv2.transform(image, mixing), curve)


def veil(image: Image, rng: Generator) -> Image:
    """Uneven haze or glare."""
    size = (image.shape[1], image.shape[0])
    cover = np.clip(rng.normal(rng.uniform(0.05, 0.35), 0.12, (3, 4)), 0, 0.65)
    cover = cv2.resize(cover.astype(np.float32), size, interpolation=cv2.INTER_CUBIC)
    return cv2.blendLinear(image, np.full_like(image, rng.integers(150, 256)), 1 - cover, cover)


def rain(image: Image, rng: Generator) -> Image:
    """Falling streaks, and drops on the lens that blur what is behind them."""
    height, width = image.shape[:2]
    streaks, drops = np.zeros((2, height, width), np.float32)
    fall = np.array([rng.normal(0, 0.25), 1]) * rng.uniform(8, 30)
    starts = rng.uniform(0, (width, height), (rng.integers(50, 400), 2))
    cv2.polylines(streaks, np.stack([starts, starts + fall], 1).astype(np.int32), False, (0.3,))
    for centre in rng.integers((width, height), size=(rng.integers(0, 6), 2)).tolist():
        cv2.circle(drops, centre, int(rng.integers(8, 35)), (0.85,), -1)
    streaks, drops = cv2.blur(streaks, (2, 3)), cv2.blur(drops, (9, 9))
    image = cv2.blendLinear(image, np.full_like(image, 210), 1 - streaks, streaks)
    return cv2.blendLinear(image, cv2.blur(image, (15, 15)), 1 - drops, drops)
