"""The clips of some blocks, best first, leaving out those that belong to a moment already taken."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Final

import numpy as np

from edge_agent.search.block import CHUNK, Block, Bytes, Slot
from edge_agent.search.filters import Selection
from edge_agent.search.marks import Marks
from edge_agent.search.motion import NO_SPEED, UNITS_PER_DEGREE, UNITS_PER_MPS
from edge_agent.search.plan import plan
from edge_agent.search.query import CLIP_SECONDS, Query
from edge_agent.search.request import Hit
from edge_agent.search.ties import PRIORITIES
from edge_agent.search.track import NO_PLACE
from edge_agent.vocabulary import TICK_HZ

FIRST_RANKED: Final = 32  # chunks; they mostly hold the first ten results


class Workspace:
    """Memory kept between searches, because fresh pages cost more than the search does."""

    def __init__(self) -> None:
        self.keys = np.empty(0, np.uint16)
        self.matches = self.scratch = np.empty(0, np.uint8)

    def fit(self, widths: Sequence[int]) -> None:
        if len(self.matches) < sum(widths):
            self.matches = _aligned(sum(widths) * 5 // 4)
            self.keys = _aligned(2 * len(self.matches)).view(np.uint16)
        if len(self.scratch) < max(widths, default=0) + CLIP_SECONDS:
            self.scratch = _aligned(2 * max(widths, default=0) + CLIP_SECONDS)


def _aligned(size: int) -> Bytes:
    """Writes that straddle cache lines make a pass a fifth slower."""
    memory = np.empty(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size]


class Ranking:
    """Each clip has the key matches × PRIORITIES + priority. Taking a moment zeroes what it rules out.

    Matches are counted for all clips, but keys are only made for the chunks that the results reach.
    """

    def __init__(self, blocks: Sequence[Block], query: Query, selection: Selection, workspace: Workspace) -> None:
        self._cells = query.cells
        self._kinds = {run.kind for run in query.runs}
        self._blocks: list[Block] = []
        self._offsets = [0]  # of each block's columns in the matches and keys, and of their end
        widths = [-(-block.used // CHUNK) * CHUNK for block in blocks]
        workspace.fit(widths)
        self._matches, self._keys = workspace.matches, workspace.keys
        plans = {layout: plan(query, layout) for layout in {block.layout for block in blocks}}
        most = [np.zeros(0, np.uint8)]
        for block, width in zip(blocks, widths, strict=True):
            passing = selection.passing(block)
            if passing is None or not width:
                continue
            offset = self._offsets[-1]
            matches = self._matches[offset : offset + block.used]
            block.count_matches(plans[block.layout], matches, workspace.scratch)
            if selection.narrows:
                matches *= passing.view(np.uint8)
            else:
                matches[block.without_clip()] = 0
            self._matches[offset + block.used : offset + width] = 0
            most.append(np.maximum.reduceat(matches, np.arange(0, block.used, CHUNK)))
            self._blocks.append(block)
            self._offsets.append(offset + width)
        self._unranked = np.concatenate(most)  # the most matches in each chunk that has no keys yet
        self._best = np.zeros(len(self._unranked), np.uint16)  # key of each chunk; may be too high after a moment

    def hits(self, example: tuple[Slot, int] | None) -> Iterator[Hit]:
        """Clips that match nothing are no results. An example that is in the index leads them."""
        if example and example[0].block in self._blocks:
            slot, second = example
            position = self._offsets[self._blocks.index(slot.block)] + slot.first + second
            if self._matches.item(position):
                yield self._take(position, slot, second)
        count, least = FIRST_RANKED, self._cells + 1
        while least > 1 and len(self._best):
            least = max(np.sort(self._unranked, kind="stable")[-count:].item(0), 1)
            self._rank(least)
            yield from self._hits_from(least * PRIORITIES)
            count *= 4

    def _rank(self, least: int) -> None:
        """Gives keys to the chunks in which a clip has this many matches."""
        wanted = self._unranked >= least
        for block, (start, stop) in zip(self._blocks, pairwise(self._offsets), strict=True):
            own = slice(start // CHUNK, stop // CHUNK)
            chunks = wanted[own].nonzero()[0]
            if not len(chunks):
                continue
            rows = chunks if 3 * len(chunks) < own.stop - own.start else slice(None)  # picking rows copies them
            all_keys = self._keys[start:stop].reshape(-1, CHUNK)
            keys = all_keys[rows]
            keys[:] = self._matches[start:stop].reshape(-1, CHUNK)[rows]
            keys *= PRIORITIES
            keys += block.priority[: stop - start].reshape(-1, CHUNK)[rows]
            all_keys[rows] = keys
            self._best[own][rows] = np.maximum.reduceat(keys.ravel(), np.arange(0, keys.size, CHUNK))
            self._unranked[own][rows] = 0

    def _hits_from(self, lowest: int) -> Iterator[Hit]:
        while (key := self._best.item(self._best.argmax())) >= lowest:
            chunks = (self._best == key).nonzero()[0].tolist()
            for _, second, _, position, slot in sorted(self._clips_with(key, chunks)):
                if self._matches.item(position):
                    yield self._take(position, slot, second)
            for chunk in chunks:
                keys = self._keys[chunk * CHUNK : (chunk + 1) * CHUNK]
                self._best[chunk] = keys[keys.argmax()]

    def _clips_with(self, key: int, chunks: list[int]) -> Iterator[tuple[str, int, str, int, Slot]]:
        """Each clip as a tuple that sorts by the last of the tie rules: trip id, time, vehicle."""
        for chunk in chunks:
            start = chunk * CHUNK
            number = bisect_right(self._offsets, start) - 1
            block, offset = self._blocks[number], self._offsets[number]
            for found in (self._keys[start : start + CHUNK] == key).nonzero()[0].tolist():
                column = start + found - offset
                slot = block.slots[bisect_right(block.firsts, column) - 1]
                yield slot.trip.id, column - slot.first, slot.trip.vehicle or "", start + found, slot

    def _take(self, position: int, slot: Slot, second: int) -> Hit:
        block, column = slot.block, slot.first + second
        distance = self._cells - self._matches.item(position)
        first, stop = block.moment(slot, column, self._kinds)
        offset = position - column
        ruled_out = slice(offset + max(first - CLIP_SECONDS + 1, slot.first), offset + stop)
        self._matches[ruled_out] = self._keys[ruled_out] = 0
        return _hit(slot, second, distance)


def event_hits(blocks: Sequence[Block], selection: Selection, marks: Marks) -> Iterator[Hit]:
    """For a search by events alone: the clip that has each one's start in its middle, newest first."""
    found: set[tuple[Slot, int]] = set()
    for block in blocks:
        passing = selection.passing(block)
        for slot in block.slots if passing is not None else ():
            for tick, _ in marks.get((slot.trip.vehicle, slot.trip.id)) or ():
                second = min(max(tick // TICK_HZ - CLIP_SECONDS // 2, 0), slot.clips - 1)
                if second >= 0 and passing is not None and passing[slot.first + second]:
                    found.add((slot, second))
    newest = sorted(found, key=lambda one: (-one[0].trip.start - one[1], one[0].trip.id, one[0].trip.vehicle or ""))
    return (_hit(slot, second, 0) for slot, second in newest)


def _hit(slot: Slot, second: int, distance: int) -> Hit:
    block, trip, column = slot.block, slot.trip, slot.first + second
    x, y, speed = block.place.item(0, column), block.place.item(1, column), block.speed.item(column)
    return Hit(
        trip.vehicle,
        trip.id,
        trip.time(second * TICK_HZ),
        distance,
        trip.driver,
        None if y == NO_PLACE else y / UNITS_PER_DEGREE,
        None if y == NO_PLACE else x / UNITS_PER_DEGREE,
        None if speed == NO_SPEED else speed / UNITS_PER_MPS,
    )
