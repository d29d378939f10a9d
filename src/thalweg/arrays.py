"""Names for the array types that cross module boundaries."""

from typing import Any

from numpy.typing import NDArray

# OpenCV's stubs return any dtype, so these document the content rather than enforce it.
Floats = NDArray[Any]
Image = NDArray[Any]  # uint8 RGB, rows x columns x 3
Mask = NDArray[Any]  # bool or uint8, rows x columns
