"""The searchable clips of many trips, which can be added, replaced and removed one trip at a time."""

from itertools import islice
from typing import Final

from edge_agent.errors import UserError
from edge_agent.records import Trip
from edge_agent.search import example
from edge_agent.search.block import Block, Slot
from edge_agent.search.filters import Selection, names_of
from edge_agent.search.marks import FindMarks, asked_in
from edge_agent.search.plan import COMPACT, EVERY_STEP, NO_TOTALS
from edge_agent.search.query import from_example, parse
from edge_agent.search.ranking import Ranking, Workspace, event_hits
from edge_agent.search.request import Hit, Moment, SearchRequest
from edge_agent.search.track import Track

BLOCK_SECONDS: Final = 1_000_000  # a few rows of this width stay in the processor's cache
FIRST_BLOCK_SECONDS: Final = 300_000
GROWTH_SECONDS: Final = 300  # the least room that an open trip gets to grow into

ById = dict[str, dict[str | None, Slot]]  # by id, then vehicle: replays of one recording share an id
ByName = dict[tuple[str, str], set[Slot]]


class Index:
    """For one thread at a time."""

    def __init__(self, block_seconds: int = BLOCK_SECONDS, totalled: bool = True) -> None:
        """Running totals make each search quicker, but for a single one they cost more than they save."""
        self._block_seconds, self._totalled = block_seconds, totalled
        self._blocks: list[Block] = []
        self._with_gaps: list[Block] = []
        self._slots: ById = {}
        self._slots_named: ByName = {}
        self._workspace = Workspace()
        self.clips = 0

    def put(self, trip: Trip, track: Track) -> None:
        """Adds a trip, or replaces what the index had of it."""
        needed = track.seconds + 1
        slot = self._forget(trip.vehicle, trip.id)
        if slot and slot.room < needed:
            self._release(slot)
            slot = None
        if slot is None:
            room = needed if trip.closed else needed + max(GROWTH_SECONDS, needed // 4)
            slot = self._block_for(room).reserve(trip, room)
        slot.trip = trip
        slot.block.write(slot, track)
        if trip.closed:
            slot.room = needed
        _enter(slot, self._slots, self._slots_named)
        self.clips += slot.clips

    def remove(self, vehicle: str | None, trip_id: str) -> None:
        if slot := self._forget(vehicle, trip_id):
            self._release(slot)

    def search(
        self, request: SearchRequest, driver: str | None = None, find_marks: FindMarks = lambda _: {}
    ) -> list[Hit]:
        """The caller turns a request's `table` into a `clip` first, since that takes the pipeline.

        With `driver`, the search and its errors know of that driver's trips only.
        """
        request.check_one_question()
        moment, filters, slots, named = None, request.filters, self._slots, self._slots_named
        if driver is not None:
            slots, named = _catalogue(named.get(("driver", driver), set()))
            if not slots:
                return []
            filters = filters.model_copy(update={"drivers": filters.drivers or [driver]})
        if request.like:
            slot, second = moment = self._find(request.like, slots)
            query = from_example(slot.block.labels(slot.first + second))
        elif request.clip:
            query = from_example(example.codes(request.clip))
        else:
            query = parse(request.query or "")
        marks = find_marks(asked) if request.query and (asked := asked_in(request.query)) else None
        selection = Selection(filters, named, marks)
        if not query.runs:
            return list(islice(event_hits(self._blocks, selection, marks or {}), request.top))
        ranking = Ranking(self._blocks, query, selection, self._workspace)
        return list(islice(ranking.hits(moment), request.top))

    def _find(self, moment: Moment, slots: ById) -> tuple[Slot, int]:
        ids = [moment.trip] if moment.trip in slots else [id for id in slots if id.startswith(moment.trip)]
        if not ids:
            raise UserError(f"there is no trip '{moment.trip}'")
        if len(ids) > 1:
            raise UserError(f"{len(ids)} trips begin with '{moment.trip}'; give more of the id")
        slot = min(slots[ids[0]].values(), key=lambda slot: slot.trip.vehicle or "")
        return slot, example.second_at(moment.time, slot.trip.start, slot.clips, f"trip {slot.trip.id}")

    def _forget(self, vehicle: str | None, trip_id: str) -> Slot | None:
        slot = self._slots.get(trip_id, {}).pop(vehicle, None)
        if slot is None:
            return None
        if not self._slots[trip_id]:
            del self._slots[trip_id]
        for name in set(names_of(slot.trip)):
            self._slots_named[name].remove(slot)
            if not self._slots_named[name]:
                del self._slots_named[name]
        self.clips -= slot.clips
        if slot.block not in self._with_gaps:
            self._with_gaps.append(slot.block)
        return slot

    def _release(self, slot: Slot) -> None:
        slot.block.release(slot)
        if not slot.block.slots:
            self._blocks.remove(slot.block)
            self._with_gaps.remove(slot.block)

    def _block_for(self, room: int) -> Block:
        for block in self._blocks:
            if block.used + room <= block.capacity:
                return block
        for block in list(self._with_gaps):
            # Waiting for a tenth to be free keeps the copying in proportion to what was written.
            if block.free() >= max(room, block.capacity // 10):
                block.compact()
                return block
            if block.free() < block.capacity // 10:
                self._with_gaps.remove(block)
        self._blocks.append(self._new_block(room))
        return self._blocks[-1]

    def _new_block(self, room: int) -> Block:
        small = min(self._block_seconds, FIRST_BLOCK_SECONDS)
        if not self._totalled:
            return Block(max(room, small), NO_TOTALS)
        if not self._blocks and room <= small:
            # In a small index, memory is plentiful and it has to make up for what every search costs besides.
            return Block(small, EVERY_STEP)
        return Block(max(room, self._block_seconds), COMPACT)


def _enter(slot: Slot, by_id: ById, by_name: ByName) -> None:
    by_id.setdefault(slot.trip.id, {})[slot.trip.vehicle] = slot
    for name in names_of(slot.trip):
        by_name.setdefault(name, set()).add(slot)


def _catalogue(slots: set[Slot]) -> tuple[ById, ByName]:
    by_id: ById = {}
    by_name: ByName = {}
    for slot in slots:
        _enter(slot, by_id, by_name)
    return by_id, by_name
