"""The water in a mosaic, a strip of rows at a time: by a model, or from a ready mask."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import rasterio
from rasterio.warp import reproject
from rasterio.windows import transform as window_transform

from thalweg.arrays import Floats, Image, Mask
from thalweg.errors import ThalwegError
from thalweg.flood.frame import RasterFrame
from thalweg.flood.mosaic import Mosaic
from thalweg.flood.rasters import UNSEEN, open_raster, tiles, water_codes, window_of
from thalweg.inference.cpu import usable_cores
from thalweg.inference.segmenter import Segmenter

Strips = Iterator[tuple[slice, Mask]]  # rows, with 1 for water, 0 for dry or UNSEEN

_STRIDE_SHARE = 0.75
_STRIP_PIXELS = 8_000_000


def modelled_water(mosaic: Mosaic, segmenter: Segmenter) -> Strips:
    """Tiles overlap, and each one's say fades towards its edges, so that no seam shows."""
    shrink = mosaic.shrink
    rows, columns = (-(-side // shrink) for side in mosaic.shape)
    width, height = min(segmenter.size[0], columns), min(segmenter.size[1], rows)
    fading = np.outer(np.bartlett(height + 2)[1:-1], np.bartlett(width + 2)[1:-1]).astype(
        np.float32
    )
    tops, lefts = _starts(rows, height), _starts(columns, width)
    votes = np.zeros((height, columns), np.float32)
    with ThreadPoolExecutor(usable_cores()) as pool:
        for top, following in zip(tops, [*tops[1:], rows], strict=True):
            strip = slice(top * shrink, min((top + height) * shrink, mosaic.shape[0]))
            image, seen = mosaic.read((strip, slice(0, mosaic.shape[1])), shape=votes.shape)
            boxes = [np.s_[:, left : left + width] for left in lefts]
            answers = pool.map(
                _vote, [segmenter] * len(boxes), [image[b] for b in boxes], [seen[b] for b in boxes]
            )
            for box, vote in zip(boxes, answers, strict=True):
                votes[box] += vote * fading
            done = following - top
            piece = max(_STRIP_PIXELS // (shrink * mosaic.shape[1]), 1)
            for start in range(0, done, piece):
                yield _decided(mosaic, votes[start : min(start + piece, done)], top + start)
            votes = np.vstack([votes[done:], np.zeros((done, columns), np.float32)])


def ready_water(path: Path, mosaic: Mosaic, frame: RasterFrame) -> Strips:
    """The mask may be on any grid, or on none if it has the mosaic's size."""
    with open_raster(path) as raster:
        if raster.count != 1:
            raise ThalwegError(f"{path}: has {raster.count} bands; a mask has one")
        is_aligned = raster.shape == frame.shape and (
            not raster.crs or (raster.crs, raster.transform) == (frame.crs, frame.transform)
        )
        if not is_aligned:
            RasterFrame.of(path)
        overlaps, used = False, set[int]()
        for tile in tiles(frame.shape, (max(_STRIP_PIXELS // frame.shape[1], 1), frame.shape[1])):
            if is_aligned:
                values = raster.read(1, window=window_of(tile))
            else:
                values = np.full((tile[0].stop - tile[0].start, frame.shape[1]), np.nan, np.float32)
                reproject(
                    rasterio.band(raster, 1),
                    values,
                    # Tools often declare 0 as nodata so that dry land draws as clear.
                    src_nodata=raster.nodata or 254,
                    dst_transform=window_transform(window_of(tile), frame.transform),
                    dst_crs=frame.crs,
                    dst_nodata=np.nan,
                )
            codes = water_codes(values, raster.nodata, path, used)
            codes[~mosaic.seen(tile, known_water=codes == 1)] = UNSEEN
            overlaps |= bool((codes != UNSEEN).any())
            yield tile[0], codes
    if not overlaps:
        where = "" if is_aligned else f"; {frame.how_far_to(RasterFrame.of(path))}"
        raise ThalwegError(f"{path}: does not overlap {mosaic.path}{where}")


def _decided(mosaic: Mosaic, votes: Floats, top: int) -> tuple[slice, Mask]:
    """At the mosaic's own size."""
    rows = slice(top * mosaic.shrink, min((top + len(votes)) * mosaic.shrink, mosaic.shape[0]))
    votes = cv2.resize(votes, (mosaic.shape[1], rows.stop - rows.start))
    is_known = (votes != 0) & mosaic.seen((rows, slice(0, mosaic.shape[1])))
    return rows, np.where(is_known, votes > 0, np.uint8(UNSEEN))


def _starts(length: int, side: int) -> list[int]:
    return [*range(0, length - side, max(int(side * _STRIDE_SHARE), 1)), length - side]


def _vote(segmenter: Segmenter, image: Image, seen: Mask) -> Floats:
    """Positive for water, negative for land, and zero where there is nothing to go on."""
    if not seen.any():
        return np.zeros(seen.shape, np.float32)
    if not seen.all():
        image = np.where(
            seen[..., None], image, np.uint8(cv2.mean(image, seen.astype(np.uint8))[:3])
        )
    rows, columns = seen.shape
    spare = (0, segmenter.size[1] - rows, 0, segmenter.size[0] - columns)
    found = segmenter.segment(cv2.copyMakeBorder(image, *spare, cv2.BORDER_REFLECT))
    sureness = np.maximum(found.confidence, 128).astype(np.float32) - 127
    # Never quite opposite, so that two tiles' votes cannot cancel.
    return (np.where(found.classes, sureness, -0.9993 * sureness) * (not found.blind))[
        :rows, :columns
    ]
