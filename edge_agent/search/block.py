"""Trips side by side in columns, one per second, laid out so that a query is a few passes over bytes."""

from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray

from edge_agent.records import Ints, Trip
from edge_agent.search.plan import Layout, Plan
from edge_agent.search.query import CLIP_SECONDS, KINDS
from edge_agent.search.track import Track
from edge_agent.vocabulary import INTENTIONS, LABELS, MISSING, STEP_HZ

Bytes = NDArray[np.uint8]

CHUNK: Final = 1024  # columns that are ranked together

_CODES: Final = [np.arange(len(LABELS[kind]), dtype=np.int8)[:, None, None] for kind in KINDS]
_MANOEUVRE: Final = len(KINDS)  # the row of Block.breaks after those of the kinds
_MANOEUVRE_BITS: Final = np.uint16(2 ** len(INTENTIONS) - 1 - 2 ** INTENTIONS.index("following"))


@dataclass(eq=False)
class Slot:
    """A trip's place in a block."""

    trip: Trip  # its `vehicle` is the name that results and filters use
    block: "Block"
    first: int
    room: int  # columns, including those left for an open trip to grow into
    clips: int = 0


class Block:
    def __init__(self, capacity: int, layout: Layout) -> None:
        self.capacity, self.layout = capacity, layout
        self.used = 0
        self.slots: list[Slot] = []  # in order of `first`
        self.firsts: list[int] = []
        width = (capacity + CLIP_SECONDS) // CHUNK * CHUNK + CHUNK
        self.steps = np.zeros((len(KINDS) * STEP_HZ, width), np.int8)
        self.totals = np.zeros((layout.rows, width), np.uint8)  # of the steps before, modulo 256
        self.starts_clip = np.zeros(width, np.bool_)
        self._without_clip: Ints | None = None
        self.priority = np.zeros(width, np.uint16)
        self.place = np.zeros((2, width), np.int32)
        self.speed = np.zeros(width, np.int16)
        # 1 where a second does not carry on from the one before. Bytes, because `find` stops at the first.
        self.breaks = [bytearray(width) for _ in range(_MANOEUVRE + 1)]

    def reserve(self, trip: Trip, room: int) -> Slot:
        slot = Slot(trip, self, self.used, room)
        self.slots.append(slot)
        self.firsts.append(slot.first)
        self.used += room
        self._without_clip = None
        return slot

    def release(self, slot: Slot) -> None:
        position = self.firsts.index(slot.first)
        del self.slots[position], self.firsts[position]
        self._clear(slot)

    def _clear(self, slot: Slot) -> None:
        self.starts_clip[slot.first : slot.first + slot.room] = False
        self._without_clip = None

    def without_clip(self) -> Ints:
        """The used columns that start no clip. They are few, so going to each is quicker than a pass over all."""
        if self._without_clip is None:
            self._without_clip = np.flatnonzero(~self.starts_clip[: self.used])
        return self._without_clip

    def free(self) -> int:
        """How many columns would be free after compacting."""
        return self.capacity - sum(slot.room for slot in self.slots)

    def compact(self) -> None:
        rows = [self.steps, self.totals, self.starts_clip, self.priority, self.place, self.speed]
        rows += [np.frombuffer(breaks, np.uint8) for breaks in self.breaks]
        self.used, self._without_clip = 0, None
        for slot in self.slots:
            if slot.first != self.used:
                for columns in rows:
                    columns[..., self.used : self.used + slot.room] = columns[..., slot.first : slot.first + slot.room]
                slot.first = self.used
            self.used += slot.room
        self.firsts = [slot.first for slot in self.slots]

    def write(self, slot: Slot, track: Track) -> None:
        """The slot must have room for one column more than the track has seconds."""
        first, seconds = slot.first, track.seconds
        slot.clips = len(track.clips)
        self._clear(slot)
        if not slot.clips:
            return
        self.steps[:, first : first + seconds] = track.labels
        if self.layout.rows:
            by_kind = track.labels.reshape(len(KINDS), STEP_HZ, seconds)
            self._write_breaks(first, by_kind)
            self._write_totals(first, by_kind)
        clips = slice(first, first + slot.clips)
        self.starts_clip[clips] = True
        self.priority[clips] = track.clips["priority"]
        self.place[0, clips], self.place[1, clips] = track.clips["longitude"], track.clips["latitude"]
        self.speed[clips] = track.clips["speed"]

    def _write_totals(self, first: int, by_kind: NDArray[np.int8]) -> None:
        for steps, codes, rows in zip(by_kind, _CODES, self.layout.first_rows, strict=True):
            matches = (steps == codes).view(np.uint8)
            totals = self.totals[:, first : first + steps.shape[1] + 1]
            seconds = totals[rows[0] : rows[0] + len(codes)]
            seconds[:, 0] = 0
            matches.sum(axis=1, dtype=np.uint8).cumsum(axis=1, dtype=np.uint8, out=seconds[:, 1:])
            for phase, row in rows.items():
                if phase:
                    totals[row : row + len(codes), :-1] = seconds[:, :-1] + matches[:, :phase].sum(1, np.uint8)

    def _write_breaks(self, first: int, by_kind: NDArray[np.int8]) -> None:
        """A second carries on from the one before if one label fills both, or if both have some of one manoeuvre."""
        lowest, highest = by_kind.min(axis=1), by_kind.max(axis=1)
        changes = np.minimum(lowest[:, 1:], lowest[:, :-1]) != np.maximum(highest[:, 1:], highest[:, :-1])
        changes |= lowest[:, 1:] == MISSING
        bits = np.uint16(1) << by_kind[KINDS.index("intention")].view(np.uint8)  # MISSING shifts its bit out
        manoeuvres = np.bitwise_or.reduce(bits) & _MANOEUVRE_BITS
        for breaks, row in zip(self.breaks, (*changes, manoeuvres[1:] & manoeuvres[:-1] == 0), strict=True):
            breaks[first : first + len(row) + 2] = b"\1" + row.tobytes() + b"\1"

    def labels(self, column: int) -> list[list[int]]:
        steps = self.steps[:, column : column + CLIP_SECONDS].reshape(len(KINDS), STEP_HZ, CLIP_SECONDS)
        labels: list[list[int]] = steps.transpose(0, 2, 1).reshape(len(KINDS), -1).tolist()
        return labels

    def count_matches(self, plan: Plan, matches: Bytes, scratch: Bytes) -> None:
        """Fills `matches` with how many of the labels asked for each column's clip has. Overflows cancel out."""
        used, same = self.used, scratch[: self.used + CLIP_SECONDS].view(np.bool_)
        so_far: Bytes | int = 0
        for row, shift, sign in plan.totals:
            total = self.totals[row, shift : shift + used]
            so_far = total if isinstance(so_far, int) else (np.add if sign > 0 else np.subtract)(so_far, total, matches)
        for (row, label), uses in plan.steps.items():
            np.equal(self.steps[row, : len(same)], label, same)
            for shift, sign in uses:
                so_far = (np.add if sign > 0 else np.subtract)(so_far, scratch[shift : shift + used], matches)

    def moment(self, slot: Slot, column: int, kinds: set[int]) -> tuple[int, int]:
        """The columns of a clip, with the seconds that carry on its manoeuvre or the labels of all the kinds."""
        if not self.layout.rows:  # a block for a single search, which needs the breaks of a few trips only
            steps = self.steps[:, slot.first : slot.first + slot.clips + CLIP_SECONDS - 1]
            self._write_breaks(slot.first, steps.reshape(len(KINDS), STEP_HZ, -1))
        after, before = column + CLIP_SECONDS, column + 1
        manoeuvre = self.breaks[_MANOEUVRE]
        first = max([self.breaks[kind].rfind(1, 0, before) for kind in kinds])
        stop = min([self.breaks[kind].find(1, after) for kind in kinds])
        return min(first, manoeuvre.rfind(1, 0, before)), max(stop, manoeuvre.find(1, after))
