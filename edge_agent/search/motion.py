"""A trip's place and speed each second, from its segments, in whole units."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from edge_agent.geometry import METRES_PER_DEGREE
from edge_agent.protocol.segments import SegmentTable
from edge_agent.records import Floats, Ints
from edge_agent.vocabulary import TICK_HZ

X, Y, SPEED, FRAME = range(4)
NOWHERE, GEOGRAPHIC, RELATIVE = range(3)  # what X and Y mean
UNITS_PER_DEGREE: Final = 1_000_000
UNITS_PER_METRE: Final = UNITS_PER_DEGREE / METRES_PER_DEGREE  # relative paths use the same step of 11 cm
UNITS_PER_MPS: Final = 100
NO_SPEED: Final = -1
_FASTEST: Final = 300  # m/s, which still fits 16 bits
_FARTHEST: Final = 2**30


def motion_of(segments: SegmentTable, seconds: range) -> NDArray[np.int32]:
    """(X, Y, SPEED, FRAME) × second, at the middle of the second. Takes each segment to be driven at an even speed."""
    motion = np.zeros((4, len(seconds)), np.int32)
    if not len(segments):
        motion[SPEED] = NO_SPEED
        return motion
    rows = segments.rows
    ticks = np.arange(seconds.start, seconds.stop) * TICK_HZ + TICK_HZ // 2
    row = np.searchsorted(rows["first_tick"], ticks, "right") - 1
    first, last = rows["first_tick"][row], rows["last_tick"][row]
    covered = (first <= ticks) & (ticks <= last)
    speeds = np.rint(np.minimum(np.abs(rows["speed"]), _FASTEST) * UNITS_PER_MPS)
    motion[SPEED] = np.where(covered, np.fmax(speeds, NO_SPEED)[row], NO_SPEED)
    placed = covered & (rows["points"] > 0)[row]
    if placed.any():
        shares = ((ticks - first + 1) / (last - first + 1))[placed]
        motion[X][placed], motion[Y][placed] = _along(segments, row[placed], shares)
        motion[FRAME][placed] = np.where(rows["geographic"], GEOGRAPHIC, RELATIVE)[row[placed]]
    return motion


def _along(segments: SegmentTable, row: Ints, shares: Floats) -> Floats:
    """The points, in whole units, that lie these shares of the way along these rows' paths."""
    counts, geographic = segments.rows["points"], segments.rows["geographic"]
    in_degrees = np.repeat(geographic, counts)
    x, y = segments.points.T
    east, north = x[1:] - x[:-1], y[1:] - y[:-1]
    east -= 360 * np.rint(east / 360) * in_degrees[1:]  # the short way across 180°
    narrowed = east * np.where(in_degrees[1:], np.cos(np.radians(y[1:], dtype=np.float32)), 1)
    # The step from one path to the next belongs to neither, and may be huge where the units change.
    steps = np.append(np.sqrt(narrowed * narrowed + north * north), 1)
    ends = np.cumsum(counts)[row] - 1
    steps[np.cumsum(counts) - 1] = 1
    lengths = np.append(0, steps[:-1].cumsum())
    starts = lengths[ends - counts[row] + 1]
    index = np.interp(starts + shares * (lengths[ends] - starts), lengths, np.arange(len(x)))
    point = index.astype(np.int64)
    x, y = (
        x[point] + (index - point) * np.append(east, 0)[point],
        y[point] + (index - point) * np.append(north, 0)[point],
    )
    x -= 360 * np.rint(x / 360) * geographic[row]
    units = np.where(geographic[row], UNITS_PER_DEGREE, UNITS_PER_METRE)
    whole: Floats = np.rint(np.array([x, y]) * units).clip(-_FARTHEST, _FARTHEST)
    return whole
