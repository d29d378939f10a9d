"""Still images as upright uint8 RGB."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from PIL import ImageOps

from thalweg.arrays import Image
from thalweg.errors import ThalwegError, require_file

SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp"}


def list_images(folder: Path) -> list[Path]:
    """In counting order, so 9.jpg comes before 10.jpg. Hidden files are left out."""
    paths = [p for p in folder.iterdir() if p.suffix.lower() in SUFFIXES and p.name[0] != "."]
    if not paths:
        raise ThalwegError(f"{folder}: holds no photos ({', '.join(sorted(SUFFIXES))})")
    return sorted(paths, key=lambda p: re.sub(r"\d+", lambda m: m[0].zfill(20), p.name.lower()))


@contextmanager
def open_image(path: Path) -> Iterator[PIL.Image.Image]:
    require_file(path)
    try:
        with PIL.Image.open(path) as image:
            yield image
    except PIL.UnidentifiedImageError:
        raise ThalwegError(f"{path}: not an image, or a damaged one") from None
    except (OSError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        raise ThalwegError(f"{path}: {error}") from None


def read_image(path: Path) -> Image:
    with open_image(path) as stored:
        ImageOps.exif_transpose(stored, in_place=True)
        if stored.mode.startswith("I"):  # Pillow would clip 16-bit grey rather than scale it.
            return cv2.cvtColor((np.asarray(stored) >> 8).astype(np.uint8), cv2.COLOR_GRAY2RGB)
        return np.asarray(stored if stored.mode == "RGB" else stored.convert("RGB"))


def scale_image(image: Image, size: tuple[int, int]) -> Image:
    """Halves before it interpolates: as smooth as INTER_AREA, which is slow at odd ratios."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return image if image.shape[1::-1] == size else cv2.resize(image, size)
