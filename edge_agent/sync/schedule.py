"""When the daemon's next sync is due, unless something urgent comes first."""

import math
import random
import time
from collections.abc import Callable

IDLE_INTERVALS = 10
LONGEST_IDLE_S = 600
LOOKS = 4  # in each interval, for a failing sensor or a trip that has begun
SHORTEST_LOOK_S = 60


class Schedule:
    """Starts out overdue."""

    def __init__(self, interval: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._interval, self._clock = interval, clock
        self._due = self._overdue = -math.inf

    def restart(self) -> None:
        """After each sync. The jitter keeps a fleet from falling into step."""
        now, jitter = self._clock(), random.uniform(0.9, 1.1)
        self._due = now + self._interval * jitter
        self._overdue = now + min(IDLE_INTERVALS * self._interval, max(LONGEST_IDLE_S, self._interval)) * jitter

    @property
    def is_due(self) -> bool:
        """Whether news may go."""
        return self._clock() >= self._due

    @property
    def is_overdue(self) -> bool:
        """Whether to call even with nothing new."""
        return self._clock() >= self._overdue

    @property
    def pause(self) -> float:
        """Seconds until the next look."""
        now, look = self._clock(), max(SHORTEST_LOOK_S, self._interval / LOOKS)
        if now < self._due:
            return min(self._due - now, look)
        return max(min(self._overdue - now, look, self._interval), 0)
