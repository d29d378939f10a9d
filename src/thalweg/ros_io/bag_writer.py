"""Writes messages, given as plain fields, to a ROS 2 bag."""

from pathlib import Path
from typing import Any

import numpy as np
from rosbags import interfaces
from rosbags.interfaces import Connection, Nodetype
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from thalweg import shipped
from thalweg.file_names import printable
from thalweg.ros_io.outgoing import Fields

_LATCHED = ("/thalweg/grid", "/thalweg/spills", "/thalweg/markers")
_NUMPY_NAMES = {"byte": "int8", "char": "uint8"}


class BagWriter:
    def __init__(self, folder: Path) -> None:
        self._types = get_typestore(Stores.ROS2_JAZZY)
        spill = (shipped.MESSAGES / "Spill.msg").read_text()
        self._types.register(get_types_from_msg(spill, "thalweg_msgs/msg/Spill"))
        self._writer = Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP)
        self._writer.open()
        self._connections: dict[str, Connection] = {}
        self._time_ns = 0

    def close(self) -> None:
        self._writer.close()

    def write(self, topic: str, kind: str, fields: Fields, time_s: float) -> None:
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=self._types, offered_qos_profiles=[_qos(topic in _LATCHED)]
            )
        self._time_ns = max(round(time_s * 1e6) * 1000, self._time_ns)
        content = self._types.serialize_cdr(self._message(kind, fields), kind)
        self._writer.write(self._connections[topic], self._time_ns, content)

    def _message(self, kind: str, fields: Fields) -> Any:
        """rosbags wants every field, so those not given are filled with zeros."""
        layout = self._types.fielddefs[kind][1]
        return self._types.types[kind](
            *(self._value(node, fields.get(name)) for name, node in layout)
        )

    def _value(self, node: Any, given: Any) -> Any:
        shape, detail = node
        if shape == Nodetype.NAME:
            return self._message(detail, given or {})
        if isinstance(given, str):
            return printable(given)
        if shape == Nodetype.BASE:
            return given if given is not None else {"string": "", "bool": False}.get(detail[0], 0)
        element, length = detail
        if element[0] == Nodetype.NAME:
            return [self._value(element, each) for each in given or ()]
        kind = _NUMPY_NAMES.get(element[1][0], element[1][0])
        return np.zeros(length * (shape == Nodetype.ARRAY), kind) if given is None else given


def _qos(latched: bool) -> interfaces.Qos:
    never = interfaces.QosTime(0, 0)
    durability = interfaces.QosDurability
    return interfaces.Qos(
        interfaces.QosHistory.KEEP_LAST,
        10,
        interfaces.QosReliability.RELIABLE,
        durability.TRANSIENT_LOCAL if latched else durability.VOLATILE,
        never,
        never,
        interfaces.QosLiveliness.AUTOMATIC,
        never,
        False,
    )
