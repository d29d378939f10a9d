"""The networks by name. Each is imported only when asked for, as some libraries load slowly."""

from importlib import import_module

from thalweg.errors import ThalwegError
from thalweg_training.networks.base import SegmentingNetwork
from thalweg_training.recipes.recipe import NetworkName, Recipe

_HOMES: dict[NetworkName, str] = {
    "thalweg": "guided.Guided",
    "pyramid": "pyramid.Pyramid",
    "spotter": "spotter.Spotter",
    "inception": "inception.Inception",
    "wasr": "wasr.WaSR",
    "wodis": "wodis.Wodis",
    "ewasr": "ewasr.EWaSR",
    "unet": "library.LibraryNetwork",
    "unet++": "library.LibraryNetwork",
    "deeplabv3+": "library.LibraryNetwork",
    "segformer": "library.LibraryNetwork",
    "mask2former": "mask2former.Mask2Former",
    "setr": "setr.Setr",
    "yolo11": "yolo.Yolo",
}


def build(recipe: Recipe, pretrained: bool) -> SegmentingNetwork:
    """With `pretrained`, the encoder's published weights are downloaded."""
    module, name = _HOMES[recipe.network.name].split(".")
    kind = getattr(import_module(f"thalweg_training.networks.{module}"), name)
    settings = recipe.network.model_copy(update={"pretrained": pretrained})
    try:
        network: SegmentingNetwork = kind(recipe.model_copy(update={"network": settings}))
    except (RuntimeError, KeyError, TypeError) as error:
        if settings.encoder is None:
            raise
        raise ThalwegError(f"network.encoder is {settings.encoder!r}: {str(error)[:150]}") from None
    network.recipe = recipe
    return network
