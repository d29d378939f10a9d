"""What every node shares: its configuration, clock, publishers and diagnostics."""

import time
import traceback
from collections import deque
from collections.abc import Callable
from typing import Any, ParamSpec, Protocol, TypeVar

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from thalweg.config import load_config
from thalweg.errors import ThalwegError
from thalweg.faults import Fault, FaultKind
from thalweg.pipeline.health import HealthMonitor
from thalweg.ros_io import outgoing
from thalweg.ros_io.frames import Frames
from thalweg.ros_io.outgoing import Fields
from thalweg_ros.messages import fill

Value = TypeVar("Value", str, bool)
Arguments = ParamSpec("Arguments")

# Best effort hears every publisher; reliable reaches every subscriber.
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
SENSOR = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)
OWN_IMAGE, OWN_INFO = "/thalweg/image", "/thalweg/camera_info"
# What goes wrong in these is a diagnostic, as the grid may share their process.
LOGGING_NODES = ("spill", "logger")


def latched(depth: int) -> QoSProfile:
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Helper(Protocol):
    @property
    def is_running(self) -> bool: ...

    def close(self) -> None: ...


class FieldPublisher:
    def __init__(self, node: Node, kind: Any, topic: str, qos: QoSProfile | int = 1) -> None:
        self._kind, self._publisher = kind, node.create_publisher(kind, topic, qos)

    @property
    def is_wanted(self) -> bool:
        return self._publisher.get_subscription_count() > 0

    def send(self, fields: Fields) -> None:
        self._publisher.publish(fill(self._kind(), fields))


class ThalwegNode(Node):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        super().__init__(name, namespace="thalweg")
        if not (path := self.setting("config", "")):
            raise ThalwegError("the parameter config is not set: name a vehicle file or a preset")
        self.config = load_config(path)
        self.frames = Frames(
            *(self.setting(f"{role}_frame", default) for role, default in vars(Frames()).items())
        )
        self.helpers: list[Helper] = []
        self.health = HealthMonitor(self.config.live.timeout_s)
        self._is_logging = name in LOGGING_NODES
        self._done: deque[float] = deque()
        self._reported_s, self._logged, self._traced = time.monotonic(), "", ""
        self._diagnostics = FieldPublisher(self, DiagnosticArray, "/diagnostics", 10)
        self.every(1.0, self._report)

    def setting(self, name: str, default: Value) -> Value:
        if not self.has_parameter(name):
            self.declare_parameter(name, default)
        return self.get_parameter(name).value

    def now_s(self) -> float:
        return self.get_clock().now().nanoseconds * 1e-9

    def listen(
        self,
        kind: Any,
        topic: str,
        callback: Callable[[Any], None],
        qos: QoSProfile,
        raw: bool = False,
    ) -> None:
        self.create_subscription(kind, topic, self.guarded(callback), qos, raw=raw)

    def every(self, seconds: float, callback: Callable[[], None]) -> Any:
        """By the wall clock, so that it still runs when a bag pauses or loops. Gives the timer."""
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        return self.create_timer(seconds, self.guarded(callback), clock=steady)

    def guarded(self, work: Callable[Arguments, None]) -> Callable[Arguments, None]:
        """In the nodes that only log, a failure is reported and the process lives on."""

        def attempt(*arguments: Arguments.args, **named: Arguments.kwargs) -> None:
            try:
                work(*arguments, **named)
            except Exception as error:
                self.health.note(self.now_s(), [Fault(FaultKind.LOG, f"logging failed: {error!r}")])
                if (trace := traceback.format_exc()) != self._traced:
                    self._traced = trace
                    self.get_logger().error(trace)

        return attempt if self._is_logging else work

    def count_output(self, captured_s: float) -> None:
        self._done.append(self.now_s() - captured_s)

    def check(self) -> None:
        """Notes the node's present state in `health`. Each report begins with this."""

    def figures(self) -> dict[str, object]:
        return {}

    def close(self) -> None:
        for helper in self.helpers:
            helper.close()
        self.destroy_node()

    def _report(self) -> None:
        # Exit rather than limp on, so that launch starts the node afresh.
        if not all(helper.is_running for helper in self.helpers):
            raise RuntimeError("a worker thread died")
        self.check()
        health = self.health.report()
        latencies_s = [self._done.popleft() for _ in range(len(self._done))]
        elapsed_s, self._reported_s = time.monotonic() - self._reported_s, time.monotonic()
        figures: dict[str, object] = {"rate_hz": round(len(latencies_s) / elapsed_s, 1)}
        if latencies_s:
            figures["latency_ms"] = round(1000 * float(np.percentile(latencies_s, 95)))
        if health.usable_share is not None:
            figures["usable_share"] = round(health.usable_share, 2)
        figures["faults"] = " ".join(dict.fromkeys(fault.kind.value for fault in health.faults))
        message = "; ".join(map(str, health.faults))
        if message and message != self._logged:
            self.get_logger().warning(message)
        self._logged = message
        level = DiagnosticStatus.WARN if health.faults else DiagnosticStatus.OK
        status = {
            "name": f"thalweg: {self.get_name()}",
            "hardware_id": self.config.vehicle,
            "level": DiagnosticStatus.ERROR if health.has_error else level,
            "message": message or "ok",
            "values": [{"key": k, "value": str(v)} for k, v in (figures | self.figures()).items()],
        }
        self._diagnostics.send({"header": outgoing.header(self.now_s(), ""), "status": [status]})
