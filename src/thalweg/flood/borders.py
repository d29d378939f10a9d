"""Finds the borders and holes that a mosaic is filled with and does not declare."""

import math
from enum import IntEnum

import cv2
import numpy as np

from thalweg.arrays import Floats, Mask

# Differences of colour, in levels of an 8-bit picture.
_SAME, _NEAR, _DISTINCT, _RINGING = 0.5, 6, 20, 32
_JPEG_BLOCK_PX = 16
_LEAST_RIM_SHARE = 0.05
_LEAST_PATCH_M2, _LEAST_PATCH_CELLS = 25, 25
_LARGEST_ROOF_M2 = 1000
# Compression makes smaller patches of one colour out of tarmac and fields.
_LEAST_FLAT_CELLS, _LEAST_SOFT_FLAT_M2, _LEAST_SOFT_FLAT_CELLS = 64, 200, 400
_SQUARE = np.ones((3, 3), np.uint8)


class Cover(IntEnum):
    """What a cell of a mosaic shows, in rising order of doubt."""

    PICTURE = 0
    BLANK = 1  # a plain roof, glare, deep shadow, or perhaps a small or feathered hole
    FILL = 2  # unless a ready mask calls it water, which can be as plain
    BORDER = 3


def cover_of(colours: Floats, is_declared_seen: Mask, cell_px: float, cell_m2: float) -> Mask:
    """A `Cover` for each cell of a thumbnail, which is rows by columns by RGB at any bit depth."""
    cover = np.zeros(colours.shape[:2], np.uint8)
    level, white = 1.0, 255.0
    if colours.dtype != np.uint8:
        is_number = np.abs(colours).max(axis=2) < 1e30
        cover[~is_number & is_declared_seen] = Cover.BORDER
        is_declared_seen = is_declared_seen & is_number
        colours = np.maximum(np.where(is_number[..., None], colours, 0), 0).astype(np.float32)
        level, white = _level_and_white(colours)
    search = _Search(colours, is_declared_seen, level, cell_px, cell_m2)
    if not _inside(search.seen & ~search.near((0, 0, 0)) & ~search.near((white,) * 3)).any():
        return cover  # with no picture, there is no border to one
    for grey in (0, white):
        np.maximum(cover, search.black_or_white(grey), out=cover)
    for colour in search.rim_colours(cover == Cover.PICTURE):
        np.maximum(cover, search.coloured(colour, cover < Cover.FILL), out=cover)
    is_open = (cover < Cover.FILL) & ~search.near((0, 0, 0), _SAME)
    return np.maximum(cover, search.flat_holes(is_open & ~search.near((white,) * 3, _SAME)))


class _Search:
    def __init__(
        self, colours: Floats, seen: Mask, level: float, cell_px: float, cell_m2: float
    ) -> None:
        self.seen, self._colours, self._level, self._cell_m2 = seen, colours, level, cell_m2
        self._block_cells = math.ceil(_JPEG_BLOCK_PX / cell_px)
        self._blend_cells = 1 if cell_px == 1 else 2  # a thumbnail blends fill and picture too
        self._roof_cells = _LARGEST_ROOF_M2 / cell_m2
        self._rim = seen & ~_inside(_inside(seen))
        red, green, blue = cv2.split(cv2.morphologyEx(colours, cv2.MORPH_GRADIENT, _SQUARE))
        self._is_rough = (red > 0) | (green > 0) | (blue > 0)

    def near(self, colour: tuple[float, ...], levels: float = _NEAR) -> Mask:
        reach = levels * self._level
        if self._colours.dtype == np.uint8:
            reach = int(reach)
        low, high = np.subtract(colour, reach, dtype=float), np.add(colour, reach, dtype=float)
        return (cv2.inRange(self._colours, low, high) > 0) & self.seen

    def black_or_white(self, grey: float) -> Mask:
        """Fill is pure and ends abruptly, where glare and shadow fade into the picture."""
        colour = (grey,) * 3
        patches = _Patches(self.near(colour))
        if not len(patches.cells):
            return np.zeros(self.seen.shape, np.uint8)
        is_pure = patches.share(self.near(colour, _SAME)) > 0.5
        gap_cells = self._block_cells // 3 + 1
        is_abrupt = patches.mean_around(~self.near(colour, _DISTINCT), gap_cells) > 0.5
        rim_shares = self._rim_shares(patches)
        # The more of the rim it takes up, the noisier or more feathered a border may be.
        is_border = (
            _lines_rim(rim_shares * (is_pure & is_abrupt), _LEAST_RIM_SHARE)
            | _lines_rim(rim_shares * is_abrupt, 4 * _LEAST_RIM_SHARE)
            | _lines_rim(rim_shares, 8 * _LEAST_RIM_SHARE)
        )
        is_patch, is_large = self._is_patch(patches), patches.cells > self._roof_cells
        if grey:
            is_hole = is_patch & is_abrupt & is_large & is_pure
            if (is_hole & ~is_border).any():  # glare goes on fading further out
                shade = grey - self._colours[..., 1]
                close, far = (patches.mean_around(shade, n * gap_cells) for n in (1, 3))
                is_hole &= close > 0.7 * far
        else:
            is_hole = is_patch & is_abrupt & (is_large | (is_pure & is_border.any()))
        kinds = np.select(
            [is_border & is_abrupt, is_border | is_hole, is_patch],
            [Cover.BORDER, Cover.FILL, Cover.BLANK],
        )
        return self._with_fringe(patches.painted(kinds), colour)

    def rim_colours(self, is_picture: Mask) -> list[tuple[float, ...]]:
        """Those that long stretches of the rim have exactly."""
        rim = self._colours[self._rim & is_picture]
        colours, counts = np.unique(rim, axis=0, return_counts=True)
        is_common = counts > _LEAST_RIM_SHARE * np.count_nonzero(self._rim)
        return [tuple(colour) for colour in colours[is_common].tolist()]

    def coloured(self, colour: tuple[float, ...], is_open: Mask) -> Mask:
        """Still water may have one colour too, but it lies among others that are nearly that."""
        patches = _Patches(self.near(colour, _SAME))
        is_border = _lines_rim(self._rim_shares(patches), _LEAST_RIM_SHARE)
        border, rest = patches.painted(is_border) > 0, self.seen & ~self.near(colour)

        def ring(cells: int) -> Mask:
            return _grown(border, cells + 1) & ~_grown(border, cells) & self.seen

        is_abrupt = _share(rest, ring(0)) > 0.7 or (
            _share(rest, ring(self._block_cells)) > 0.7
            and _share(~self.near(colour, _DISTINCT), ring(self._block_cells)) > 0.5
        )
        if not is_abrupt or self._is_drawing(rest & is_open):
            return np.zeros(self.seen.shape, np.uint8)
        kinds = Cover.FILL * (is_border | self._is_patch(patches))
        return self._with_fringe(patches.painted(kinds), colour)

    def flat_holes(self, is_open: Mask) -> Mask:
        """Patches of exactly one colour, whatever it is and wherever in `is_open` they lie."""
        is_open = is_open & self.seen
        patches = _Patches(is_open & ~self._is_rough)
        is_patch = self._is_patch(patches) & (patches.cells >= _LEAST_FLAT_CELLS)
        if not is_patch.any():
            return np.zeros(self.seen.shape, np.uint8)
        own = patches.colours(self._colours)

        def shares_around(gap_cells: int) -> list[Floats]:
            """Of each patch's ring: what is not near its colour, is distinct, and is rough."""
            ring, index = patches.beyond(gap_cells, is_open)
            levels = np.abs(self._colours[ring] - own[index].astype(np.float32)).max(axis=1)
            tests = (levels > _NEAR * self._level, levels > _DISTINCT * self._level)
            return [patches.means(index, test) for test in (*tests, self._is_rough[ring])]

        is_crisp = shares_around(self._blend_cells)[0] > 0.7
        unlike, distinct, rough = shares_around(self._block_cells + self._blend_cells)
        is_abrupt = is_crisp | ((unlike > 0.7) & (distinct > 0.5))
        # Calm water, and the other holes, are no sign of a drawing.
        if self._is_drawing(is_open & (patches.painted(is_patch & is_crisp & (rough > 0.7)) == 0)):
            is_patch &= rough > 0.7
        is_wide = patches.cells >= max(_LEAST_SOFT_FLAT_M2 / self._cell_m2, _LEAST_SOFT_FLAT_CELLS)
        is_hole = is_patch & is_abrupt & (patches.cells > self._roof_cells)
        cover = cv2.dilate(
            patches.painted(Cover.BLANK * (is_patch & (is_crisp | is_wide))), _SQUARE
        )
        for colour in np.unique(own[is_hole], axis=0):
            holes = patches.painted(Cover.FILL * (is_hole & (own == colour).all(axis=1)))
            holes = self._with_fringe(cv2.dilate(holes, _SQUARE), tuple(colour.tolist()))
            np.maximum(cover, holes, out=cover)
        return cover

    def _is_drawing(self, where: Mask) -> bool:
        """In a drawing, every colour is plain."""
        return _share(self._is_rough, where) < 0.5

    def _rim_shares(self, patches: "_Patches") -> Floats:
        return patches.share(self._rim) * patches.cells / np.count_nonzero(self._rim)

    def _is_patch(self, patches: "_Patches") -> Mask:
        return patches.cells >= max(_LEAST_PATCH_M2 / self._cell_m2, _LEAST_PATCH_CELLS)

    def _with_fringe(self, cover: Mask, colour: tuple[float, ...]) -> Mask:
        """Compression ripples the fill beside the picture, and resampling blends the two."""
        fill = np.where(cover >= Cover.FILL, cover, np.uint8(Cover.PICTURE))
        if not fill.any():
            return cover
        pure = _grown(_inside(self.near(colour, _SAME))) & (fill > 0)
        beside, rippled = _grown(pure) & ~pure & self.seen, self.near(colour, _RINGING)
        is_crisp = _share(self.near(colour), beside) < 0.2 and _share(rippled, beside) < 0.7
        if not (pure.any() and is_crisp):
            rippled = _grown(rippled) & self.seen
            for _ in range(self._block_cells):
                fill = cv2.dilate(fill, _SQUARE) * rippled
        return np.maximum(cover, cv2.dilate(fill, _SQUARE, iterations=self._blend_cells))


class _Patches:
    """The connected parts of a mask, less its specks and threads."""

    def __init__(self, mask: Mask) -> None:
        solid = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _SQUARE)
        _, self._labels, measures, _ = cv2.connectedComponentsWithStats(solid)
        self.cells = measures[1:, cv2.CC_STAT_AREA]

    def share(self, mask: Mask) -> Floats:
        """Of each patch, that lies in the mask."""
        return self._counts(self._labels[mask]) / self.cells

    def mean_around(self, values: Floats, gap_cells: int) -> Floats:
        """On a ring at that distance from each patch."""
        within = cv2.dilate(self._labels.astype(np.float32), _SQUARE, iterations=gap_cells)
        outer = cv2.dilate(within, _SQUARE)
        ring = (within == 0) & (outer > 0)
        return self.means(outer[ring] - 1, values[ring])

    def beyond(self, gap_cells: int, among: Mask) -> tuple[tuple[Floats, Floats], Floats]:
        """The cells that far out from each patch, though they be another's; and whose they are."""
        labels, found = self._labels, []
        edge = np.nonzero((labels > 0) & ~_inside(labels > 0))
        last = np.c_[list(labels.shape)] - 1
        for step in np.array([(0, 1), (0, -1), (1, 0), (-1, 0)])[..., None]:
            near, far = (tuple(np.clip(edge + n * step, 0, last)) for n in (1, gap_cells + 1))
            is_out = (labels[near] == 0) & (labels[far] != labels[edge]) & among[far]
            found.append(np.array([*far, labels[edge] - 1])[:, is_out])
        rows, columns, index = np.hstack(found)
        return (rows, columns), index

    def means(self, index: Floats, values: Floats) -> Floats:
        return self._counts(index + 1, values) / np.maximum(self._counts(index + 1), 1)

    def colours(self, picture: Floats) -> Floats:
        """Of some cell of each patch."""
        found, inside = np.zeros((len(self.cells) + 1, 3), picture.dtype), self._labels > 0
        inside[1:] &= self._labels[1:] != self._labels[:-1]  # the top edges are enough
        found[self._labels[inside]] = picture[inside]
        return found[1:]

    def painted(self, values: Floats) -> Mask:
        return np.append(0, values).astype(np.uint8)[self._labels]

    def _counts(self, labels: Floats, weights: Floats | None = None) -> Floats:
        return np.bincount(labels.astype(np.int32), weights, len(self.cells) + 1)[1:]


def _level_and_white(colours: Floats) -> tuple[float, float]:
    """What an 8-bit picture's 1 and 255 come to. White fill may be far brighter than the rest."""
    green, brightest = colours[..., 1], float(colours.max())
    varied = green[:, 1:][green[:, 1:] != green[:, :-1]]
    level = (float(np.percentile(varied, 90)) if len(varied) else brightest) / 200
    # White has every bit set, however many are in use. Without it, nothing comes near white.
    white = 2.0 ** math.ceil(math.log2(max(brightest, 1) + 1)) - 1
    return level, brightest if brightest > 0.995 * white else 2 * white


def _lines_rim(rim_shares: Floats, least: float) -> Mask:
    """The patches on the rim, if together they take up that much of it."""
    return (rim_shares > 0) & (rim_shares.sum() > least)


def _share(mask: Mask, of: Mask) -> float:
    return int(np.count_nonzero(mask & of)) / max(int(np.count_nonzero(of)), 1)


def _grown(mask: Mask, cells: int = 1) -> Mask:
    return cv2.dilate(mask.view(np.uint8), _SQUARE, iterations=cells).view(bool)


def _inside(mask: Mask) -> Mask:
    return cv2.erode(mask.view(np.uint8), _SQUARE, borderValue=0).view(bool)
