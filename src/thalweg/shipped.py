"""Where the models and presets that come with Thalweg are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parents[1]

MODELS = _ROOT / "models"
PRESETS = _ROOT / "config"
MESSAGES = _ROOT / "ros2_ws/src/thalweg_msgs/msg"
