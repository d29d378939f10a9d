"""The settings of a recipe that cannot go together."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from thalweg.inference.segmentation import SPILL_CLASSES
from thalweg_training.data.labels import DEFAULT_CLASSES, FRAME_SIZE

if TYPE_CHECKING:
    from thalweg_training.recipes.recipe import Recipe

_NEED_PLAIN_WATER = {"shores", "boat", "obstacles", "glitter", "simulated"}


def conflicts(recipe: "Recipe") -> Iterator[str]:
    yield from _with_the_task(recipe)
    yield from _with_the_network(recipe)
    if recipe.start_share and recipe.schedule.patience:
        yield "give start_share or patience, not both"


def _with_the_task(recipe: "Recipe") -> Iterator[str]:
    task, classes, name = recipe.task, recipe.scheme.classes, recipe.network.name
    uses = {source.use for source in recipe.views.sources}
    if task == "spill":
        if not set(classes[1:]) <= set(SPILL_CLASSES):
            yield f"spill classes must be among {', '.join(SPILL_CLASSES)}; use rename"
        if "simulated" in uses and classes != DEFAULT_CLASSES["spill"]:
            yield "simulated oil needs the default classes"
    elif (subject := DEFAULT_CLASSES[task][1]) not in classes[1:]:
        yield f"classes must name {subject}, after the first class"
    elif uses & {"pasted", "oil_only"}:
        yield "pasted and oil_only are for spills"
    if task in ("water", "flood"):
        if "river" in uses:
            yield "river is for spills and waste"
        needy = _NEED_PLAIN_WATER & {*uses, *recipe.augmentation} | {name} & {"thalweg"}
        if len(classes) > 2 and needy:
            yield f"{min(needy)} takes only two classes for water"
    if (task == "waste") != (name in ("spotter", "inception")):
        yield "spotter and inception are the networks for waste"


def _with_the_network(recipe: "Recipe") -> Iterator[str]:
    network, crop = recipe.network, recipe.views.crop
    if network.name in ("thalweg", "spotter") and (network.size != FRAME_SIZE or crop):
        yield "size and crop are for the published networks"
    if network.name == "spotter" and (len(recipe.scheme.classes) > 2 or not network.detail):
        yield "the spotter takes two classes, and needs detail"
    if network.name == "setr" and crop:
        yield "setr trains at one size, so it takes no crop"
    step_px = 64 if network.name == "ewasr" else 32
    if any(side % step_px for side in (*network.size, *(crop or ()))):
        yield f"size and crop must be multiples of {step_px}"
    if network.size[0] > FRAME_SIZE[0] or network.size[1] > FRAME_SIZE[1]:
        yield "views are made at 512x384, so size can be no larger"
    is_wasr = network.name in ("wasr", "ewasr") and recipe.task == "water"
    if (network.horizon or recipe.schedule.separation) and not is_wasr:
        yield "only wasr and ewasr take horizon and separation, and only for water"
