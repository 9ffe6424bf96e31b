"""Holds each channel's newest value for a few of its own periods, and picks each signal's best live source."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge_agent.arrays import all_true, any_true, unknown
from edge_agent.fusion.backlog import Batch, Channel
from edge_agent.records import Floats, Ints
from edge_agent.vocabulary import IMU_ACCEL, IMU_GYRO

# Holds and periods are in ticks.
HOLD_PERIODS = 3
HOLD_MARGIN = 2
FIRST_HOLD = 20  # while there is no period yet
MAX_HOLD = 350
MAX_CAMERA_HOLD = 10  # a lane or a lead vehicle that comes and goes is not a slow source
SLOW_HOLD = 60  # a source that is held for longer gives way to any quicker one
GAPS = 5  # the period is the second longest of this many gaps, which neither a burst nor a dropout sways
NEVER = -(2**60)

AVERAGED = frozenset(("accel_long", "accel_lat", "yaw_rate", *IMU_ACCEL, *IMU_GYRO))
PREFERENCE = ("can", "table", "imu", "gps", "camera")
POSITION_PREFERENCE = ("gps", "can", "table", "imu", "camera")

_HOLDS = np.array([FIRST_HOLD, *(HOLD_PERIODS * period + HOLD_MARGIN for period in range(1, MAX_HOLD))])  # by period
_LATEST = np.arange(-GAPS, 1)


class Held(NamedTuple):
    """A row per channel or signal and a column per tick: the value (NaN when stale), its time, and its hold."""

    values: Floats
    times: Floats
    holds: Ints


def rank(channel: Channel) -> tuple[int, bool]:
    order = POSITION_PREFERENCE if channel.signal in ("latitude", "longitude", "heading") else PREFERENCE
    return order.index(channel.source), channel.signal == "wheel_speed"


class Resampler:
    """Works on a table with a row per channel and a column per tick."""

    def __init__(self) -> None:
        self.live_until = NEVER  # the last tick at which some value is still held
        self.rows: dict[str, int] = {}  # of each signal
        self._arrivals = np.empty((0, GAPS + 1), np.int64)  # the latest ticks that brought a sample
        self._values = self._times = np.empty(0)
        self._averaged = np.empty((0, 1), np.bool_)
        self._max_holds = np.empty((0, 1), np.int64)
        self._sources = np.empty((0, 0), np.int64)  # each signal's channels, best first; the last is repeated to fill
        self._contested = np.empty(0, np.int64)  # the best channels of the signals that have several

    def resample(self, channels: Sequence[Channel], batch: Batch, numbers: Ints) -> tuple[Ints, Held]:
        """Those of the consecutive ticks `numbers` that have data, and their signals."""
        if len(channels) > len(self._values):
            self._extend(channels)
        values, times, holds = self._hold(batch, numbers)
        stale = np.isnan(values)
        best, ticks = self._sources[:, :1], np.arange(len(numbers))
        if any_true((stale | (slow := holds > SLOW_HOLD))[self._contested]):
            flaws = np.where(stale, 2, slow)
            best = np.take_along_axis(self._sources, flaws[self._sources].argmin(axis=1), axis=1)
        if any_true(stale) and any_true(empty := np.logical_and.reduce(stale)):
            best, ticks = np.broadcast_to(best, (len(best), len(ticks)))[:, ~empty], ticks[~empty]
        cells = best * len(numbers) + ticks
        return numbers[ticks], Held(values.take(cells), times.take(cells), holds.take(cells))

    def _hold(self, batch: Batch, numbers: Ints) -> Held:
        past = GAPS + 1  # the table starts with columns for earlier arrivals, so that blocks need no seam
        shape = len(self._values), past + len(numbers)
        values, times = self._place(batch, int(numbers[0]) - past, shape)
        arrivals = np.empty(shape, np.int64)
        arrivals[:, :past], arrivals[:, past:] = self._arrivals, numbers
        filled = times == times
        filled[:, :past] = True
        arrived = arrivals[filled]
        newest = filled.cumsum().reshape(shape)[:, past:] - 1  # per tick, an index into the filled cells

        periods = second_longest(arrived[1:] - arrived[:-1])[newest - GAPS]
        holds = np.minimum(_HOLDS.take(periods, mode="clip"), self._max_holds)
        expiry = arrived[newest] + holds
        values, times = values[filled][newest], times[filled][newest]

        self._arrivals = arrived[newest[:, -1:] + _LATEST]
        self._values, self._times = values[:, -1].copy(), times[:, -1].copy()
        self.live_until = max(expiry[:, -1].tolist())
        values[expiry < numbers] = np.nan
        return Held(values, times, holds)

    def _place(self, batch: Batch, origin: int, shape: tuple[int, int]) -> tuple[Floats, Floats]:
        """Each cell's value and time; the time is NaN where no sample came. Column 0 is tick `origin`."""
        current = batch.times >= self._times[batch.channels]  # a late sample never displaces a newer one
        if not all_true(current):
            batch = Batch._make(column[current] for column in batch)
        size = shape[0] * shape[1]
        cells = batch.channels * shape[1] + np.maximum(batch.ticks - origin, GAPS + 1)
        values, times = np.zeros(size), unknown(size)
        values[cells], times[cells] = batch.values, batch.times  # the last of a cell's samples stays
        means = np.bincount(cells, batch.values, size) / np.maximum(np.bincount(cells, minlength=size), 1)
        table = np.where(self._averaged, means.reshape(shape), values.reshape(shape))
        time_table = times.reshape(shape)
        table[:, GAPS], time_table[:, GAPS] = self._values, self._times
        return table, time_table

    def _extend(self, channels: Sequence[Channel]) -> None:
        added = len(channels) - len(self._values)
        self._arrivals = np.vstack([self._arrivals, np.full((added, GAPS + 1), NEVER)])
        self._values = np.append(self._values, np.full(added, np.nan))
        self._times = np.append(self._times, np.full(added, -np.inf))
        self._averaged = np.array([[channel.signal in AVERAGED] for channel in channels])
        self._max_holds = np.array([[MAX_CAMERA_HOLD if source == "camera" else MAX_HOLD] for source, _ in channels])
        sources: dict[str, list[int]] = {}
        for row, (_, signal) in sorted(enumerate(channels), key=lambda pair: rank(pair[1])):
            sources.setdefault(signal, []).append(row)
            if signal == "wheel_speed":
                sources.setdefault("speed", []).append(row)
        most = max(map(len, sources.values()))
        self.rows = {signal: row for row, signal in enumerate(sources)}
        self._sources = np.array([rows + rows[-1:] * (most - len(rows)) for rows in sources.values()])
        self._contested = np.array([rows[0] for rows in sources.values() if len(rows) > 1], np.int64)


def second_longest(gaps: Ints) -> Ints:
    """Of each run of GAPS gaps. A channel's first gap is endless, so its second one already sets the period."""
    count = len(gaps) - GAPS + 1
    longest, second = gaps[:count], np.zeros(count, np.int64)
    for shift in range(1, GAPS):
        gap = gaps[shift : shift + count]
        second = np.maximum(second, np.minimum(longest, gap))
        longest = np.maximum(longest, gap)
    return second
