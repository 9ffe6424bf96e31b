"""Counts requests against a rate, for each token or address."""

import time
from collections import OrderedDict

BURST_S = 10  # a caller may use this many seconds of its rate at once
MOST_CALLERS = 50_000  # beyond it the longest quiet are forgotten, so that changing addresses fills no memory


class Rate:
    def __init__(self, per_second: float) -> None:
        self._cost = 1 / per_second
        self._paid_until: OrderedDict[str, float] = OrderedDict()

    def wait(self, caller: str) -> float:
        """Seconds until this caller may make a request."""
        return max(self._paid_until.get(caller, 0) - time.monotonic() - BURST_S, 0)

    def take(self, caller: str) -> float:
        """The same, and a request that need not wait is paid for."""
        if not (wait := self.wait(caller)):
            self._paid_until[caller] = max(self._paid_until.pop(caller, 0), time.monotonic()) + self._cost
            if len(self._paid_until) > MOST_CALLERS:
                self._paid_until.popitem(last=False)
        return wait
