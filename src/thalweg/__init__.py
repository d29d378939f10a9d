"""Onboard perception for river boats and drones."""

import os

# ONNX Runtime reads this once, as it loads, and otherwise reports home.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
