"""Carries out a recipe file: what it starts from, then each of its variants."""

import csv
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from thalweg.errors import ThalwegError
from thalweg.inference.model_file import ModelFile
from thalweg_training.engine.checkpoint import LATEST
from thalweg_training.engine.cluster import Cluster
from thalweg_training.engine.fit import Training
from thalweg_training.recipes.file import load_recipes
from thalweg_training.recipes.recipe import Recipe

_log = logging.getLogger("thalweg.training")


class Experiment:
    def __init__(self, data: Path, out: Path, cache: Path, cluster: Cluster) -> None:
        self._data, self._out, self._cache, self._cluster = data, out, cache, cluster

    def runs(self, path: Path, only: Sequence[str]) -> Iterator[tuple[Recipe, Path]]:
        """Trains each variant, and gives its folder as it finishes."""
        recipes = load_recipes(path)
        if unknown := set(only) - set(recipes):
            raise ThalwegError(f"{path}: has no variant {min(unknown)} ({', '.join(recipes)})")
        for name in only or recipes:
            yield recipes[name], self._train(path, name, self._out / name, ())

    def _train(self, path: Path, name: str, run: Path, waiting: tuple[Path, ...]) -> Path:
        if run in waiting:
            raise ThalwegError(f"{path}: start_from goes round in a circle")
        recipes, start = load_recipes(path), None
        if name not in recipes:
            raise ThalwegError(f"{path}: has variants, so no other recipe can start from it")
        if source := recipes[name].start_from:
            beside = path.parent / Path(source).expanduser()
            if source in recipes:
                start = self._train(path, source, self._out / source, (*waiting, run))
            elif beside.suffix in (".yaml", ".yml"):
                start = self._train(beside, "", self._out / beside.stem, (*waiting, run))
            else:
                is_start = beside.is_file() or (beside / LATEST).is_file()
                start = beside if is_start else ModelFile.open(source).path
        if self._cluster.is_first:
            _log.info("Run: %s", run)
        Training(recipes[name], self._data, run, self._cluster, start).finish(self._cache)
        self._cluster.wait()
        return run


def write_comparison(path: Path, out: Path) -> None:
    """Of every variant that is finished, by this command or an earlier one."""
    files = {name: out / name / f"{r.task}.onnx" for name, r in load_recipes(path).items()}
    scores = {name: ModelFile.open(f).card.scores for name, f in files.items() if f.exists()}
    columns = dict.fromkeys(name for figures in scores.values() for name in figures)
    with (out / "results.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["variant", *columns])
        writer.writeheader()
        writer.writerows({"variant": name, **figures} for name, figures in scores.items())
