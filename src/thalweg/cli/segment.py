"""thalweg segment."""

from pathlib import Path
from typing import Annotated

import typer

from thalweg.cli.running import counted, progress_bar


def segment(
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="An image, a folder of images, or a video.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the masks.")],
    model: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="water, spill, flood, waste or an ONNX file.")
    ] = "water",
) -> None:
    """Write a PNG of class numbers for each image."""
    from thalweg.inference.mask_files import write_masks

    with progress_bar("Segmenting") as progress:
        count = write_masks(source, model, out, progress)
    print(f"{counted(count, 'mask')} in {out}")
