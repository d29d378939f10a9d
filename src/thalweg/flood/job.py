"""The flood job: a mosaic in; water, level, depth and roads out."""

import math
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rasterio

from thalweg import results_folder
from thalweg.errors import ThalwegError
from thalweg.file_names import printable, utf8_alias
from thalweg.flood import control_points, outputs
from thalweg.flood.extent import flood_of, outlines
from thalweg.flood.frame import RasterFrame
from thalweg.flood.mosaic import Mosaic
from thalweg.flood.rasters import UNSEEN, open_raster
from thalweg.flood.report import write_flood_report
from thalweg.flood.road_file import read_roads
from thalweg.flood.roads import judge
from thalweg.flood.summary import FloodSummary, describe_surface
from thalweg.flood.terrain import check_dem, ground_m
from thalweg.flood.water import Strips, modelled_water, ready_water
from thalweg.inference.model_file import ModelFile
from thalweg.inference.segmentation import require_task
from thalweg.inference.segmenter import Segmenter
from thalweg.interruption import holding_signals

_RESULTS = ("water.tif", "depth.tif", "flood.gpkg", "summary.json", "report.html")
_LONGEST_SIDE_PX = 100_000
# Level, depth, outlines and roads are worked out on no more cells than this.
_MOST_CELLS = 4096**2
_CACHE_BYTES = 96 << 20


@dataclass(frozen=True)
class FloodInputs:
    mosaic: Path
    dem: Path | None = None
    roads: Path | None = None
    water: Path | None = None
    control_points: Path | None = None
    dem_unit: str | None = None
    model: str = "flood"


def map_flood(
    given: FloodInputs, out: Path, progress: Callable[[float], None] = lambda share: None
) -> FloodSummary:
    """Nothing in `out` is touched until all of it has worked."""
    started_s = time.perf_counter()
    paths = [path for path in vars(given).values() if isinstance(path, Path)]
    with ExitStack() as stack:
        stack.enter_context(results_folder.claim_folder(out, paths, _RESULTS))
        stack.enter_context(rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES, PROJ_NETWORK="OFF"))
        frame = stated = RasterFrame.of(given.mosaic)
        if max(frame.shape) > _LONGEST_SIDE_PX:
            raise ThalwegError(
                f"{given.mosaic}: is over {_LONGEST_SIDE_PX:,} pixels a side; split it"
            )
        summary = FloodSummary(inputs=[printable(path) for path in paths])
        if given.control_points:
            frame, note = control_points.corrected(stated, given.control_points)
            summary.notes.append(note)
        shrink = math.ceil(math.sqrt(math.prod(frame.shape) / _MOST_CELLS))
        grid = frame.resized((-(-frame.shape[0] // shrink), -(-frame.shape[1] // shrink)))
        if given.dem:
            check_dem(given.dem, grid, given.dem_unit)
        roads = read_roads(given.roads, frame) if given.roads else None
        mosaic, in_use = Mosaic(given.mosaic), stack.enter_context(ExitStack())
        if mosaic.fill_share:
            summary.notes.append(
                f"{mosaic.fill_share:.1%} of the mosaic is a plain border or hole, and is not seen."
            )
        if given.water:
            strips = ready_water(given.water, mosaic, stated)
        else:
            model = require_task(ModelFile.open(given.model), "flood")
            segmenter = in_use.enter_context(closing(Segmenter(model, threads=1)))
            strips = modelled_water(mosaic, segmenter)
            summary.notes.append("The water is a model's reading. Check it against the picture.")

        partial = Path(stack.enter_context(TemporaryDirectory(dir=out, prefix=".partial-")))
        work = stack.enter_context(utf8_alias(partial))
        outputs.write_cog(
            work / "water.tif", frame, _counted(strips, frame, summary, progress), "uint8", UNSEEN
        )
        in_use.close()  # the steps below need the model's memory
        # Overviews would shift the samples off the cells' centres.
        with open_raster(work / "water.tif", OVERVIEW_LEVEL="NONE") as raster:
            water = raster.read(1, out_shape=grid.shape)
        ground = None
        if given.dem:
            ground = ground_m(given.dem, grid, given.dem_unit, water, summary.notes.append)
        surface, extent = flood_of(water, grid, ground, summary.notes.append)
        if extent.depth_m is not None:
            outputs.write_cog(
                work / "depth.tif",
                grid,
                [(slice(0, len(water)), extent.depth_m)],
                "float32",
                np.nan,
            )
            describe_surface(summary, surface, extent)
        verdicts = None
        if roads is not None:
            blank = mosaic.blank(grid.shape)
            verdicts = [judge(road, extent, blank) for road in roads]
        summary.roads = dict(Counter(verdict.status for verdict in verdicts or ()))
        outputs.write_vectors(work / "flood.gpkg", grid, outlines(extent), verdicts)
        write_flood_report(work / "report.html", summary, mosaic, extent, verdicts or [])
        summary.seconds = round(time.perf_counter() - started_s, 2)
        (work / "summary.json").write_text(summary.model_dump_json(indent=2) + "\n", "utf-8")
        with holding_signals():
            results_folder.clear_folder(out, _RESULTS)
            for path in list(partial.iterdir()):
                path.rename(out / path.name)
    return summary


def _counted(
    strips: Strips, frame: RasterFrame, summary: FloodSummary, progress: Callable[[float], None]
) -> Strips:
    wet = seen = 0
    for rows, codes in strips:
        wet += int(np.count_nonzero(codes == 1))
        seen += int(np.count_nonzero(codes != UNSEEN))
        yield rows, codes
        progress(0.9 * rows.stop / frame.shape[0])
    summary.water_m2, summary.seen_m2 = (round(float(n * frame.pixel_m2), 1) for n in (wet, seen))
    if not wet:
        summary.notes.append("No water was found.")
        if seen < 0.99 * math.prod(frame.shape):
            summary.notes.append("Part is not seen. Is a mask's 255 for water declared as nodata?")
