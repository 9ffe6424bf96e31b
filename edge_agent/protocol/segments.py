"""Coloured segments as columns: arrays in memory, and small integers on the wire."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from edge_agent.protocol.fields import MAX_TRIP_TICKS, Integers, Message, Ticks, integers, require
from edge_agent.records import Floats, Segment
from edge_agent.vocabulary import LABELS, MISSING, SIGNALS, TICK_HZ

# The fleet database stores rows in this layout: a change here needs a migration.
ROW = np.dtype(
    [(name, "<i4") for name in ("first_tick", "last_tick", "color")]
    + [(kind, "i1") for kind in ("action", "intention", "attention")]
    + [("speed", "<f8"), ("distance", "<f8"), ("geographic", "?"), ("points", "<i4")]
)
UNITS_PER_DEGREE = 100_000  # 1.1 m; paths without a position are in whole metres
MAX_METRES = SIGNALS["east"].high
TENTHS = 10  # of m/s and of m


@dataclass(frozen=True)
class SegmentTable:
    rows: NDArray[np.void]  # of ROW; an unknown speed is NaN, and `points` counts the segment's path
    points: Floats  # every path, end to end, as N × 2

    def __len__(self) -> int:
        return len(self.rows)

    @staticmethod
    def of(segments: Sequence[Segment]) -> "SegmentTable":
        rows = np.empty(len(segments), ROW)
        for name in set(ROW.names or ()) - {"points"}:
            rows[name] = np.array([getattr(segment, name) for segment in segments], float)
        rows["points"] = [len(segment.path) for segment in segments]
        points = np.array([point for segment in segments for point in segment.path], float)
        return SegmentTable(rows, points.reshape(-1, 2))

    @staticmethod
    def join(tables: Sequence["SegmentTable"]) -> "SegmentTable":
        return SegmentTable(
            np.concatenate([np.empty(0, ROW), *(table.rows for table in tables)]),
            np.concatenate([np.empty((0, 2)), *(table.points for table in tables)]),
        )

    def records(self) -> list[Segment]:
        points = [(x, y) for x, y in self.points.tolist()]
        segments, start = [], 0
        for first, last, color, action, intention, attention, speed, distance, geographic, count in self.rows.tolist():
            path = tuple(points[start : start + count])
            speed = None if math.isnan(speed) else speed
            segments.append(
                Segment(first, last, color, action, intention, attention, speed, distance, path, geographic)
            )
            start += count
        return segments


class PackedSegments(Message):
    gap: Ticks = Field([])  # ticks since the previous segment, or since tick 0
    length: Ticks = Field([])
    red: Integers = Field([])  # -1 without a colour
    green: Integers = Field([])
    blue: Integers = Field([])
    action: Integers = Field([])
    intention: Integers = Field([])
    attention: Integers = Field([])
    has_speed: Integers = Field([])
    speed: Integers = Field([])  # relative to the segment before
    distance: Integers = Field([])  # beyond speed × duration
    geographic: Integers = Field([])
    points: Ticks = Field([])
    x: Integers = Field([])  # each point relative to the one before
    y: Integers = Field([])

    @model_validator(mode="after")
    def _consistent(self) -> "PackedSegments":
        lengths = {len(column) for name, column in self if name not in ("x", "y")}
        require(len(lengths) == 1, "the columns differ in length")
        require(len(self.x) == len(self.y) == sum(self.points), "the paths do not match their counts")
        require(0 not in self.length and self.stop <= MAX_TRIP_TICKS, "a segment is empty or beyond the longest trip")
        limits = {"red": 256, "green": 256, "blue": 256} | {kind: len(names) for kind, names in LABELS.items()}
        for name, limit in limits.items():
            codes = getattr(self, name)
            require(min(codes, default=0) >= MISSING and max(codes, default=0) < limit, f"unknown {name} code")
        require(set(self.geographic) <= {0, 1}, "geographic must be 0 or 1")
        table = self.table()
        on_earth = np.abs(table.points) <= np.where(_units(table.rows) > 1, (180, 90), MAX_METRES)
        require(on_earth.all(), "a path leaves the Earth")
        return self

    @property
    def stop(self) -> int:
        """The tick after the last segment."""
        return sum(self.gap) + sum(self.length)

    @staticmethod
    def of(table: SegmentTable) -> "PackedSegments":
        rows = table.rows
        x, y = np.diff(np.rint(table.points * _units(rows)), axis=0, prepend=0).T
        length = rows["last_tick"] - rows["first_tick"] + 1
        speed = np.rint(np.nan_to_num(rows["speed"]) * TENTHS)
        return PackedSegments(
            gap=integers(rows["first_tick"] - np.concatenate([[0], rows["last_tick"] + 1])[:-1]),
            length=integers(length),
            red=integers(rows["color"] >> 16),
            green=integers(rows["color"] >> 8 & 255),
            blue=integers(rows["color"] & 255),
            has_speed=integers(~np.isnan(rows["speed"])),
            speed=integers(np.diff(speed, prepend=0)),
            distance=integers(np.rint(rows["distance"] * TENTHS) - speed * length // TICK_HZ),
            x=integers(x),
            y=integers(y),
            **{name: integers(rows[name]) for name in (*LABELS, "geographic", "points")},
        )

    def table(self) -> SegmentTable:
        rows = np.empty(len(self.gap), ROW)
        for name in (*LABELS, "geographic", "points"):
            rows[name] = getattr(self, name)
        stops = np.cumsum(np.add(self.gap, self.length))
        rows["first_tick"], rows["last_tick"] = stops - self.length, stops - 1
        red, green, blue = np.array([self.red, self.green, self.blue], np.int32)
        rows["color"] = red << 16 | green << 8 | blue
        speed = np.cumsum(self.speed, dtype=float)
        rows["speed"] = np.where(self.has_speed, speed / TENTHS, np.nan)
        rows["distance"] = (self.distance + speed * self.length // TICK_HZ) / TENTHS
        return SegmentTable(rows, np.column_stack([self.x, self.y]).cumsum(axis=0) / _units(rows))


def _units(rows: NDArray[np.void]) -> Floats:
    return np.repeat(np.where(rows["geographic"], float(UNITS_PER_DEGREE), 1.0), rows["points"])[:, None]
