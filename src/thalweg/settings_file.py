"""Reads YAML into a pydantic model, and words what is wrong with it in one line."""

from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from thalweg.errors import ThalwegError, require_file

Model = TypeVar("Model", bound=BaseModel)


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        field = cls.model_fields[info.field_name or ""]
        if isinstance(value, bool) and bool not in (field.annotation, *get_args(field.annotation)):
            raise ValueError("it is not a yes or a no")
        # A section whose every line is commented out.
        return {} if value is None and isinstance(field.default, Settings) else value


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, whose first value PyYAML would drop without a word."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is set twice", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _whole_number(_: _Loader, node: yaml.ScalarNode) -> int | str:
    """YAML would read a bearing of 045 as octal, and 2:00 as 120."""
    return int(node.value) if node.value.lstrip("+-").replace("_", "").isdigit() else node.value


_Loader.add_constructor("tag:yaml.org,2002:int", _whole_number)


def read_yaml(path: Path) -> Any:
    require_file(path)
    try:
        return yaml.load(path.read_bytes(), _Loader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ThalwegError(f"{path}: {line}{error.problem}") from None
    except yaml.reader.ReaderError:
        raise ThalwegError(f"{path}: not UTF-8 text") from None
    except ValueError as error:
        raise ThalwegError(f"{path}: {error}") from None


def load_settings(model: type[Model], path: Path) -> Model:
    return validate(model, read_yaml(path) or {}, path)


def validate(model: type[Model], values: Any, path: Path) -> Model:
    """Paths among the values are taken relative to `path`'s folder."""
    try:
        return model.model_validate(values, context={"folder": path.parent})
    except ValidationError as error:
        problems = "; ".join(_describe(model, problem) for problem in error.errors()[:3])
        raise ThalwegError(f"{path}: {problems}") from None


def _describe(model: type[BaseModel], problem: Mapping[str, Any]) -> str:
    name = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        nearest = get_close_matches(name, _names(model), n=1, cutoff=0.5)
        return f"unknown setting {name}" + (f" (did you mean {nearest[0]}?)" if nearest else "")
    if problem["type"] == "model_type":
        return f"{name or 'the file'} should hold 'name: value' lines"
    if problem["type"] == "missing":
        return f"{name} is missing"
    message = problem["msg"].removeprefix("Value error, ")
    given = "" if isinstance(problem["input"], dict | list) else f" is {problem['input']!r}"
    return f"{name}{given}: {message}" if name else message


def _names(model: type[BaseModel]) -> list[str]:
    names = list(model.model_fields)
    for name, field in model.model_fields.items():
        for kind in (field.annotation, *get_args(field.annotation)):
            if hasattr(kind, "model_fields"):
                names += [f"{name}.{inner}" for inner in _names(kind)]  # type: ignore[arg-type]
    return names
