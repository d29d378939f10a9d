"""Still images as upright uint8 RGB."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from PIL import ImageOps

from thalweg.arrays import Image, Mask
from thalweg.errors import ThalwegError, UnreadableImageError, require_file

SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp"}
_UNSUPPORTED = {".heic", ".heif", ".avif", ".jxl", ".dng", ".gpr", ".arw", ".cr2", ".cr3", ".nef"}
_MOST_PIXELS = 250_000_000

# Pillow's own limit would turn away a phone's 200 megapixels.
PIL.Image.MAX_IMAGE_PIXELS = _MOST_PIXELS
warnings.filterwarnings("ignore", category=PIL.Image.DecompressionBombWarning)


def list_images(folder: Path) -> list[Path]:
    """In counting order, so 9.jpg comes before 10.jpg. Hidden files are left out."""
    paths = [p for p in folder.iterdir() if p.suffix.lower() in SUFFIXES and p.name[0] != "."]
    if not paths:
        for complaint in unsupported_in(folder):
            raise ThalwegError(complaint)
        raise ThalwegError(f"{folder}: holds no photos ({', '.join(sorted(SUFFIXES))})")
    return sorted(paths, key=lambda p: re.sub(r"\d+", lambda m: m[0].zfill(20), p.name.lower()))


def unsupported_in(source: Path) -> list[str]:
    """Of a file or a folder. A raw file beside its own JPEG is not missed."""
    paths = sorted(source.glob("[!.]*")) if source.is_dir() else [source]
    read = {path.stem for path in paths if path.suffix.lower() in SUFFIXES}
    missed = (path for path in paths if path.suffix.lower() in _UNSUPPORTED)
    return [
        f"{p}: this kind of photo is not read; save it as JPEG"
        for p in missed
        if p.stem not in read
    ]


@contextmanager
def open_image(path: Path) -> Iterator[PIL.Image.Image]:
    require_file(path)
    try:
        # Given a path, Pillow maps a plain TIFF into memory, and garbles one that is turned.
        with path.open("rb") as file, PIL.Image.open(file) as image:
            if image.width * image.height > _MOST_PIXELS:
                raise PIL.Image.DecompressionBombError
            yield image
    except PIL.UnidentifiedImageError:
        raise UnreadableImageError(f"{path}: not an image, or a damaged one") from None
    except PIL.Image.DecompressionBombError:
        raise UnreadableImageError(f"{path}: is over {_MOST_PIXELS // 10**6} megapixels") from None
    except (OSError, SyntaxError) as error:
        raise UnreadableImageError(f"{path}: {error}") from None


def read_image(path: Path, enough_px: int = 0) -> Image:
    """Given `enough_px`, a JPEG may decode at a fraction of its size whose long side is no less."""
    with open_image(path) as stored:
        if enough_px:
            stored.draft(None, tuple(s * enough_px // max(stored.size) or 1 for s in stored.size))  # type: ignore[arg-type]
        ImageOps.exif_transpose(stored, in_place=True)
        if stored.mode in ("F", "I"):
            raise UnreadableImageError(f"{path}: has 32-bit or signed pixels; save it with 8 or 16")
        if stored.mode.startswith("I;16"):  # Pillow would clip 16-bit grey rather than scale it.
            return cv2.cvtColor((np.asarray(stored) >> 8).astype(np.uint8), cv2.COLOR_GRAY2RGB)
        return np.asarray(stored if stored.mode == "RGB" else stored.convert("RGB"))


def jpeg(pixels: Image, quality: int = 90) -> Mask:
    bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].ravel()
