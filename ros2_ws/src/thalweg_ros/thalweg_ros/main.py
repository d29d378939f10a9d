"""Starts one node, or several in one process."""

import importlib
import signal
import sys
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from typing import Any

import rclpy
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from thalweg.cli.running import USER_MISTAKE, log_to_stderr
from thalweg.errors import ThalwegError
from thalweg_ros.node import LOGGING_NODES, ThalwegNode
from thalweg_ros.worker import give_way

_NODES = {
    "camera": "camera.CameraNode",
    "water": "segmenter.WaterNode",
    "spill": "segmenter.SpillNode",
    "logger": "logger.LoggerNode",
    "grid": "grid.GridNode",  # last, so that it is the first to close
}


def main(name: str) -> int:
    log_to_stderr()
    if name in LOGGING_NODES:
        give_way()
    # Signals are handled here, so that the context outlives the nodes' last messages.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    try:
        with ExitStack() as stack, suppress(ExternalShutdownException):
            executor = _executor()
            names = _together() if name == "together" else [name]
            for each in names:
                if node := _build(each, is_optional=each in LOGGING_NODES and "grid" in names):
                    stack.callback(node.close)
                    executor.add_node(node)
            while not signals:
                executor.spin_once(timeout_sec=0.2)
    except (ThalwegError, OSError) as error:
        print("error:", error, file=sys.stderr)
        return USER_MISTAKE
    finally:
        rclpy.try_shutdown()
    return 0


def _executor() -> Any:
    """Jazzy's event-driven executor takes half the CPU for each message. Humble has none."""
    if find_spec("rclpy.experimental"):
        return importlib.import_module("rclpy.experimental").EventsExecutor()
    return SingleThreadedExecutor()


def _build(name: str, is_optional: bool) -> ThalwegNode | None:
    module, kind = _NODES[name].split(".")
    try:
        return getattr(importlib.import_module(f"thalweg_ros.{module}"), kind)(name)
    except Exception as error:
        if not is_optional:
            raise
        print(f"error: the {name} node did not start, so no oil is logged:", error, file=sys.stderr)
        return None


def _together() -> list[str]:
    """The nodes that the configured vehicle needs."""
    probe = ThalwegNode("together")
    wanted = {"camera": probe.setting("start_camera", True), "spill": True, "logger": True}
    wanted |= dict.fromkeys(("water", "grid"), probe.config.vehicle == "boat")
    probe.close()
    return [name for name in _NODES if wanted[name]]
