"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

VehicleFile = Annotated[
    str | None,
    typer.Option("--config", metavar="YAML", help="A vehicle file, hero4-boat, drone or quay."),
]
Record = Annotated[bool, typer.Option("--record", help="Also write a ROS 2 bag, DIR/recording.")]
Topics = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="A bag's topic to use where it has several. Repeatable."),
]
Logs = Annotated[
    list[Path], typer.Argument(metavar="LOG...", help="Spill logs, or folders of results.")
]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")]
