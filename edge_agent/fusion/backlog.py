"""Samples that wait for their tick. Impossible values get no further."""

import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge_agent.arrays import all_true
from edge_agent.records import Floats, Ints, Series, tick_at_or_after
from edge_agent.vocabulary import IMU_ACCEL, IMU_GYRO, SIGNALS, UTC, Source

MAX_TIME_S = 1e12  # keeps microseconds within 64 bits
ANY_FINITE = (-sys.float_info.max, sys.float_info.max)
RANGES: dict[str, tuple[float, float]] = {
    **{name: (signal.low, signal.high) for name, signal in SIGNALS.items()},
    **dict.fromkeys(IMU_ACCEL, (-160, 160)),
    **dict.fromkeys(IMU_GYRO, (-2000, 2000)),
}


class Channel(NamedTuple):
    """One signal from one source."""

    source: Source
    signal: str


class Batch(NamedTuple):
    """Samples of all channels in order of time, so that one NumPy call serves them all."""

    channels: Ints
    ticks: Ints
    times: Floats
    values: Floats


NO_SAMPLES = Batch(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0))


class Backlog:
    def __init__(self) -> None:
        self.channels: list[Channel] = []
        self._numbers: dict[tuple[Source, str], int] = {}
        self._low = self._high = np.empty(0)
        self._added: list[Series] = []
        self._waiting = NO_SAMPLES

    def add(self, series: Sequence[Series]) -> None:
        self._added += [one for one in series if one.signal != UTC and len(one.times)]

    def first_tick(self) -> int | None:
        self._sort_in()
        return int(self._waiting.ticks[0]) if len(self._waiting.ticks) else None

    def take(self, last: int) -> Batch:
        """Removes and returns the samples that are due by tick `last`."""
        self._sort_in()
        waiting = self._waiting
        due = waiting.ticks.searchsorted(last, "right")
        if due == len(waiting.ticks):
            self._waiting = NO_SAMPLES
            return waiting
        self._waiting = Batch._make(column[due:] for column in waiting)
        return Batch._make(column[:due] for column in waiting)

    def _sort_in(self) -> None:
        if not self._added:
            return
        sources, signals, added_times, added_values = zip(*self._added, strict=True)
        keys, waiting, self._added = list(zip(sources, signals, strict=True)), self._waiting, []
        for key in keys:
            if key not in self._numbers:
                self._add_channel(Channel(*key))
        numbers = np.array(list(map(self._numbers.get, keys))).repeat(list(map(len, added_times)))
        channels = np.concatenate([waiting.channels, numbers])
        times, values = np.concatenate([waiting.times, *added_times]), np.concatenate([waiting.values, *added_values])
        possible = (values >= self._low[channels]) & (values <= self._high[channels]) & (np.abs(times) < MAX_TIME_S)
        order = times.argsort(kind="stable")
        if not all_true(possible):
            order = order[possible[order]]
        times = times[order]
        self._waiting = Batch(channels[order], tick_at_or_after(times), times, values[order])

    def _add_channel(self, channel: Channel) -> None:
        self._numbers[channel] = len(self.channels)
        self.channels.append(channel)
        low, high = RANGES.get(channel.signal, ANY_FINITE)
        self._low, self._high = np.append(self._low, low), np.append(self._high, high)
