"""A trip travels as parts. The first starts at tick 0 and replaces what the server had; the others extend it."""

import math
from typing import Annotated, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from edge_agent.protocol.fields import (
    MAX_TEXT,
    Count,
    Id,
    Integers,
    Message,
    Name,
    Number,
    Text,
    Tick,
    Ticks,
    integers,
    require,
)
from edge_agent.protocol.segments import PackedSegments
from edge_agent.records import Event, Timeline, Trip
from edge_agent.vocabulary import LABELS, MISSING, TICKS_PER_STEP


def steps_before(tick: int) -> int:
    return -(-tick // TICKS_PER_STEP)


class Mark(NamedTuple):
    """How much of a trip a database has delivered. The server keeps a copy, which is the one that counts."""

    edition: Name  # a digest of the revision and the header; another edition replaces the trip
    ticks: Tick
    closed: bool
    segments_stop: Tick  # the tick after the last segment
    events: Count
    events_digest: Name


class Header(Message):
    start: Annotated[float, Field(gt=-1e13, lt=1e13)]
    clock: Literal["recording", "system", "gps"]
    revision: Count
    profile: Name | None = None
    driver: Name | None = None
    models: dict[Name, Name] = Field({}, max_length=50)
    proving_ground: bool = False

    @staticmethod
    def of(trip: Trip) -> "Header":
        return Header(
            start=trip.start,
            clock=trip.clock,
            revision=trip.revision,
            profile=trip.vehicle,
            driver=trip.driver,
            models=trip.models,
            proving_ground=trip.proving_ground,
        )


class Runs(NamedTuple):
    codes: Integers
    lengths: Ticks

    @staticmethod
    def of(steps: NDArray[np.int8]) -> "Runs":
        starts = np.flatnonzero(np.diff(steps, prepend=MISSING - 1))
        return Runs(integers(steps[starts]), integers(np.diff(starts, append=len(steps))))


class PackedEvent(NamedTuple):
    tick: Tick
    kind: Name
    duration: Number
    value: Number | None
    latitude: Number | None
    longitude: Number | None
    detail: Text

    @staticmethod
    def of(event: Event) -> "PackedEvent":
        return PackedEvent(
            event.tick,
            event.kind,
            round(event.duration, 3),
            _rounded(event.value, 4),
            _rounded(event.latitude, 6),
            _rounded(event.longitude, 6),
            event.detail[:MAX_TEXT],
        )


class Following(NamedTuple):
    """Sums over the ticks spent moving behind another vehicle."""

    ticks: Tick = 0
    distance: Number = 0  # m
    headway: Number = 0  # s


class TripPart(Message):
    trip: Id
    mark: Mark  # the state of the trip once this part is added
    header: Header | None = None  # present in the first part only
    first_tick: Tick = 0
    distance: Number = 0  # m, of the whole trip so far
    timeline: dict[Name, Runs] = Field({})  # the 5 Hz steps of ticks first_tick to mark.ticks - 1
    segments: PackedSegments = Field(default_factory=PackedSegments)
    first_event: Count = 0  # events from this index on are replaced
    events: list[PackedEvent] = Field([], max_length=100_000, fail_fast=True)
    following: Following = Following()

    @model_validator(mode="after")
    def _consistent(self) -> "TripPart":
        require(self.header is None or self.first_tick == self.first_event == 0, "a first part must start at 0")
        require(self.first_tick <= self.mark.ticks, "the part ends before it starts")
        require(self.segments.stop <= self.mark.segments_stop <= self.mark.ticks, "a segment ends after the trip")
        require(self.first_event + len(self.events) == self.mark.events, "the events do not match their count")
        for kind, (codes, lengths) in self.timeline.items():
            require(kind in LABELS, "unknown kind of label")
            require(len(codes) == len(lengths) and sum(lengths) == self.steps, f"{kind} does not cover the part")
            require(all(MISSING <= code < len(LABELS[kind]) for code in codes), f"unknown {kind} code")
        return self

    @property
    def steps(self) -> int:
        return steps_before(self.mark.ticks) - steps_before(self.first_tick)

    def unpacked_timeline(self) -> Timeline:
        runs = {kind: self.timeline.get(kind, Runs([MISSING], [self.steps])) for kind in LABELS}
        return Timeline(**{kind: np.repeat(np.array(codes, np.int8), count) for kind, (codes, count) in runs.items()})


def pack_timeline(timeline: Timeline) -> dict[str, Runs]:
    """A kind of label that is missing throughout is left out."""
    return {kind: Runs.of(steps) for kind in LABELS if ((steps := getattr(timeline, kind)) != MISSING).any()}


def _rounded(value: float | None, decimals: int) -> float | None:
    return round(value, decimals) if value is not None and math.isfinite(value) else None
