"""thalweg demo."""

from pathlib import Path
from typing import Annotated

import typer

from thalweg.cli.options import Record
from thalweg.cli.replay import announce
from thalweg.cli.running import progress_bar


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")] = Path(
        "thalweg-demo"
    ),
    record: Record = False,
) -> None:
    """Render a river trip and run the shipped models on it."""
    from thalweg.config import load_config
    from thalweg.replay.job import replay
    from thalweg.results_folder import REPLAY_RESULTS, claim_folder, clear_folder
    from thalweg.sim.voyage import Voyage

    trip = out / "synthetic-trip"
    with claim_folder(out, []):
        clear_folder(out, (*REPLAY_RESULTS, trip.name))
        with progress_bar("Rendering") as progress:
            Voyage().save(trip, progress)
        with progress_bar("Replaying") as progress:
            summary = replay(
                [trip / "camera.mp4"],
                out,
                load_config(trip / "boat.yaml"),
                track=trip / "track.gpx",
                video=True,
                record=record,
                notes=(
                    "This trip is synthetic: the river, the oil and the GPS track are rendered.",
                ),
                progress=progress,
                is_claimed=True,
            )
    announce(summary, out)
