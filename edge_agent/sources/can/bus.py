"""A live CAN bus, through python-can."""

import json
import os
import socket
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from edge_agent.config.can import CanConfig
from edge_agent.errors import UserError
from edge_agent.sources.can import obd
from edge_agent.sources.can.frames import wanted_by
from edge_agent.sources.can.python_can import address_of, import_can
from edge_agent.sources.can.slcan import SlcanParser
from edge_agent.sources.device import READ_TIMEOUT_S, DeviceError
from edge_agent.sources.pace import PERIODS_S, SERIAL_BYTES, Pace
from edge_agent.sources.serial_port import locked, read_waiting
from edge_agent.vehicles import Profile
from edge_agent.vehicles.messages import EXTENDED, MAX_EXTENDED_ID, MAX_STANDARD_ID, OBD_REPLIES
from edge_agent.vehicles.profile import messages_of

POLLING_S = PERIODS_S[0]
BATCH_FRAMES = 100  # a fifth of what a socket holds
SOCKET_BYTES = 1_000_000  # Linux grants what its limit allows, which is twice the default
MAX_BATCH_FRAMES = 2000


class CanDevice:
    """Never transmits, except OBD-II requests when the configuration asks for them."""

    def __init__(self, config: CanConfig, profile: Profile) -> None:
        _check_bus(config, profile)
        self.error_frames = 0
        self._config = config
        self.listen_for(profile)
        self._poller = None
        if config.poll_obd:
            if not (pids := obd.requested_pids(profile.on_bus(config.bus))):
                raise UserError(f'poll_obd is on, but the profile {profile.name} has no OBD-II signals; try "obd2"')
            self._poller = obd.Poller(pids, config.poll_hz)
        self._can = import_can()
        if config.interface not in self._can.VALID_INTERFACES:
            choices = ", ".join(sorted(self._can.VALID_INTERFACES))
            raise UserError(f"can.interface = '{config.interface}' is not a python-can interface; use one of {choices}")
        self._bus: Any = None
        # A URL in place of a port may have no descriptor, and is left to python-can.
        self._is_serial = config.interface == "slcan" and "://" not in config.channel
        self._lock: int | None = None
        self._slcan = SlcanParser()
        self._pace = Pace(POLLING_S if self._poller else PERIODS_S[-1])
        self._filtered = False
        self._patterns_set = self._patterns
        self._heard_others = False
        self._moved_at = -float("inf")

    def listen_for(self, profile: Profile, also: Profile | None = None) -> None:
        """Changes which frames are passed on, and never what is sent. Any thread."""
        signals = (signal for one in (profile, also) if one for signal in one.on_bus(self._config.bus))
        messages = messages_of(tuple(signals))
        patterns = {pattern for message in messages for pattern in message.patterns}
        self._profile, self._wanted = profile, wanted_by(messages)
        self._patterns = patterns.union(OBD_REPLIES if self._config.poll_obd else ())

    def open(self) -> None:
        config = self._config
        try:
            # First, since opening an adapter would silence it for a daemon that is reading it.
            if self._is_serial:
                self._lock = locked(config.channel.partition("@")[0])
            self._bus = self._can.Bus(config.channel, config.interface, ignore_config=True, **self._options())
            if config.interface == "socketcan":
                self._bus.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, SOCKET_BYTES)
            self._filtered = False
            self._filter(self._poller is None)
        except DeviceError:
            raise
        except Exception as error:  # drivers raise anything, down to NameError for a missing vendor library
            self.close()
            raise DeviceError(f"cannot open {config.channel}: {error}. {self._fix()}") from error

    def read(self) -> Sequence[tuple[bytes, int]]:
        self._pace.wait()
        try:
            self._filter(self._filtered)
            frames = self._receive(POLLING_S if self._poller and self._poller.active else READ_TIMEOUT_S)
            if self._poller:
                self._poll(self._poller, frames)
        except (self._can.CanError, OSError, ValueError) as error:
            raise DeviceError(f"lost {self._config.channel}: {error}. {self._fix()}") from error
        wanted = [frame for frame in frames if self._wanted(frame[1])]
        self._heard_others |= len(wanted) < len(frames)
        self._pace.follow(self._slcan.latest_bytes / SERIAL_BYTES or len(frames) / BATCH_FRAMES, time.monotonic())
        return wanted

    def close(self) -> None:
        bus, self._bus = self._bus, None
        if bus is not None:
            with suppress(Exception):  # an unplugged adapter cannot be told to stop
                bus.shutdown()
            if self._config.interface == "slcan":  # its shutdown gives up before closing the port
                bus.serialPortOrig.close()
        lock, self._lock = self._lock, None
        if lock is not None:
            os.close(lock)

    def notice_movement(self) -> None:
        """Another sensor says that the car moves, so it may be polled even behind a silent gateway. Any thread."""
        self._moved_at = time.monotonic()

    def listen_only(self) -> bool | None:
        """The link's own mode. Only SocketCAN hardware can be asked."""
        if self._config.interface != "socketcan":
            return None
        command = ["ip", "-details", "-json", "link", "show", "dev", self._config.channel]
        try:
            link = json.loads(subprocess.run(command, capture_output=True, check=True, timeout=2).stdout)[0]["linkinfo"]
        except (OSError, subprocess.SubprocessError, ValueError, LookupError):
            return None
        return (
            "LISTEN-ONLY" in link.get("info_data", {}).get("ctrlmode", ()) if link.get("info_kind") == "can" else None
        )

    def silence_hint(self) -> str:
        """The likely cause when nothing usable arrives."""
        if self.error_frames or self._slcan.garbled:
            return "only errors arrive: check the bit rate, the termination, and that CAN H and CAN L are not swapped"
        if self._poller:
            return (
                "no OBD-II replies: switch the ignition on, take the link out of listen-only mode, and try "
                "poll_id_bits = 29; a port that is silent until asked needs ignition_powered = true, or a GPS"
            )
        if obd.requested_pids(self._profile.on_bus(self._config.bus)):
            return "no OBD-II replies: a car only answers when asked, so set poll_obd = true"
        if self._heard_others:
            return f"frames arrive, but none of the profile {self._profile.name}: is this the right bus and profile?"
        return "no frames of the profile: is the ignition on, and are the bus, the bit rate and the profile right?"

    def _options(self) -> dict[str, Any]:
        config = self._config
        silent = config.options.get("listen_only", self._poller is None)  # drivers refuse settings that disagree
        state = self._can.BusState.PASSIVE if silent else self._can.BusState.ACTIVE
        by_interface: dict[str, dict[str, Any]] = {
            "socketcan": {"fd": True},  # also receives classic frames
            "slcan": {"listen_only": silent, "sleep_after_open": 0},
            "vector": {"listen_only": silent},
            "pcan": {"state": state},
            "systec": {"state": state},
            "kvaser": {"driver_mode": not silent},
            "seeedstudio": {"operation_mode": "silent" if silent else "normal"},
        }
        common = {"bitrate": config.bitrate} | ({"fd": True} if config.fd else {})
        return common | by_interface.get(config.interface, {}) | config.options

    def _filter(self, on: bool) -> None:
        """In the kernel. Elsewhere python-can would filter in Python, and more slowly than read() does."""
        stale, self._patterns_set = self._patterns_set is not self._patterns, self._patterns
        if (on != self._filtered or (on and stale)) and self._config.interface == "socketcan":
            self._bus.set_filters(self.kernel_filters() if on else None)
        self._filtered = on

    def kernel_filters(self) -> list[dict[str, int]]:
        return [
            {
                "can_id": address & MAX_EXTENDED_ID,
                "can_mask": mask & (MAX_EXTENDED_ID if address & EXTENDED else MAX_STANDARD_ID),
                "extended": bool(address & EXTENDED),
            }
            for address, mask in sorted(self._patterns)
        ]

    def _receive(self, timeout: float) -> list[tuple[bytes, int]]:
        if self._is_serial:
            received = read_waiting(self._bus.serialPortOrig, timeout)
            return self._slcan.parse(received, None if self._poller else self._wanted)
        if self._config.interface == "socketcan":
            from edge_agent.sources.can import socketcan

            frames, errors = socketcan.receive(self._bus.socket, timeout, MAX_BATCH_FRAMES)
            self.error_frames += errors
            return frames
        frames = []
        for _ in range(MAX_BATCH_FRAMES):
            if (message := self._bus.recv(timeout)) is None:
                break
            timeout = 0
            self.error_frames += message.is_error_frame
            if (address := address_of(message)) is not None:
                frames.append((bytes(message.data), address))
        return frames

    def _poll(self, poller: obd.Poller, frames: Sequence[tuple[bytes, int]]) -> None:
        now = time.monotonic()
        request_address = obd.REQUEST_ADDRESSES[self._config.poll_id_bits]
        for data, address in frames:
            if address != request_address:  # some adapters echo what they send
                poller.hear(now, address, data)
        if self._config.ignition_powered or now - self._moved_at < obd.SILENT_S:
            poller.running(now)
        request = poller.request(now)
        self._filter(poller.active)  # until then, any frame is a sign of life
        if request:
            extended = bool(request_address & EXTENDED)
            self._bus.send(
                self._can.Message(arbitration_id=request_address & ~EXTENDED, is_extended_id=extended, data=request),
                timeout=READ_TIMEOUT_S,
            )

    def _fix(self) -> str:
        config = self._config
        if config.interface == "socketcan":
            mode = "off" if config.poll_obd else "on"
            setup = (
                f"ip link set {config.channel} up type can bitrate {config.bitrate} listen-only {mode} restart-ms 100"
            )
            return f"If `ip link` lists it, run `sudo {setup}`; if not, check the adapter and its overlay"
        if config.interface == "slcan":
            return "Check that the adapter is plugged in, and that this user is in the dialout group"
        return f"Check that the adapter is plugged in and that the driver for {config.interface} is installed"


def _check_bus(config: CanConfig, profile: Profile) -> None:
    if not profile.can_signals:
        raise UserError(f"{profile.path}: names no DBC file, so it cannot decode the CAN bus {config.channel}")
    if not profile.buses or config.bus in profile.buses:
        return
    buses_by_id: dict[int, set[str | None]] = {}
    for signal in profile.can_signals:
        buses_by_id.setdefault(signal.inputs[0].message.address, set()).add(signal.mapping.bus)
    if config.bus != config.channel or any(len(buses) > 1 for buses in buses_by_id.values()):
        raise UserError(f"[[can]] {config.channel}: set bus to one of the profile's buses: {', '.join(profile.buses)}")
