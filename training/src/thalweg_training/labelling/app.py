"""The page on which a person draws strokes and saves the mask that they give."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pydantic import BaseModel, Field, TypeAdapter

from thalweg.arrays import Floats, Image, Mask
from thalweg.errors import ThalwegError
from thalweg.files import replacing
from thalweg.reporting.local_server import Reply, as_json
from thalweg.reporting.pages import template
from thalweg.sources.images import read_image
from thalweg_training.data.labels import IGNORE
from thalweg_training.labelling.forest import features_of, propose
from thalweg_training.labelling.subjects import Subject, subjects_in

_CLASSES = b"other\nwater\n"
_WATER_BGRA = (255, 140, 0, 110)


class Stroke(BaseModel):
    water: bool
    width: int = Field(ge=1, le=200)
    points: list[tuple[int, int]] = Field(min_length=1)


_STROKES = TypeAdapter(list[Stroke])


class Labeller:
    def __init__(self, source: Path, out: Path) -> None:
        self._out = out
        self._subjects = [self._with_own_name(subject) for subject in subjects_in(source, out)]
        listing = out / "classes.txt"
        is_ours = (
            (out / "strokes").is_dir() and listing.is_file() and listing.read_bytes() == _CLASSES
        )
        if out.exists() and any(out.iterdir()) and not is_ours:
            raise ThalwegError(f"{out}: holds something else; name a new folder")
        self._loaded = lru_cache(maxsize=2)(self._load)

    def page(self, token: str) -> str:
        names = [subject.name for subject in self._subjects]
        saved = [self._strokes_path(index).exists() for index in range(len(names))]
        return template("label.html", "thalweg_training").render(
            token=token, names=names, saved=saved
        )

    def get(self, path: list[str]) -> Reply:
        index, part = int(path[0]), path[1]
        pictures = self._loaded(index)[0]
        if part == "about":
            kept = self._strokes_path(index)
            strokes = _STROKES.validate_json(kept.read_bytes()) if kept.exists() else []
            return as_json({"views": len(pictures), "strokes": _STROKES.dump_python(strokes)})
        return "image/png", _png(pictures[int(part)][..., ::-1])

    def post(self, path: list[str], body: Any) -> Reply:
        index, strokes = int(path[0]), _STROKES.validate_python(body)
        pictures, seen, features = self._loaded(index)
        drawn = np.full(seen.shape, IGNORE, np.uint8)
        for stroke in strokes:
            line = np.array([stroke.points[0], *stroke.points]).clip(-9999, 9999).astype(np.int32)
            cv2.polylines(drawn, [line], False, (int(stroke.water),), stroke.width)
        mask = np.where(seen, propose(features, drawn), np.uint8(IGNORE))
        if path[1] == "save":
            if not strokes:
                raise ThalwegError("draw at least one stroke first")
            name = self._subjects[index].name
            # The mask first, since an image without one would spoil the set.
            files = {
                self._out / "classes.txt": _CLASSES,
                self._strokes_path(index): _STROKES.dump_json(strokes),
                self._out / f"masks/{name}.png": _png(mask),
                self._out / f"images/{name}.png": _png(pictures[0][..., ::-1]),
            }
            for file, content in files.items():
                with replacing(file) as partial:
                    partial.write_bytes(content)
        return "image/png", _png((mask == 1)[..., None] * np.array(_WATER_BGRA, np.uint8))

    def _with_own_name(self, subject: Subject) -> Subject:
        """Another trip's 0001.jpg may be in the set already."""
        name = subject.name
        while (saved := self._out / f"images/{name}.png").is_file():
            if np.array_equal(read_image(saved), subject.load()[0][0]):
                break
            name += "+"
        return Subject(name, subject.load)

    def _load(self, index: int) -> tuple[list[Image], Mask, Floats]:
        pictures, seen = self._subjects[index].load()
        return pictures, seen, features_of(pictures)

    def _strokes_path(self, index: int) -> Path:
        return self._out / "strokes" / f"{self._subjects[index].name}.json"


def _png(pixels: Image) -> bytes:
    return cv2.imencode(".png", pixels)[1].tobytes()
