"""thalweg calibrate."""

from pathlib import Path
from typing import Annotated

import typer

from thalweg.cli.options import Topics, VehicleFile
from thalweg.cli.running import progress_bar


def calibrate(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Videos or bags of the boat under way.")
    ],
    config: VehicleFile = None,
    topic: Topics = None,
) -> None:
    """Propose the camera's angles, latency and hull outline."""
    from thalweg.calibration.proposal import propose
    from thalweg.config import load_config

    settings = load_config(config)
    with progress_bar("Calibrating") as progress:
        proposal = propose(inputs, settings, topic or (), progress)
    print(proposal.as_yaml())
