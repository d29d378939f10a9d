"""How the classes that a data set names become the numbers that a network learns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import cv2

from thalweg.arrays import Image, Mask
from thalweg.errors import ThalwegError

FRAME_SIZE = (512, 384)

# Label 0 is the first class, and label 1 any other class. With two classes that is all; with
# more, class k is label k + 1, and label 1 is left for a set that does not say which.
THICK = 2
SHEEN = 3
IGNORE = 255

# The names of the two values in a mask that says only "this" and "not this".
MARKED, UNMARKED = "marked", "unmarked"
IGNORED = "ignore"

DEFAULT_CLASSES = {
    "water": ("other", "water"),
    "flood": ("other", "water"),
    "waste": ("clean", "waste"),
    "spill": ("background", "oil", "sheen"),
}
_OIL_SYNONYMS = {"rainbow": "sheen", "truecolor": "oil", "emulsion": "oil"}
_NOT_OIL = (UNMARKED, "background", "other", "water", "ship", "oil-platform")


@dataclass(frozen=True, eq=False)
class Labelled:
    image: Image
    labels: Mask

    @property
    def positive(self) -> Mask:
        return (self.labels > 0) & (self.labels != IGNORE)

    def resized(self, size: tuple[int, int]) -> "Labelled":
        return Labelled(
            cv2.resize(self.image, size, interpolation=cv2.INTER_AREA),
            cv2.resize(self.labels, size, interpolation=cv2.INTER_NEAREST_EXACT),
        )


@dataclass(frozen=True)
class Scheme:
    """The classes that a model tells apart, and the user's other names for them."""

    task: str
    classes: tuple[str, ...]
    rename: Mapping[str, str] = field(default_factory=dict)
    others: tuple[str, ...] = ()  # names that count as the first class

    @classmethod
    def plain(cls, task: str) -> "Scheme":
        return cls(task, DEFAULT_CLASSES[task])

    def simplified(self) -> "Scheme":
        """With the task's usual classes, by which every model of it is scored."""
        others = {"spill": self.classes[:1], "waste": self.classes}.get(self.task, ())
        return Scheme(self.task, DEFAULT_CLASSES[self.task], self.rename, others)

    def label_of(self, name: str) -> int:
        index = self.classes.index(name)
        return index + (index > 0 and len(self.classes) > 2)

    def labels(self, names: Mapping[int, str], where: Path) -> dict[int, int]:
        """The label for each of a data set's own class numbers."""
        known = {
            value: self.rename.get(name, name).strip().lower() for value, name in names.items()
        }
        if self.task in ("water", "flood") and not {"water", MARKED} & set(known.values()):
            raise ThalwegError(
                f"{where}: none of its classes ({', '.join(names.values())}) is named water; "
                "say which is under the recipe's rename"
            )
        return {value: self._label(name, where) for value, name in known.items()}

    def _label(self, name: str, where: Path) -> int:
        if name == IGNORED:
            return IGNORE
        if name in self.classes:
            return self.label_of(name)
        if name in self.others:
            return 0
        if self.task == "spill":
            if name in _OIL_SYNONYMS:
                return self._label(_OIL_SYNONYMS[name], where)
            if name in (MARKED, *_NOT_OIL) or (name == "sheen" and "oil" in self.classes):
                return int(name not in _NOT_OIL)
        elif self.task == "waste":
            if name == "spill":  # to a model that does not know oil, it is just not waste
                return 0
        elif len(self.classes) == 2:
            return int(name == MARKED)
        raise ThalwegError(
            f"{where}: its class {name!r} is not one of {', '.join(self.classes)}; "
            "change the recipe's classes, or map it under rename"
        )


WATER, OIL = Scheme.plain("water"), Scheme.plain("spill")
