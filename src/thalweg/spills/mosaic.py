"""A slick's outline and area, pieced together from looks at it while it drifts."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass, replace

import shapely
from shapely.geometry.base import BaseGeometry

from thalweg.spills.current import Current, shifted

_TOLERANCE = 0.005
# More corners than this would make each look along a long slick slower than the last.
_MOST_CORNERS = 800
_CELL_TOLERANCES = 16
# A look at less than this share of the slick has missed part of it.
_FULL_LOOK = 0.6
_WITHIN_SHARE = 0.7
_COMPACT_FIELDS = 2
_RIM = 0.06  # of a look's size
_HAIR_M, _SLIVER_M2 = 1e-3, 1e-5
_NOTHING = shapely.MultiPolygon()


@dataclass(frozen=True, eq=False)
class Mosaic:
    """Of one look or many. The area is counted on the moving water, not on the map."""

    shape: BaseGeometry
    time_s: float
    area_m2: float
    field: BaseGeometry | None = None  # of the latest look
    is_whole: bool = False  # one look showed all of it
    drift_mps: complex | None = None  # up to the latest look, if it could be measured
    carried_m: complex = 0j  # from where it was first seen

    def then(self, later: Mosaic, current: Current) -> Mosaic:
        """With a later look. One that shows the whole slick replaces it, so no track builds up."""
        seconds, field, new = later.time_s - self.time_s, later.field, later.shape
        if not seconds:
            shape = _union(self.shape, new)
            area_m2 = self.area_m2 + shape.area - self.shape.area
            return replace(
                self, shape=shape, area_m2=area_m2, is_whole=self.is_whole and later.is_whole
            )
        if later.drift_mps is None:
            old, shift_m = _solid(current.followed(self.shape, new, seconds)), 0j
        else:
            old = _solid(shifted(self.shape, shift_m := later.drift_mps * seconds))
        carried = replace(
            later,
            shape=old,
            area_m2=self.area_m2,
            is_whole=self.is_whole,
            carried_m=self.carried_m + shift_m,
        )
        if field is not None and later.is_whole and _is_within(old, field):
            if later.area_m2 < _FULL_LOOK * self.area_m2:
                return replace(carried, shape=_union(old, new))
            moved_m = _centre_m(new) - _centre_m(self.shape) if self.is_whole else shift_m
            return replace(later, carried_m=self.carried_m + moved_m)
        near = _solid(old & _surroundings(new))
        shared_m2, jitter = (near & new).area, _jitter(near, later)
        if self.is_whole and shared_m2 + jitter.area >= _WITHIN_SHARE * new.area:
            return carried
        area_m2 = self.area_m2 + later.area_m2 - shared_m2 - jitter.area
        if shift_m and field is not None and _size_m(old) > _COMPACT_FIELDS * _size_m(field):
            # Small errors would add up along it, so each part stays where it was seen.
            old, jitter = self.shape, _NOTHING
            carried = replace(carried, carried_m=self.carried_m)
        shape = _thinned(
            _union(_solid(old - jitter.buffer(_HAIR_M, quad_segs=1)) if jitter else old, new), field
        )
        return replace(carried, shape=shape, area_m2=area_m2, is_whole=False)


def _surroundings(shape: BaseGeometry) -> BaseGeometry:
    west, south, east, north = shape.bounds
    margin_m = 3 * _RIM * math.sqrt(shape.area)
    return shapely.box(west - margin_m, south - margin_m, east + margin_m, north + margin_m)


def _jitter(old: BaseGeometry, look: Mosaic) -> BaseGeometry:
    """The slivers of `old` that just overhang a new look. Kept, they would fatten the slick."""
    if look.field is None or not old:
        return _NOTHING
    rim_m = _RIM * math.sqrt(look.shape.area)
    rim = look.shape.simplify(rim_m / 4).buffer(rim_m, quad_segs=1)
    redrawn = _solid(rim & look.field.simplify(rim_m / 4).buffer(-rim_m, quad_segs=1))
    # Where the old outline goes on beyond the rim, the look has missed some oil.
    missed = _solid(old - redrawn).simplify(rim_m / 4).buffer(1.5 * rim_m, quad_segs=1)
    return _solid(_solid(old - look.shape) - missed)


def _is_within(shape: BaseGeometry, field: BaseGeometry) -> bool:
    if _size_m(shape) > _COMPACT_FIELDS * _size_m(field):
        return False
    return bool(shape.intersection(field).area >= 0.9 * shape.area)


def _solid(shape: BaseGeometry) -> BaseGeometry:
    """Valid, and without the lines and slivers that overlays leave and the next would trip on."""
    parts = shapely.get_parts(
        shapely.get_parts(shape if shape.is_valid else shapely.make_valid(shape))
    )
    return shapely.multipolygons(parts[shapely.area(parts) > _SLIVER_M2]) or _NOTHING


def _centre_m(shape: BaseGeometry) -> complex:
    return complex(*shape.centroid.coords[0])


def _size_m(shape: BaseGeometry) -> float:
    west, south, east, north = shape.bounds
    return float(max(east - west, north - south))


def _tolerance_m(shape: BaseGeometry) -> float:
    # By its mean width as well, or a long ribbon would be straightened out of its bed.
    return _TOLERANCE * min(math.sqrt(shape.area), 8 * float(shape.area / shape.length))


def _union(one: BaseGeometry, other: BaseGeometry) -> BaseGeometry:
    merged = shapely.union(one, other)
    return _solid(merged.simplify(_tolerance_m(merged))) or other


def _thinned(shape: BaseGeometry, field: BaseGeometry | None) -> BaseGeometry:
    """Coarser out of view, once it has too many corners."""
    if shapely.get_num_coordinates(shape) <= _MOST_CORNERS:
        return shape
    window = shapely.box(*field.bounds) if field else shapely.Polygon()
    behind = coarse = _solid(shape - window)
    cell_m = _CELL_TOLERANCES * _tolerance_m(shape)
    while shapely.get_num_coordinates(coarse) > _MOST_CORNERS / 2:
        coarse = _coarsened(behind, cell_m := 2 * cell_m)
    return _solid(coarse | _solid(shape & window)) or shape


def _coarsened(shape: BaseGeometry, cell_m: float) -> BaseGeometry:
    """Specks and holes keep four corners however much they are simplified, so they go first."""
    specks, parts = defaultdict(list), []
    for part in shapely.get_parts(shape):
        if _size_m(part) < 2 * cell_m:
            specks[tuple(low_m // cell_m for low_m in part.bounds[:2])].append(part)
        elif part.area:
            holes = [ring for ring in part.interiors if _size_m(ring) > cell_m]
            parts.append(shapely.Polygon(part.exterior, holes))
    parts += [shapely.GeometryCollection(each).convex_hull for each in specks.values()]
    return _solid(shapely.union_all(shapely.make_valid(parts)).simplify(cell_m / _CELL_TOLERANCES))
