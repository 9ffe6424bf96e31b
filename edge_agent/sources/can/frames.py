"""Blocks of CAN frames as arrays."""

import struct
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_agent.records import Flags, Floats, Ints
from edge_agent.vehicles.messages import MAX_FRAME_BYTES, Message, Payloads

Wanted = Callable[[int], bool]  # by address
_PADDERS = {width: struct.Struct(f"{width}s").pack for width in (8, MAX_FRAME_BYTES)}


def wanted_by(messages: Iterable[Message]) -> Wanted:
    patterns = {pattern for message in messages for pattern in message.patterns}
    return lru_cache(65_536)(lambda address: any(pattern.matches(address) for pattern in patterns))


@dataclass(frozen=True)
class Frames:
    times: Floats
    addresses: Ints
    lengths: Ints
    payloads: Payloads  # zeros beyond each frame's length
    channels: NDArray[np.str_]  # as the log names them

    @staticmethod
    def of(times: Any, addresses: Any, data: Sequence[bytes], channels: Any = None) -> "Frames":
        sizes = list(map(len, data))
        width = 8 if max(sizes, default=0) <= 8 else MAX_FRAME_BYTES
        padded = b"".join(map(_PADDERS[width], data))
        lengths, payloads = np.array(sizes, np.int64), np.frombuffer(padded, np.uint8).reshape(-1, width)
        names = np.zeros(len(data), "U1") if channels is None else np.asarray(channels, np.str_)
        return Frames(np.asarray(times, np.float64), np.asarray(addresses, np.int64), lengths, payloads, names)

    @staticmethod
    def join(blocks: Sequence["Frames"]) -> "Frames":
        width = max(block.payloads.shape[1] for block in blocks)
        return Frames(
            np.concatenate([block.times for block in blocks]),
            np.concatenate([block.addresses for block in blocks]),
            np.concatenate([block.lengths for block in blocks]),
            np.concatenate([np.pad(b.payloads, ((0, 0), (0, width - b.payloads.shape[1]))) for b in blocks]),
            np.concatenate([block.channels for block in blocks]),
        )

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice | Ints | Flags) -> "Frames":
        return Frames(
            self.times[rows], self.addresses[rows], self.lengths[rows], self.payloads[rows], self.channels[rows]
        )

    def carrying(self, message: Message) -> Flags:
        first, *others = message.patterns
        found: Flags = first.matches(self.addresses)
        for pattern in others:
            found |= pattern.matches(self.addresses)
        return found
