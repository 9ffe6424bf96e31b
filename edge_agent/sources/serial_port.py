"""A serial port that finds its device's baud rate."""

import errno
import fcntl
import os
import select
import termios
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import serial

from edge_agent.sources.device import READ_TIMEOUT_S, DeviceError

TRY_S = 1.2  # at each baud rate: long enough for a device that talks once a second
RECHECK_S = 1.0  # between looks at a stream that is known to be good
LOST_S = 5.0  # of nothing but noise before the search starts again
MAX_READ_BYTES = 16_384
GATHER_S = 0.02  # lets a burst arrive, rather than waking for each byte

OPEN_FAILURES = {
    errno.ENOENT: "no such device; plug it in, and take its name from `ls /dev/serial/by-id`",
    errno.EACCES: "permission denied; add the agent's user to the dialout group",
    **dict.fromkeys(
        (errno.EBUSY, errno.EAGAIN), "in use by another program; stop gpsd, ModemManager or a running edge-agent"
    ),
}


def read_waiting(port: serial.Serial, timeout: float) -> bytes:
    """All that waits, or else the first to come. pyserial's own read has to be told how much."""
    descriptor = port.fileno()
    with suppress(BlockingIOError):
        if data := os.read(descriptor, MAX_READ_BYTES):
            return data
    if not select.select([descriptor], [], [], timeout)[0]:
        return b""
    if not (data := os.read(descriptor, MAX_READ_BYTES)):
        raise OSError("the port was closed at its other end")
    return data


def locked(path: str) -> int:
    """A descriptor that holds pyserial's lock on a port, for a port that another library opens."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise DeviceError(f"{path}: {OPEN_FAILURES[errno.EBUSY]}") from None
    return descriptor


class SerialDevice:
    """Never writes to the port. `understands` is fed the bytes and says whether they completed a valid message."""

    def __init__(self, path: str, bauds: Sequence[int], protocol: str, understands: Callable[[bytes], bool]) -> None:
        self._path, self._bauds, self._protocol, self._understands = path, bauds, protocol, understands
        self._port = serial.Serial(baudrate=bauds[0], timeout=READ_TIMEOUT_S, exclusive=True)
        self._port.port = path
        self._heard = self._understood = float("-inf")
        self._give_up = 0.0  # when to leave this baud rate
        self._locked = False

    @property
    def baud(self) -> int:
        return self._port.baudrate

    def open(self) -> None:
        try:
            self._port.open()
        except (OSError, ValueError, termios.error) as error:
            cause = OPEN_FAILURES.get(getattr(error, "errno", 0), f"cannot be used as a serial port ({error})")
            raise DeviceError(f"{self._path}: {cause}") from error
        self._give_up = time.monotonic() + (LOST_S if self._locked else TRY_S)

    def read(self) -> Sequence[tuple[bytes, int]]:
        try:
            data = self._receive()
            self._follow(data, time.monotonic())
        except (OSError, ValueError, termios.error) as error:
            raise DeviceError(
                f"{self._path}: the device went away; check its cable and power, and that no other program reads it"
            ) from error
        return [(data, 0)] if data else []

    def close(self) -> None:
        self._port.close()

    def silence_hint(self) -> str:
        recently = time.monotonic() - LOST_S - TRY_S * len(self._bauds)
        if self._heard < recently:
            return (
                f"{self._path} is silent; check the device's power, that its TX is wired to RX, "
                "and that gpsd or ModemManager is not reading the port"
            )
        if self._understood >= time.monotonic() - LOST_S:
            return self._understood_hint()
        if len(self._bauds) == 1:
            return (
                f"{self._path} sends bytes, but no {self._protocol} at {self.baud} baud; "
                "remove `baud` to have it detected, or check the protocol"
            )
        return (
            f"{self._path} sends bytes, but no {self._protocol} at any baud rate tried so far; "
            "check that it is the right port and protocol, or set `baud`"
        )

    def _receive(self) -> bytes:
        if data := self._port.read(1):
            time.sleep(GATHER_S)
            data += self._port.read(self._port.in_waiting)
        return data

    def _understood_hint(self) -> str:
        return f"{self._path} sends {self._protocol} at {self.baud} baud, but not all measurements; check its settings"

    def _follow(self, data: bytes, now: float) -> None:
        if data:
            if self._locked and now - self._heard > TRY_S:  # a pause is no reason to doubt the baud rate
                self._give_up = now + LOST_S
            self._heard = now
            if now - self._understood > RECHECK_S and self._understands(data):
                self._understood, self._give_up, self._locked = now, now + LOST_S, True
        if now > self._give_up and (data or not self._locked) and len(self._bauds) > 1:
            self._give_up, self._locked = now + TRY_S, False
            self._port.baudrate = self._bauds[(self._bauds.index(self.baud) + 1) % len(self._bauds)]
