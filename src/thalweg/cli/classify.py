"""thalweg classify."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from thalweg.cli.options import VehicleFile
from thalweg.cli.running import progress_bar


def classify(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A photo, a folder or a video.")],
    model: Annotated[
        str | None, typer.Option(metavar="FILE", help="A waste model of your own.")
    ] = None,
    config: VehicleFile = None,
) -> None:
    """Label each frame clean, spill or waste, as CSV."""
    from thalweg.config import load_config
    from thalweg.inference import frame_labels
    from thalweg.tables import Table

    labels = frame_labels.classify(source, load_config(config), model)
    with progress_bar("Classifying") as progress:
        for index, each in enumerate(labels):
            if index == 0:
                table = Table(sys.stdout, ["file", "label", "confidence"])
            table.add([each.origin, each.label, round(each.confidence, 3)])
            progress(each.share_done)
