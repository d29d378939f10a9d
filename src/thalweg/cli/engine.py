"""thalweg engine."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from thalweg.cli.running import new_app, progress_bar

app = new_app("TensorRT engines.")


class PrecisionChoice(str, Enum):
    fp32 = "fp32"
    fp16 = "fp16"
    int8 = "int8"


@app.command()
def build(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="water, spill, flood, waste or an ONNX file.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the bare engine here.")
    ] = None,
    precision: Annotated[
        PrecisionChoice | None, typer.Option(show_default="fp16, where the model offers it")
    ] = None,
) -> None:
    """Build a model's engine for this machine, and check it against the CPU."""
    from thalweg.config import ModelConfig
    from thalweg.errors import ThalwegError
    from thalweg.inference.model_file import ModelFile
    from thalweg.inference.runtimes import precision_for, prepare_engine
    from thalweg.own_files import replacing_own, require_own

    opened = ModelFile.open(model)
    if out and out.resolve() == opened.path.resolve():
        raise ThalwegError(f"{out}: is the model itself; choose another --out")
    if out:
        require_own(out)  # before a build of minutes
    chosen = precision_for(opened, ModelConfig(precision=precision.value if precision else None))
    with progress_bar("Building") as progress:
        cached, engine = prepare_engine(opened, chosen, progress)
    if out:
        with replacing_own(out) as partial:
            partial.write_bytes(engine)
    verdict = "agrees with the CPU" if cached.is_trusted(engine) else "not run, as there is no GPU"
    print(f"{out or cached.path}: {chosen}, {len(engine) / 1e6:.0f} MB, {verdict}")
