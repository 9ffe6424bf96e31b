"""One monotonic clock for a test's car and its daemon, which stands still while the test's process is held up.

Otherwise a stall of the machine is a silence of every device, and rightly leaves a hole in the trip. The daemon only
reads the clock, so a stall of its own making still shows.
As a program, this is `edge-agent` on that clock: python shared_clock.py FILE ARGUMENT...
"""

import atexit
import fcntl
import mmap
import runpy
import struct
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from time import monotonic as real_time

STATE = struct.Struct("2d")  # the time when it was last wound, on this clock and on the real one
WIND_S, HELD_UP_S = 0.02, 0.1


class SharedClock:
    def __init__(self, file):
        self._file, self._state, self._lock = file, mmap.mmap(file.fileno(), STATE.size), threading.RLock()

    def monotonic(self, wind=False):
        with self._lock:
            fcntl.flock(self._file, fcntl.LOCK_EX)
            (then, wound), real = STATE.unpack(self._state), real_time()
            now = then + min(real - wound, HELD_UP_S)
            if wind:
                STATE.pack_into(self._state, 0, now, real)
            fcntl.flock(self._file, fcntl.LOCK_UN)
            return now

    def sleep(self, seconds):
        end = self.monotonic() + seconds
        while (left := end - self.monotonic()) > 0:
            time.sleep(left)

    def keep_winding(self, stop):
        while not stop.wait(WIND_S):
            self.monotonic(wind=True)


@contextmanager
def shared_clock(path):
    """The test's side."""
    path.write_bytes(STATE.pack(real_time(), real_time()))
    with path.open("r+b") as file:
        clock, stop = SharedClock(file), threading.Event()
        (thread := threading.Thread(target=clock.keep_winding, args=[stop])).start()
        try:
            yield clock
        finally:
            stop.set()
            thread.join()


if __name__ == "__main__":
    ours = SharedClock(Path(sys.argv.pop(1)).open("r+b"))  # noqa: SIM115 - until the process ends
    atexit.register(ours._lock.acquire)  # so that no thread is ended while it holds the clock
    time.monotonic = ours.monotonic
    time.clock_gettime = lambda _: ours.monotonic()  # or the daemon takes a stall for a suspend
    runpy.run_module("edge_agent", run_name="__main__")
