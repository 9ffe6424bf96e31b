"""Which clips of a block pass the filters."""

import difflib
import math
from collections.abc import Iterable

import numpy as np

from edge_agent.errors import UserError
from edge_agent.records import Flags, Trip
from edge_agent.search.block import Block, Slot
from edge_agent.search.marks import Marks, clips_during
from edge_agent.search.motion import UNITS_PER_DEGREE, UNITS_PER_MPS
from edge_agent.search.request import Area, Filters


def names_of(trip: Trip) -> Iterable[tuple[str, str]]:
    """The (filter, name) pairs that select this trip."""
    if trip.vehicle is not None:
        yield "vehicle", trip.vehicle
    if trip.driver is not None:
        yield "driver", trip.driver
    for kind, version in trip.models.items():
        yield "model", version
        yield "model", f"{kind}={version}"


class Selection:
    """One request's filters. `slots_named` maps each (filter, name) to its trips."""

    def __init__(
        self, filters: Filters, slots_named: dict[tuple[str, str], set[Slot]], marks: Marks | None = None
    ) -> None:
        _check_ranges(filters)
        self._filters, self._marks = filters, marks
        self.narrows = marks is not None or any(value not in (None, []) for _, value in filters)
        self._dated = filters.since is not None or filters.until is not None
        self._trips: set[Slot] | None = None
        for field, names in (("vehicle", filters.vehicles), ("driver", filters.drivers), ("model", filters.models)):
            if names:
                trips = set().union(*(_named(field, name, slots_named) for name in names))
                self._trips = trips if self._trips is None else self._trips & trips

    def passing(self, block: Block) -> Flags | None:
        """A flag for each used column, or None if no trip of the block passes."""
        filters, used = self._filters, block.used
        passing = block.starts_clip[:used]
        if self._dated or self._trips is not None:
            passing = self._of_trips(block)
            if not passing.any():
                return None
        if self._marks is not None:
            passing = passing & _marked(self._marks, block)
        if filters.area:
            passing = passing & _inside(filters.area, block)
        if filters.min_speed is not None or filters.max_speed is not None:
            passing = passing & (block.speed[:used] >= round((filters.min_speed or 0) * UNITS_PER_MPS))
        if filters.max_speed is not None:
            passing &= block.speed[:used] <= round(filters.max_speed * UNITS_PER_MPS)
        return passing

    def _of_trips(self, block: Block) -> Flags:
        trips, since, until = self._trips, self._filters.since, self._filters.until
        passing = np.zeros(block.used, np.bool_)
        for slot in block.slots:
            if trips is None or slot in trips:
                start, first, stop = slot.trip.start, 0, slot.clips
                if since is not None and since > start:
                    first = _second_from(since - start)
                if until is not None and until < start + stop:
                    stop = _second_from(until - start)
                if first < stop:
                    passing[slot.first + first : slot.first + stop] = True
        return passing


def _marked(marks: Marks, block: Block) -> Flags:
    marked = np.zeros(block.used, np.bool_)
    for slot in block.slots:
        spans, own = marks.get((slot.trip.vehicle, slot.trip.id), ()), marked[slot.first : slot.first + slot.clips]
        for clips in [slice(None)] if spans is None else map(clips_during, spans):
            own[clips] = True
    return marked


def _second_from(offset: float) -> int:
    return math.ceil(offset - 0.0005)  # times are given out rounded to the millisecond


def _inside(area: Area, block: Block) -> Flags:
    x, y = block.place[:, : block.used]
    west, south, east, north = (
        round(edge * UNITS_PER_DEGREE) for edge in (area.west, area.south, area.east, area.north)
    )
    between = (x >= west) & (x <= east) if west <= east else (x >= west) | (x <= east)
    inside: Flags = between & (y >= south) & (y <= north)
    return inside


def _named(field: str, name: str, slots_named: dict[tuple[str, str], set[Slot]]) -> set[Slot]:
    if (field, name) in slots_named:
        return slots_named[field, name]
    known = {other.lower(): other for other_field, other in slots_named if other_field == field}
    close = difflib.get_close_matches(name.lower(), known, 1)
    raise UserError(f"no trip has the {field} '{name}'" + (f"; did you mean '{known[close[0]]}'?" if close else ""))


def _check_ranges(filters: Filters) -> None:
    ranges = {
        "'since' is after 'until'": (filters.since, filters.until),
        "the lowest speed is above the highest": (filters.min_speed, filters.max_speed),
        "the area's south is above its north": (filters.area.south, filters.area.north) if filters.area else (0, 0),
    }
    for problem, (low, high) in ranges.items():
        if low is not None and high is not None and low > high:
            raise UserError(f"no clip can pass the filters: {problem}")
