"""The thalweg-train command."""

import json
from pathlib import Path
from typing import Annotated

import typer

from thalweg.cli.engine import PrecisionChoice
from thalweg.cli.options import Port
from thalweg.cli.running import new_app, run_app, serve

app = new_app("Train, score and export Thalweg's segmenters.")

Data = Annotated[Path, typer.Option(help="The folder that holds water/, oil/ and the rest.")]
Engine = Annotated[bool, typer.Option("--engine", help="Also build a TensorRT engine.")]


@app.command()
def fit(
    recipe: Annotated[Path, typer.Argument(help="A recipe's YAML file.")],
    data: Data,
    out: Annotated[Path, typer.Option(help="The run's folder. An unfinished run resumes.")],
    cache: Annotated[
        Path | None, typer.Option(help="Where training views are kept.", show_default="OUT/cache")
    ] = None,
    only: Annotated[list[str] | None, typer.Option(help="Just this variant. Repeatable.")] = None,
    engine: Engine = False,
) -> None:
    """Train a recipe, then calibrate, score and write OUT/<task>.onnx."""
    from thalweg.inference.gpu.builder import tensorrt
    from thalweg_training.engine.cluster import joined
    from thalweg_training.engine.experiment import Experiment, write_comparison

    if engine:
        tensorrt()  # fails now, rather than after the training
    with joined() as cluster:
        experiment = Experiment(data, out, cache or out / "cache", cluster)
        for settings, run in experiment.runs(recipe, only or []):
            if cluster.is_first:
                export(run, data, run / f"{settings.task}.onnx", engine=engine)
                if run != out:
                    write_comparison(recipe, out)


@app.command()
def export(
    run: Annotated[Path, typer.Argument(help="A folder that fit wrote.")],
    data: Data,
    out: Annotated[Path, typer.Option(help="The ONNX file to write.")],
    precision: Annotated[
        list[PrecisionChoice] | None, typer.Option(help="Repeatable.", show_default="all three")
    ] = None,
    engine: Engine = False,
) -> None:
    """Calibrate, score and write a run's network, with a graph for each precision."""
    from thalweg.cli.engine import build
    from thalweg.errors import ThalwegError
    from thalweg.inference.gpu.builder import tensorrt
    from thalweg_training.export import job as exporting

    if engine:
        tensorrt()  # fails now, rather than after the scoring
    result = exporting.export(run, data, out, [each.value for each in precision or PrecisionChoice])
    print(json.dumps({"thresholds": result.card.thresholds} | result.card.scores, indent=2))
    for name, scores in result.scores.items():
        print(f"{name:10} IoU {scores['iou']:.4f}  specificity {scores['specificity']:.5f}")
    for refused, why in result.refusals.items():
        print(f"{refused:10} refused: {why}")
    if precision and result.refusals:
        raise ThalwegError(f"{out}: written, but without {', '.join(result.refusals)}")
    if engine:
        build(str(out), out.with_suffix(".engine"))


@app.command()
def evaluate(
    model: Annotated[str, typer.Argument(help="A shipped model's name, or an ONNX file.")],
    data: Annotated[Path, typer.Option(help="The folder that holds water/ or oil/, or one set.")],
    page: Annotated[Path | None, typer.Option(help="Also write the worst frames as HTML.")] = None,
) -> None:
    """Print a model's scores as JSON, at its own thresholds, for each split and source."""
    from thalweg.inference.model_file import ModelFile
    from thalweg_training.data.labels import Scheme
    from thalweg_training.engine.starting_point import stored_recipe
    from thalweg_training.evaluation.evaluator import Evaluator
    from thalweg_training.evaluation.protocol import EvaluationProtocol, usual_splits
    from thalweg_training.evaluation.worst_frames import write_worst_frames
    from thalweg_training.recipes.recipe import Folder

    opened = ModelFile.open(model)
    card, evaluator = opened.card, Evaluator.of(opened)
    rename = recipe.rename if (recipe := stored_recipe(opened)) else {}
    scheme = Scheme(card.task, tuple(card.classes), rename)
    protocol = EvaluationProtocol(scheme, data, usual_splits(card.task, data) or {"all": Folder()})
    print(json.dumps(protocol.scores(evaluator, card), indent=2))
    if page:
        splits = protocol.splits.items()
        answers = ((name, a) for name, samples in splits for a in evaluator.answers(samples, card))
        write_worst_frames(page, card.task, answers)


@app.command()
def adapt(
    frames: Annotated[Path, typer.Argument(help="Your labelled frames: images/ and masks/.")],
    out: Annotated[Path, typer.Option(help="The ONNX file. One that is there must be beaten.")],
    model: Annotated[str, typer.Option(help="The model to start from.")] = "water",
    steps: Annotated[int, typer.Option(min=1)] = 300,
) -> None:
    """Teach a model your own river. The last quarter of the frames is kept aside to judge it."""
    from thalweg.inference.model_file import ModelFile
    from thalweg_training.engine import adapt as adapting

    result = adapting.adapt(frames, ModelFile.open(model), out, steps)
    for name, scores in (("before", result.before), ("after", result.after)):
        print(f"{name:6}  IoU {scores['iou']:.4f}  specificity {scores['specificity']:.4f}")
    if not result.is_written:
        print(f"Kept {out}: the new model is no better on the frames kept aside.")
    else:
        print(
            f"Wrote {out}" + ("." if result.is_better else f", but it is no better than {model}.")
        )


@app.command()
def share(
    model: Annotated[Path, typer.Argument(help="The ONNX file to shrink.")],
    lender: Annotated[Path, typer.Argument(help="A model beside it, with the same backbone.")],
) -> None:
    """Shrink a model by referring to another's copy of its backbone. It then needs that file."""
    from thalweg_training.export.sharing import share_weights

    share_weights(model, lender)


@app.command()
def label(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="Photos, a video or a mosaic.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The training set to make, or add to.")],
    port: Port = 0,
) -> None:
    """Label water with a few strokes, on a page that only this machine can reach."""
    from thalweg_training.labelling.app import Labeller

    serve(Labeller(source, out), port)


def main() -> None:
    run_app(app)
