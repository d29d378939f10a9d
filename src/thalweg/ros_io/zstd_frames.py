"""Bytes that may or may not be compressed with Zstandard."""

import sys

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ZstdError = zstd.ZstdError
_MAGIC = b"\x28\xb5\x2f\xfd"


def unpacked(data: bytes) -> bytes:
    """The same object if it is not compressed."""
    return zstd.decompress(data) if data[:4] == _MAGIC else data
