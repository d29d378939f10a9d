from pathlib import Path

import numpy as np
from PIL import Image

from thalweg_training.data.labels import Labelled
from thalweg_training.recipes.recipe import Recipe

RECIPES = Path(__file__).parents[1] / "recipes"
SMALL_CNN = {"name": "unet", "encoder": "tu-test_resnet", "size": (64, 64), "pretrained": False}


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(pixels, np.uint8)).save(path)


def own_recipe(task, steps):
    sources = [{"path": "water/train", "use": "river" if task == "spill" else "labels"}]
    sources += ["oil/train", {"path": "oil/train", "use": "pasted"}] * (task == "spill")
    network = {"backbone_size": (112, 84), "taps": (1,), "pretrained": False}
    measure = "specificity" if task == "water" else "clean_unflagged"
    return Recipe(
        task=task,
        views={"count": 16, "sources": sources},
        network=network | {"detail": task == "water", "snap": True},
        schedule={"steps": steps, "batch": 4, "learning_rate": 0.01},
        calibration={"measure": measure, "at_least": 0.9},
    )


def cnn_settings(**schedule):
    return {
        "task": "water",
        "views": {"sources": ["water/train"], "augmentation": ["lados"]},
        "network": SMALL_CNN,
        "schedule": {"batch": 4} | schedule,
    }


def painted_river():
    labels = (np.indices((384, 512))[0] > 150).astype(np.uint8)
    return Labelled(np.dstack([labels * 200] * 3), labels)
