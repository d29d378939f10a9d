"""thalweg flood."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from thalweg.cli.running import counted, progress_bar
from thalweg.errors import ThalwegError


def flood(
    mosaic: Annotated[Path, typer.Argument(metavar="ORTHO.tif", help="An RGB orthomosaic.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    dem: Annotated[
        Path | None, typer.Option(metavar="TIF", help="Terrain, for level and depth.")
    ] = None,
    roads: Annotated[
        Path | None, typer.Option(metavar="OSM", help="An OpenStreetMap extract, or any lines.")
    ] = None,
    water: Annotated[
        Path | None, typer.Option(metavar="TIF", help="A ready mask, in place of the model's.")
    ] = None,
    control_points: Annotated[
        Path | None, typer.Option(metavar="CSV", help="column,row,lat,lon of landmarks.")
    ] = None,
    dem_unit: Annotated[
        str | None,
        typer.Option(metavar="m|ft|us-ft", help="Of the heights, if the DEM does not say."),
    ] = None,
    model: Annotated[
        str, typer.Option(metavar="FILE", help="A flood model of your own.")
    ] = "flood",
) -> None:
    """Map a flood's water, level, depth and cut roads."""
    if not find_spec("rasterio"):
        raise ThalwegError(
            "this command needs the extra flood: pip install '.[flood]' in the checkout"
        )
    from thalweg.flood.job import FloodInputs, map_flood

    with progress_bar("Mapping") as progress:
        given = FloodInputs(mosaic, dem, roads, water, control_points, dem_unit, model)
        summary = map_flood(given, out, progress)
    for note in summary.notes:
        print(note, file=sys.stderr)
    found = [f"{summary.water_m2:,.0f} m² of water"]
    if summary.water_level_m is not None:
        found.append(f"level {summary.water_level_m:.2f} m")
    if total := sum(summary.roads.values()):
        found.append(f"{summary.roads.get('flooded', 0)} of {counted(total, 'road')} flooded")
    print(f"{', '.join(found)}: {out / 'report.html'}")
