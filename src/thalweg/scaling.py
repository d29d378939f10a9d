"""Bringing an image to a model's size."""

import cv2

from thalweg.arrays import Image


def scale_image(image: Image, size: tuple[int, int]) -> Image:
    """Halves before it interpolates: as smooth as INTER_AREA, which is slow at odd ratios."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return image if image.shape[1::-1] == size else cv2.resize(image, size)


def fit_within(size: tuple[int, int], long_side: int) -> tuple[int, int]:
    """The same shape, no larger than that, with even sides as video needs."""
    scale = min(long_side / max(size), 1)
    return max(round(size[0] * scale / 2), 1) * 2, max(round(size[1] * scale / 2), 1) * 2
