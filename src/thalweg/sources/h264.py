"""Notices a packet missing from an H.264 stream, which FFmpeg papers over without a word."""

import re
from contextlib import suppress

_UNIT = re.compile(b"\x00\x00\x01")
_SLICE, _KEY_SLICE, _SEQUENCE_PARAMETERS = 1, 5, 7
_PROFILES_WITHOUT_CHROMA_FORMAT = (66, 77, 88)
_HEAD_BYTES = 32


class FrameNumbers:
    """Each slice carries the count of the reference frames before it (H.264, 7.4.3)."""

    def __init__(self) -> None:
        self._width_bits: int | None = None  # None where the count cannot be followed
        self._reference: int | None = None

    def follows_a_gap(self, packet: bytes) -> bool:
        """Takes every packet, in order, in Annex B form."""
        for unit in _UNIT.finditer(packet):
            with suppress(ValueError):  # a unit that is cut short is the decoder's to refuse
                bits = _Bits(packet[unit.end() : unit.end() + _HEAD_BYTES])
                is_reference, kind = bool(bits.fixed(3)), bits.fixed(5)
                if kind == _SEQUENCE_PARAMETERS:
                    self._width_bits = _width_of_frame_number(bits)
                elif kind in (_SLICE, _KEY_SLICE):
                    return self._is_gap(bits, is_reference) and kind != _KEY_SLICE
        return False

    def _is_gap(self, bits: "_Bits", is_reference: bool) -> bool:
        if self._width_bits is None:
            return False
        bits.skip_codes(3)  # the first macroblock, the slice's type and its picture parameters
        number, before = bits.fixed(self._width_bits), self._reference
        self._reference = number if is_reference else number - 1
        return before is not None and (number - before) % 2**self._width_bits > 1


class _Bits:
    def __init__(self, data: bytes) -> None:
        unescaped = data.replace(b"\x00\x00\x03", b"\x00\x00")
        self._rest = f"{int.from_bytes(unescaped, 'big'):0{8 * len(unescaped)}b}"

    def fixed(self, count: int) -> int:
        taken, self._rest = self._rest[:count], self._rest[count:]
        return int(taken, 2)

    def code(self) -> int:
        """An Exp-Golomb number."""
        return self.fixed(2 * self._rest.index("1") + 1) - 1

    def skip_codes(self, count: int) -> None:
        for _ in range(count):
            self.code()


def _width_of_frame_number(bits: _Bits) -> int | None:
    """None for a stream that allows gaps, or whose parameters take a rare form (7.3.2.1.1)."""
    profile = bits.fixed(24) >> 16
    bits.skip_codes(1)
    if profile not in _PROFILES_WITHOUT_CHROMA_FORMAT:
        if bits.code() == 3 and bits.fixed(1):  # 4:4:4 in separate planes
            return None
        bits.skip_codes(2)
        if bits.fixed(2) & 1:  # scaling lists
            return None
    width_bits, picture_order = bits.code() + 4, bits.code()
    if picture_order == 1:
        return None
    bits.skip_codes(2 if picture_order == 0 else 1)
    return None if bits.fixed(1) else width_bits
