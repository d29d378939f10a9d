"""thalweg report."""

from pathlib import Path
from typing import Annotated

import typer

from thalweg.cli.options import Logs


def report(
    logs: Logs,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The page to write.")] = Path(
        "survey.html"
    ),
    tiles: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="Offer a background map from https://.../{z}/{x}/{y}.png."
        ),
    ] = None,
) -> None:
    """Write one offline page over one or more trips."""
    from thalweg.reporting.survey_report import write_survey_report
    from thalweg.spills.reading import log_paths

    print(write_survey_report(log_paths(logs), out, tiles))
