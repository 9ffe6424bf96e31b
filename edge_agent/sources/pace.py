"""How often a stream is read. Waking costs more than reading, so data is left to gather while its buffer has room."""

import time

# Each divides a tick, so that one read comes just before it. With only that one, a late read would leave it nothing.
PERIODS_S = (0.01, 0.025, 0.05)
AHEAD_OF_TICK_S = 0.0015
SERIAL_BYTES = 3000  # a terminal holds 4 KB before it makes its device wait


class Pace:
    """Starts quick after every silence, since a stream may begin at any rate, and slows a step at a time."""

    def __init__(self, longest: float = PERIODS_S[-1]) -> None:
        self.period = PERIODS_S[0]
        self._slowest = PERIODS_S.index(longest)
        self._read_at = 0.0

    def wait(self) -> None:
        time.sleep(-(time.monotonic() + AHEAD_OF_TICK_S) % self.period)

    def follow(self, fill: float, now: float) -> None:
        """`fill` is what a read brought, as a share of what may safely gather."""
        gathered_s, self._read_at = min(now - self._read_at, self.period), now
        safe_s = gathered_s / fill if fill else 0
        step = min(PERIODS_S.index(self.period) + 1, self._slowest)
        while step and PERIODS_S[step] > safe_s:
            step -= 1
        self.period = PERIODS_S[step]
