"""Turns a level that rises and falls into single events, with hysteresis."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from edge_agent.arrays import any_true
from edge_agent.records import Event, Flags, Floats, Ticks
from edge_agent.vocabulary import TICK_HZ


class Level(NamedTuple):
    """For each tick."""

    value: Floats  # the measure as a multiple of its limit, or the inverse where the event is to fall below it
    sure: Flags  # beyond the limit, and believable


class Timing(NamedTuple):
    release: float  # a stretch lasts while the level stays above this share of the limit
    least: int  # ticks that a stretch must last, besides being sure at one of them, to count
    quiet: int  # stretches no more than this many ticks apart are one event


def event_at(ticks: Ticks, row: int, kind: str) -> Event:
    latitude, longitude = (float(ticks.signal(name)[row]) for name in ("latitude", "longitude"))
    if math.isnan(latitude + longitude):
        return Event(int(ticks.numbers[row]), kind)
    return Event(int(ticks.numbers[row]), kind, latitude=round(latitude, 7), longitude=round(longitude, 7))


@dataclass
class _Stretch:
    start: Event
    last: int
    peak: float
    sure: bool = False


class Episodes:
    def __init__(self, kind: str, limit: float, timing: Timing, below: bool) -> None:
        self._kind, self._limit, self._timing, self._below = kind, limit, timing, below
        self._stretch: _Stretch | None = None  # the one that reaches the newest tick, whether or not it counts yet
        self._open: _Stretch | None = None

    @property
    def under_way(self) -> bool:
        return bool(self._open or self._stretch)

    @property
    def ongoing(self) -> Event | None:
        going_on = self._open and self._stretch and self._open.last == self._stretch.last
        return self._event(self._open) if self._open and going_on else None

    def process(self, ticks: Ticks, level: Level | None) -> list[Event]:
        """Takes None for a level that is known to be low."""
        if level is None and not self.under_way:
            return []
        first, newest = int(ticks.numbers[0]), int(ticks.numbers[-1])
        events = []
        if level and any_true(raised := level.value >= self._timing.release):
            padded = np.concatenate([[False], raised, [False]])
            edges = (padded[1:] != padded[:-1]).nonzero()[0]
            for start, stop in edges.reshape(-1, 2).tolist():
                if not (self._stretch and self._stretch.last + 1 == first + start):
                    events += self._close_before(first + start)
                    self._stretch = _Stretch(event_at(ticks, start, self._kind), 0, 0)
                self._extend(self._stretch, first + stop - 1, Level(level.value[start:stop], level.sure[start:stop]))
        if not self._stretch or self._stretch.last < newest:
            self._stretch = None
            events += self._close_before(newest + 1)
        return events

    def finish(self) -> list[Event]:
        ended, self._open = self._open, None
        return [self._event(ended)] if ended else []

    def _extend(self, stretch: _Stretch, last: int, level: Level) -> None:
        stretch.last, stretch.peak = last, max(stretch.peak, float(level.value.max()))
        stretch.sure |= bool(level.sure.any())
        if stretch.sure and last + 1 - stretch.start.tick >= self._timing.least:
            earlier = self._open or stretch
            self._open = _Stretch(earlier.start, last, max(earlier.peak, stretch.peak))

    def _close_before(self, tick: int) -> list[Event]:
        return self.finish() if self._open and tick - self._open.last > self._timing.quiet else []

    def _event(self, stretch: _Stretch) -> Event:
        value = self._limit / stretch.peak if self._below else self._limit * stretch.peak
        return replace(stretch.start, duration=(stretch.last + 1 - stretch.start.tick) / TICK_HZ, value=round(value, 2))
