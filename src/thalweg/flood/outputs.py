"""The flood's rasters and vectors, as files that any GIS opens."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
import shapely
from pyogrio import raw
from shapely.affinity import translate
from shapely.geometry.base import BaseGeometry

from thalweg.arrays import Floats
from thalweg.flood.frame import RasterFrame
from thalweg.flood.rasters import window_of
from thalweg.flood.roads import Verdict
from thalweg.geometry.geodesy import cut_at_antimeridian


def write_cog(
    path: Path,
    frame: RasterFrame,
    strips: Iterable[tuple[slice, Floats]],
    dtype: str,
    nodata: float,
) -> None:
    """A cloud-optimised GeoTIFF can only be copied from a finished file."""
    draft, (height, width) = path.with_suffix(".draft.tif"), frame.shape
    layout = {"compress": "zstd", "zstd_level": 1, "bigtiff": "if_safer"}
    with rasterio.open(
        draft, "w", "GTiff", width, height, 1, frame.crs, frame.transform, dtype, nodata, **layout
    ) as raster:
        for rows, values in strips:
            raster.write(values, 1, window=window_of((rows, slice(0, width))))
    rasterio.shutil.copy(
        draft,
        path,
        driver="COG",
        compress="deflate",
        level=2,
        resampling="nearest",
        num_threads="all_cpus",
        bigtiff="if_safer",
    )
    draft.unlink()


def write_vectors(
    path: Path,
    frame: RasterFrame,
    outlines: Sequence[BaseGeometry],
    verdicts: Sequence[Verdict] | None,
) -> None:
    """`outlines` are in pixels."""

    def write(
        layer: str, kind: str, shapes: Sequence[BaseGeometry], columns: dict[str, Floats]
    ) -> None:
        blobs = shapely.to_wkb(np.array(shapes, object))
        raw.write(
            str(path), blobs, [*columns.values()], [*columns], layer=layer, driver="GPKG",
            geometry_type=kind, crs="EPSG:4326", promote_to_multi=kind.startswith("Multi"),
            dataset_options={"VERSION": "1.3"},
        )  # fmt: skip

    shapes = shapely.get_parts(
        np.array([*map(cut_at_antimeridian, frame.on_earth(np.array(outlines, object)))], object)
    )
    areas_m2 = shapely.area(shapely.transform(shapes, frame.pixels)) * frame.pixel_m2
    write("water", "Polygon", shapes, {"area_m2": areas_m2.round(1)})
    if verdicts is not None:
        columns = {
            name: np.array([getattr(verdict.road, name) for verdict in verdicts], object)
            for name in ("id", "name", "highway", "structure")
        }
        columns["status"] = np.array([verdict.status for verdict in verdicts], object)
        for name in ("length_m", "flooded_m", "unseen_m", "max_depth_m"):
            columns[name] = np.array([getattr(verdict, name) for verdict in verdicts], float).round(
                2
            )
        write("roads", "MultiLineString", [_cut(v.road.line) for v in verdicts], columns)


def _cut(line: BaseGeometry) -> BaseGeometry:
    """At the antimeridian, or a GIS would draw it round the world."""
    west, _, east, _ = line.bounds
    if east - west < 180 and -180 <= west <= east <= 180:
        return line
    whole = shapely.transform(line, lambda at: np.column_stack([at[:, 0] % 360, at[:, 1]]))
    sides = [shapely.clip_by_rect(translate(whole, turn), -180, -90, 180, 90) for turn in (0, -360)]
    return shapely.MultiLineString([part for part in shapely.get_parts(sides) if part.length])
