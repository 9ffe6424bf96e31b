"""One monotonic clock for a test's car and its daemon, which stands still while either process is held up.

Otherwise a stall of a second is a silence of every device, and rightly leaves a hole in the trip.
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

STATE = struct.Struct("3d")  # the time, and the real time of each side's last look at it
TEST, DAEMON = range(2)
LOOK_S, HELD_UP_S = 0.02, 0.1


class SharedClock:
    def __init__(self, file, side):
        self._file, self._side = file, side
        self._state, self._lock = mmap.mmap(file.fileno(), STATE.size), threading.RLock()

    def monotonic(self):
        with self._lock:
            fcntl.flock(self._file, fcntl.LOCK_EX)
            (now, *looks), real = STATE.unpack(self._state), real_time()
            now += max(min(real, min(looks) + HELD_UP_S) - max(looks), 0)
            looks[self._side] = real
            STATE.pack_into(self._state, 0, now, *looks)
            fcntl.flock(self._file, fcntl.LOCK_UN)
            return now

    def sleep(self, seconds):
        """A daemon that has died stops the clock, which must not hang the test."""
        end, patience = self.monotonic() + seconds, real_time() + seconds + 10
        while (left := end - self.monotonic()) > 0:
            assert real_time() < patience, "the daemon has stopped"
            time.sleep(left)

    def keep_looking(self, stop):
        while not stop.wait(LOOK_S):
            self.monotonic()


@contextmanager
def shared_clock(path):
    """The test's side."""
    path.write_bytes(STATE.pack(real_time(), 0, 0))
    with path.open("r+b") as file:
        clock, stop = SharedClock(file, TEST), threading.Event()
        (thread := threading.Thread(target=clock.keep_looking, args=[stop])).start()
        try:
            yield clock
        finally:
            stop.set()
            thread.join()


if __name__ == "__main__":
    ours = SharedClock(Path(sys.argv.pop(1)).open("r+b"), DAEMON)  # noqa: SIM115 - until the process ends
    threading.Thread(target=ours.keep_looking, args=[threading.Event()], daemon=True).start()
    atexit.register(ours._lock.acquire)  # so that no thread is ended while it holds the clock
    time.monotonic = ours.monotonic
    time.clock_gettime = lambda _: ours.monotonic()  # or the daemon takes a stall for a suspend
    runpy.run_module("edge_agent", run_name="__main__")
