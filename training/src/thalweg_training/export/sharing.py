"""Makes one model file refer to another's copy of the weights that they have in common."""

import hashlib
from pathlib import Path

from onnx.external_data_helper import set_external_data

from thalweg.errors import ThalwegError
from thalweg.files import replacing
from thalweg.inference.model_file import ModelFile

_SMALLEST_BYTES = 1024


def share_weights(path: Path, lender: Path) -> None:
    """As ONNX external data, so any tool reads the result while the two files stay side by side."""
    if lender.resolve().parent != path.resolve().parent or lender.resolve() == path.resolve():
        raise ThalwegError(f"{lender}: must be another model in the same folder as {path.name}")
    content, model = ModelFile.open(lender).path.read_bytes(), ModelFile.open(path).graph()
    checksum = hashlib.sha1(content).hexdigest()
    for tensor in model.graph.initializer:
        length = len(tensor.raw_data)
        if length >= _SMALLEST_BYTES and (offset := content.find(tensor.raw_data)) >= 0:
            set_external_data(tensor, lender.name, offset, length, checksum)
            tensor.ClearField("raw_data")
    with replacing(path) as partial:
        partial.write_bytes(model.SerializeToString())
