"""thalweg doctor."""

from pathlib import Path
from typing import Annotated

import typer

from thalweg.cli.options import VehicleFile


def doctor(
    config: VehicleFile = None,
    logs: Annotated[Path, typer.Option(metavar="DIR", help="Where the spill log will go.")] = Path(
        "~/thalweg"
    ),
) -> None:
    """Check this machine and a vehicle file before a trip. Exits 1 if anything fails."""
    from thalweg.config import load_config
    from thalweg.machine.checkup import examine

    failed = False
    for finding in examine(load_config(config) if config else None, logs):
        print(f"{finding.level:5} {finding.subject:13} {finding.what}", flush=True)
        if finding.mend:
            print(f"{'':19} {finding.mend}")
        failed |= finding.level == "FAIL"
    raise typer.Exit(int(failed))
