"""Records the stretches of a trip in which a device gave nothing, or the computer stood still."""

import logging
from collections.abc import Iterable
from itertools import pairwise

from edge_agent.records import Event
from edge_agent.vocabulary import TICK_HZ

GAP = "gap"
SHORTEST_S = 3.0  # longer than the pauses of a 1 Hz receiver or of the slowest OBD-II polling
STALL_S = 0.6  # by then a bus's values have gone stale

log = logging.getLogger(__name__)


class Gaps:
    """For one trip. Times are monotonic."""

    def __init__(self, names: Iterable[str], start: float) -> None:
        self._heard = dict.fromkeys(names, start)
        self._ended: list[tuple[str, float, float]] = []

    def hear(self, names: Iterable[str], now: float) -> None:
        for name in self._heard.keys() & set(names):
            if now - self._heard[name] >= SHORTEST_S:
                self._ended.append((f"{name} gave no data", self._heard[name], now))
            self._heard[name] = max(now, self._heard[name])

    def note_late_turn(self, since: float, now: float, arrivals: Iterable[float]) -> None:
        """It costs nothing while the devices' threads go on. Where they stood still too, no device is to blame."""
        for start, end in pairwise(sorted({since, *arrivals, now})):
            if end - start >= STALL_S:
                log.warning(
                    "the computer stalled for %.1f s, which is a gap in the trip; is it short of memory?", end - start
                )
                self._ended.append(("the computer stalled", start, end))
                self._heard |= {name: end for name, heard in self._heard.items() if start - heard < SHORTEST_S}

    def finish(self, awake_until: float) -> None:
        """A device that falls silent with the car has no gap."""
        self.hear(self._heard, awake_until)

    def take(self, origin: float, last_tick: int) -> list[Event]:
        """`origin` is the time of the trip's tick 0."""
        events = []
        for cause, start, end in sorted(self._ended):
            tick = min(max(round((start - origin) * TICK_HZ), 0), last_tick)
            events.append(Event(tick, GAP, round(end - start, 1), detail=cause))
        self._ended.clear()
        return events
