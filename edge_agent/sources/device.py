"""What the daemon needs from a live input: a device that does the I/O and a decoder that does none."""

from collections.abc import Sequence
from typing import Protocol

from edge_agent.records import Packet, Series

READ_TIMEOUT_S = 0.2


class DeviceError(Exception):
    """The device is absent or broke. The message names the likely cause and the fix."""


class Device(Protocol):
    """Used by one thread, which closes and reopens it after a DeviceError."""

    def open(self) -> None: ...

    def read(self) -> Sequence[tuple[bytes, int]]:
        """The data and address of what arrived, waiting about READ_TIMEOUT_S at most."""

    def close(self) -> None: ...

    def silence_hint(self) -> str:
        """The likely cause when it is open and nothing usable arrives."""


class Decoder(Protocol):
    """Gives the same samples however the packets are split into calls."""

    @property
    def rejected(self) -> int:
        """Frames and sentences skipped as corrupt."""

    def decode(self, packets: Sequence[Packet]) -> list[Series]:
        """Each sample has the time of the packet that completed it."""
