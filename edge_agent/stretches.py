"""Cuts a trip into places along its road. It works in blocks, so a trip of any length fits in memory."""

from collections.abc import Iterable, Iterator

import numpy as np

from edge_agent.geometry import METRES_PER_DEGREE, wrapped
from edge_agent.records import Flags, Floats
from edge_agent.vocabulary import TICK_HZ

STEP = 5  # ticks between the samples that are read
PLACE_M = 20.0
AROUND = 2  # a pass vouches for what it did this many places either side
ROAD_M = 50.0  # the same road is the same this far behind and ahead

# A place's columns: those of store.places.FIELDS, then its first and last tick.
LATITUDE, LONGITUDE, ROAD, LOWS, HIGHS, TICKS = 0, 1, slice(2, 6), slice(6, 9), slice(9, 12), slice(12, 14)


def places_along(track: Iterable[Floats]) -> Iterator[Floats]:
    """For each place two rows: its own, and the same with the range of the places around it."""
    path, waiting = _Path(), np.empty((0, 17))
    for rows, part in _overlapping(_stretches(path.follow(_samples(track))), AROUND):
        padded = np.pad(rows[:, 5:], ((AROUND, AROUND), (0, 0)), "edge")
        nearby = np.lib.stride_tricks.sliding_window_view(padded, 2 * AROUND + 1, axis=0)
        wide = np.hstack([np.fmin.reduce(nearby[:, :3], axis=2), np.fmax.reduce(nearby[:, 3:], axis=2)])
        rows = np.vstack([waiting, np.hstack([rows, wide])[part]])
        located = _located(rows)
        ready = path.passes(located[:, 0] + ROAD_M) | (part.stop is None)
        if ready.any():
            yield _on_road(located[ready], path)
        waiting = located[~ready]
        path.forget_before(waiting[:, 0].min(initial=rows[-1, 0]) - ROAD_M)


def _on_road(rows: Floats, path: "_Path") -> Floats:
    along, *where = rows[:, :3].T
    for reach in (-ROAD_M, ROAD_M):
        north, east = path.at(along + reach)
        east = wrapped(east - where[LONGITUDE]) * np.cos(np.radians(where[LATITUDE]))
        where += [east * METRES_PER_DEGREE, (north - where[LATITUDE]) * METRES_PER_DEGREE]
    road = np.column_stack(where)
    both = np.stack([np.hstack([road, ranges, rows[:, 3:5]]) for ranges in (rows[:, 5:11], rows[:, 11:])], axis=1)
    return np.asarray(both[~np.isnan(road).any(axis=1)])  # which leaves out pulling away and parking


def _located(rows: Floats) -> Floats:
    return np.asarray(rows[~np.isnan(rows[:, 1] + rows[:, 2])])


def _samples(track: Iterable[Floats]) -> Iterator[Floats]:
    """Rows of metres driven, latitude, longitude, tick, speed, acceleration and yaw rate."""
    driven = 0.0
    for rows, part in _overlapping(track, TICK_HZ // STEP + 1):
        tick, latitude, longitude, speed, yaw_rate = rows.T
        speed, seconds = np.abs(speed), tick / TICK_HZ
        along = np.cumsum(np.append(driven, (speed * np.diff(seconds, prepend=seconds[0]))[part]))[1:]
        driven = along[-1]
        # The median of three, so that one faulty sample is not a manoeuvre.
        speed, yaw_rate = _median_of_three(speed), _median_of_three(yaw_rate)
        columns = (latitude, longitude, tick, speed, speed - np.interp(seconds - 1, seconds, speed), yaw_rate)
        yield np.column_stack([along, *(column[part] for column in columns)])


def _stretches(samples: Iterable[Floats]) -> Iterator[Floats]:
    """A row for each PLACE_M: its first sample's metres, latitude, longitude and tick, last tick, lows and highs."""
    unfinished = np.empty((0, 11))
    for block in samples:
        rows = np.vstack([unfinished, np.hstack([block[:, :4], block[:, 3:], block[:, 4:]])])
        first = np.flatnonzero(np.diff(rows[:, 0] // PLACE_M, prepend=-1))
        lows, highs = np.fmin.reduceat(rows[:, 5:8], first), np.fmax.reduceat(rows[:, 8:], first)
        rows = np.column_stack([rows[first, :4], np.maximum.reduceat(rows[:, 4], first), lows, highs])
        yield rows[:-1]
        unfinished = rows[-1:]
    yield unfinished


class _Path:
    """Where the car was after so many metres."""

    def __init__(self) -> None:
        self._points = np.empty((0, 3))

    def follow(self, samples: Iterable[Floats]) -> Iterator[Floats]:
        """Hands the samples on. Of a standstill it keeps only the first and last."""
        for block in samples:
            points = np.vstack([self._points, _located(block[:, :3])])
            points[:, 2] = np.unwrap(points[:, 2], period=360)
            self._points = np.delete(points, 1 + np.flatnonzero(points[:-2, 0] == points[2:, 0]), axis=0)
            yield block

    def passes(self, along: Floats) -> Flags:
        return np.asarray(along < self._points[-1:, 0].max(initial=0))

    def at(self, along: Floats) -> list[Floats]:
        """Latitudes and longitudes; NaN beyond the path's ends."""
        return [np.interp(along, self._points[:, 0], axis, np.nan, np.nan) for axis in self._points.T[1:]]

    def forget_before(self, along: float) -> None:
        self._points = self._points[max(int(np.searchsorted(self._points[:, 0], along)) - 1, 0) :]


def _overlapping(blocks: Iterable[Floats], margin: int) -> Iterator[tuple[Floats, slice]]:
    """Each row once, in a part of some rows that reach `margin` further either way, if there are that many.

    The last part has no `stop`.
    """
    rows, done = np.empty(0), 0
    for block in blocks:
        if (stop := len(rows) - margin) > done:
            yield rows, slice(done, stop)
            rows, done = rows[max(stop - margin, 0) :], min(stop, margin)
        rows = np.concatenate([rows, block]) if len(rows) else block
    if len(rows):
        yield rows, slice(done, None)


def _median_of_three(values: Floats) -> Floats:
    before, after = np.append(values[0], values[:-1]), np.append(values[1:], values[-1])
    return np.asarray(np.clip(values, np.minimum(before, after), np.maximum(before, after)))
