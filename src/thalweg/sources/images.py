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
from thalweg.errors import ThalwegError, UnreadableImageError, require_file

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
        raise UnreadableImageError(f"{path}: not an image, or a damaged one") from None
    except (OSError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        raise UnreadableImageError(f"{path}: {error}") from None


def read_image(path: Path, enough_px: int = 0) -> Image:
    """Given `enough_px`, a JPEG may decode at a fraction of its size whose long side is no less."""
    with open_image(path) as stored:
        if enough_px:
            stored.draft(None, tuple(s * enough_px // max(stored.size) or 1 for s in stored.size))  # type: ignore[arg-type]
        ImageOps.exif_transpose(stored, in_place=True)
        if stored.mode.startswith("I"):  # Pillow would clip 16-bit grey rather than scale it.
            return cv2.cvtColor((np.asarray(stored) >> 8).astype(np.uint8), cv2.COLOR_GRAY2RGB)
        return np.asarray(stored if stored.mode == "RGB" else stored.convert("RGB"))
