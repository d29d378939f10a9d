"""thalweg replay."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from thalweg.cli.options import Record, Topics, VehicleFile
from thalweg.cli.running import counted, keep_libraries_on_one_thread, progress_bar
from thalweg.errors import ThalwegError

if TYPE_CHECKING:
    from thalweg.reporting.summary import Summary


def replay(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Videos, photos, folders or bags.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    config: VehicleFile = None,
    track: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A GPX, NMEA, CSV or SRT track, a bag, or an "
            "autopilot's log (.bin, .log, .tlog, .ulg).",
        ),
    ] = None,
    clock_offset: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Added to the camera's clock.")
    ] = None,
    start_time: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="When the recording began, as 2025-06-01T09:00:00Z."),
    ] = None,
    video: Annotated[bool, typer.Option("--video", help="Also write overlay.mp4.")] = False,
    record: Record = False,
    topic: Topics = None,
) -> None:
    """Turn a recording into a map, a spill log and a report."""
    keep_libraries_on_one_thread()
    from thalweg.config import load_config
    from thalweg.replay import job as pipeline

    settings = load_config(config)
    settings = settings.with_pose(clock_offset_s=clock_offset, start_time=start_time)
    with progress_bar("Replaying") as progress:
        summary = pipeline.replay(
            inputs,
            out,
            settings,
            track=track,
            topics=topic or (),
            video=video,
            record=record,
            progress=progress,
        )
    announce(summary, out)


def announce(summary: "Summary", out: Path) -> None:
    if summary.damage:
        more = f" (and {len(summary.damage) - 1} more)" if summary.damage[1:] else ""
        raise ThalwegError(
            f"{summary.damage[0]}{more}; {out} holds the results of the {summary.frames} "
            "frames that could be read"
        )
    for remark in summary.remarks:
        print(remark, file=sys.stderr)
    frames, spills = counted(summary.frames, "frame"), counted(summary.spills, "spill")
    shown = [str(out / name) for name in ("report.html", "overlay.mp4") if (out / name).exists()]
    print(f"{frames} in {summary.seconds:.1f} s, {spills}: {' and '.join(shown)}")
