"""thalweg export."""

from pathlib import Path
from typing import Annotated

import typer

from thalweg.cli.options import Logs
from thalweg.cli.running import counted


def export(
    logs: Logs,
    out: Annotated[
        Path,
        typer.Option(
            metavar="PATH", help="A .geojson, .kml or .csv file; or a folder, for training."
        ),
    ],
) -> None:
    """Write the events for a GIS, a spreadsheet or training."""
    from thalweg.spills.exports import export_events
    from thalweg.spills.reading import log_paths
    from thalweg.spills.training_set import export_training_set

    if out.suffix and not out.is_dir():
        print(f"{counted(export_events(log_paths(logs), out), 'event')}: {out}")
    else:
        counts = export_training_set(log_paths(logs), out)
        print(", ".join(f"{count} {what}" for what, count in counts.items()) + f": {out}")
