"""A thread per device, and the inbox where their packets wait for the next tick."""

import logging
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from edge_agent.records import Packet
from edge_agent.sources.device import Device, DeviceError
from edge_agent.sources.inputs import InputConfig, bus_warning, make_device
from edge_agent.vehicles import Profile

MAX_WAITING = 100_000  # packets per device: over ten seconds of a saturated bus
RETRY_S = (0.25, 2.0)  # first and longest wait before reopening
STOP_TIMEOUT_S = 3.0
OPENING = "still opening"

_new_tuple = tuple.__new__  # a third of the cost of Packet's own constructor, which runs for every frame

log = logging.getLogger(__name__)


class Inbox:
    """Stamps packets under the lock that `take` holds, so none can arrive for a tick that is already made."""

    def __init__(self, names: Sequence[str]) -> None:
        self.received = dict.fromkeys(names, 0)
        self.dropped = dict.fromkeys(names, 0)
        self._waiting: dict[str, list[Packet]] = {name: [] for name in names}
        self._lock = threading.Lock()

    def put(self, name: str, arrivals: Sequence[tuple[bytes, int]]) -> None:
        with self._lock:
            now, waiting = time.monotonic(), self._waiting[name]
            kept = arrivals[: MAX_WAITING - len(waiting)]
            waiting += [_new_tuple(Packet, (now, data, address)) for data, address in kept]
            self.received[name] += len(arrivals)
            self.dropped[name] += len(arrivals) - len(kept)

    def take(self) -> tuple[float, dict[str, list[Packet]]]:
        """The time, and everything up to it."""
        with self._lock:
            taken, self._waiting = self._waiting, {name: [] for name in self._waiting}
            return time.monotonic(), taken


class Reader(threading.Thread):
    """Keeps one device open, whatever happens to it."""

    def __init__(self, name: str, config: InputConfig, device: Device, inbox: Inbox) -> None:
        super().__init__(name=name, daemon=True)
        self.device = device
        self.problem: str | None = OPENING
        self.warning: str | None = None
        self.stopping = threading.Event()
        self.config = config
        self._inbox = inbox

    def run(self) -> None:
        wait = RETRY_S[0]
        while not self.stopping.is_set():
            try:
                self.device.open()
                self.warning = bus_warning(self.config, self.device)
                while not self.stopping.is_set():
                    arrivals = self.device.read()
                    self._report(None)  # only now, since a link that is down opens without complaint
                    if arrivals:
                        self._inbox.put(self.name, arrivals)
                        wait = RETRY_S[0]
            except DeviceError as error:
                self._report(str(error))
            except Exception as error:  # a driver's own bug must not end the recording of this device for good
                self._report(f"{type(error).__name__}: {error}")
            finally:
                with suppress(Exception):  # nor may a device that is gone already
                    self.device.close()
            self.stopping.wait(wait)
            wait = min(2 * wait, RETRY_S[1])

    def _report(self, problem: str | None) -> None:
        if problem != self.problem:
            log.log(logging.WARNING if problem else logging.INFO, "%s: %s", self.name, problem or "open")
        self.problem = problem


@contextmanager
def reading(inputs: Mapping[str, InputConfig], profile: Profile | None, inbox: Inbox) -> Iterator[dict[str, Reader]]:
    readers = [Reader(name, config, make_device(config, profile), inbox) for name, config in inputs.items()]
    for reader in readers:
        reader.start()
    try:
        yield {reader.name: reader for reader in readers}
    finally:
        for reader in readers:
            reader.stopping.set()
        deadline = time.monotonic() + STOP_TIMEOUT_S
        for reader in readers:
            reader.join(max(0, deadline - time.monotonic()))
