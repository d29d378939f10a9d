"""The thalweg-train command."""

import json
from pathlib import Path
from typing import Annotated

import typer

from thalweg.cli.engine import PrecisionChoice
from thalweg.cli.running import new_app, run_app

app = new_app("Train, score and export Thalweg's segmenters.")

Data = Annotated[Path, typer.Option(help="The folder that holds water/, oil/ and the rest.")]


@app.command()
def fit(
    recipe: Annotated[Path, typer.Argument(help="A recipe's YAML file.")],
    data: Data,
    out: Annotated[Path, typer.Option(help="The run's folder. An unfinished run resumes.")],
    cache: Annotated[
        Path | None, typer.Option(help="Where training views are kept.", show_default="OUT/cache")
    ] = None,
) -> None:
    """Train a recipe, then calibrate, score and write OUT/<task>.onnx."""
    from thalweg_training import fit as fitting
    from thalweg_training.recipe import load_recipe

    settings = load_recipe(recipe)
    fitting.fit(settings, data, out, cache or out / "cache")
    export(out, data, out / f"{settings.task}.onnx")


@app.command()
def export(
    run: Annotated[Path, typer.Argument(help="A folder that fit wrote.")],
    data: Data,
    out: Annotated[Path, typer.Option(help="The ONNX file to write.")],
    precision: Annotated[
        list[PrecisionChoice] | None, typer.Option(help="Repeatable.", show_default="all three")
    ] = None,
    engine: Annotated[bool, typer.Option("--engine", help="Also build a TensorRT engine.")] = False,
) -> None:
    """Calibrate, score and write a run's latest checkpoint, with a graph for each precision."""
    from thalweg.cli.engine import build
    from thalweg.errors import ThalwegError
    from thalweg.inference.gpu.builder import tensorrt
    from thalweg_training import export as exporting

    if engine:
        tensorrt()  # fails now, rather than after the scoring
    result = exporting.export(run, data, out, [each.value for each in precision or PrecisionChoice])
    print(json.dumps({"thresholds": result.card.thresholds} | result.card.scores, indent=2))
    for name, scores in result.scores.items():
        why = next((f"  refused: {w}" for p, w in result.refusals.items() if p == name), "")
        print(f"{name:10} IoU {scores['iou']:.4f}  specificity {scores['specificity']:.5f}{why}")
    if precision and result.refusals:
        raise ThalwegError(f"{out}: written, but without {', '.join(result.refusals)}")
    if engine:
        build(str(out), out.with_suffix(".engine"))


@app.command()
def evaluate(
    model: Annotated[str, typer.Argument(help="water, spill or an ONNX file.")], data: Data
) -> None:
    """Print a model's scores as JSON, at its own thresholds."""
    from thalweg.errors import ThalwegError
    from thalweg.inference.model_file import ModelFile
    from thalweg_training.evaluate import Examiner

    opened = ModelFile.open(model)
    scores = Examiner.of(opened, data).scores(opened.card)
    if not scores:
        raise ThalwegError(f"{data}: holds neither water/val nor water/unseen")
    print(json.dumps(scores, indent=2))


def main() -> None:
    run_app(app)
