"""Reads a recipe's file, which may hold an experiment: several variants of one recipe."""

import re
from pathlib import Path
from typing import Any

from thalweg.errors import ThalwegError
from thalweg.settings_file import read_yaml, validate
from thalweg_training.recipes.recipe import Recipe


def load_recipes(path: Path) -> dict[str, Recipe]:
    """Each variant by its name; a file without variants gives one recipe, named ""."""
    values = read_yaml(path)
    variants = values.pop("variants", None) if isinstance(values, dict) else None
    if variants is None:
        return {"": validate(Recipe, values, path)}
    if not isinstance(variants, dict) or not all(
        re.fullmatch(r"\w[\w+-]*", str(n)) for n in variants
    ):
        raise ThalwegError(f"{path}: variants should hold plain names, each with its settings")
    return {
        str(name): validate(Recipe, _overlaid(values, changes or {}), path)
        for name, changes in variants.items()
    }


def _overlaid(values: Any, changes: Any) -> Any:
    if not (isinstance(values, dict) and isinstance(changes, dict)):
        return changes
    return values | {name: _overlaid(values.get(name), value) for name, value in changes.items()}
