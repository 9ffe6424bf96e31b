"""Frames from a serial-line CAN adapter.

python-can opens the adapter, but builds a message for every frame; 4.6 also never gets past a byte that is not UTF-8.
"""

import binascii
import re

from edge_agent.sources.can.frames import Wanted
from edge_agent.vehicles.messages import EXTENDED

MAX_LINE_BYTES = 200
MAX_HEADS = 10_000  # that are remembered
_LINE_ENDS = bytes.maketrans(b"\n\a", b"\r\r")
_LENGTHS = (0, 1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 20, 24, 32, 48, 64)  # by length code
_HEAD = re.compile(rb"(?:[tdb]([0-7][0-9A-Fa-f]{2})|[TxDB]([01][0-9A-Fa-f]{7}))([0-9A-Fa-f])")
_SHORT_HEAD, _LONG_HEAD = 5, 10  # bytes, with an 11-bit and a 29-bit id
_TIMESTAMP_BYTES = (0, 2, 4)  # which some adapters append
_NOT_DATA = b"rRzZvVNFCOLS"  # remote frames, answers to commands, and their echoes

Head = tuple[int, int, int]  # of a line: its own length, the frame's address, and the number of data bytes
_UNWANTED: Head = (0, 0, 0)


class SlcanParser:
    def __init__(self) -> None:
        self.garbled = 0
        self.latest_bytes = 0
        self._rest = b""
        self._wanted: Wanted | None = None
        self._heads: dict[bytes, Head] = {}

    def parse(self, received: bytes, wanted: Wanted | None = None) -> list[tuple[bytes, int]]:
        """Once an id has turned out not to be `wanted`, its later lines are skipped unread."""
        self.latest_bytes = len(received)
        if wanted is not self._wanted:
            self._wanted, self._heads = wanted, {}
        *lines, rest = (self._rest + received).translate(_LINE_ENDS).split(b"\r")
        self._rest = rest[-MAX_LINE_BYTES:]
        frames, known = [], self._heads.get
        for line in lines:
            head = known(line[:_SHORT_HEAD]) or known(line[:_LONG_HEAD]) or self._read_head(line)
            if head is _UNWANTED:
                continue
            if not head:
                self.garbled += line[:1] not in _NOT_DATA
                continue
            start, address, length = head
            try:
                data = binascii.unhexlify(line[start:])
            except binascii.Error:
                self.garbled += 1
                continue
            if len(data) - length in _TIMESTAMP_BYTES:
                frames.append((data[:length], address))
            else:
                self.garbled += 1
        return frames

    def _read_head(self, line: bytes) -> Head | None:
        if not (match := _HEAD.match(line)):
            return None
        standard, extended, code = match.groups()
        address = int(standard, 16) if standard else int(extended, 16) | EXTENDED
        head = match.end(), address, _LENGTHS[int(code, 16)]
        if len(self._heads) < MAX_HEADS:
            self._heads[match[0]] = head if not self._wanted or self._wanted(address) else _UNWANTED
        return head
