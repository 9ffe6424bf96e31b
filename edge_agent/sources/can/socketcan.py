"""Frames from a SocketCAN socket that python-can has opened.

Its own `recv` makes two system calls and a message object for every frame, which costs more than decoding it.
"""

import select
import socket

from can.interfaces.socketcan.constants import CAN_ERR_FLAG, CAN_RTR_FLAG, CANFD_MTU
from can.interfaces.socketcan.socketcan import CAN_FRAME_HEADER_STRUCT as HEADER


def receive(link: socket.socket, timeout: float, most: int) -> tuple[list[tuple[bytes, int]], int]:
    """The data frames that are waiting, or else the first to come; and the number of error frames."""
    frames: list[tuple[bytes, int]] = []
    errors = 0
    read, unpack, start, flags = link.recv, HEADER.unpack_from, HEADER.size, int(socket.MSG_DONTWAIT)
    for count in range(most):
        try:
            address, length, _, _ = unpack(frame := read(CANFD_MTU, flags))
        except BlockingIOError:
            if count or not select.select([link], [], [], timeout)[0]:
                break
            continue
        if address & CAN_ERR_FLAG:
            errors += 1
        elif not address & CAN_RTR_FLAG:
            frames.append((frame[start : start + length], address))  # the kernel marks a 29-bit id as addresses do
    return frames, errors
