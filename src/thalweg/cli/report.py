"""thalweg report."""

from pathlib import Path
from typing import Annotated

import typer

from thalweg.cli.options import Logs
from thalweg.errors import ThalwegError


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
    from thalweg.reporting.pages import replacing_survey_page
    from thalweg.reporting.survey_report import write_survey_report
    from thalweg.spills.reading import log_paths

    out = out if out.suffix and not out.is_dir() else out / "survey.html"
    if out.suffix.lower() not in (".html", ".htm"):
        raise ThalwegError(f"{out}: should end in .html")
    with replacing_survey_page(out) as partial:
        write_survey_report(log_paths(logs), partial, tiles)
    print(out)
