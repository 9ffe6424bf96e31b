"""Chooses what goes into the next batch, from one snapshot of the vehicle's database."""

from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from pydantic import ValidationError

from edge_agent.config.zones import Zone
from edge_agent.errors import first_problem
from edge_agent.protocol.full_rate import MAX_DELIVERY_TICKS, Delivery, Wanted
from edge_agent.protocol.segments import PackedSegments, SegmentTable
from edge_agent.protocol.trips import Following, Header, Mark, PackedEvent, TripPart, pack_timeline, steps_before
from edge_agent.records import Timeline
from edge_agent.store import Store
from edge_agent.store.outbox import Outbox, Unsent, digest
from edge_agent.store.privacy import veil_of, zones_of
from edge_agent.vocabulary import LABELS, TICK_HZ

# A batch is filled up to about 60 KB, which a poor link still gets through.
BATCH_TICKS = 2 * 3600 * TICK_HZ
PART_TICKS = 6 * 3600 * TICK_HZ  # a trip up to this long is replaced in one step


@dataclass
class Load:
    parts: list[TripPart] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    deliveries: list[Delivery] = field(default_factory=list)
    unpackable: dict[str, str] = field(default_factory=dict)  # subject -> why it does not fit the format
    backlog_trips: int = 0  # what is left after this load, rejected trips included
    backlog_ticks: int = 0
    more: bool = False  # something that can be sent is left

    def __len__(self) -> int:
        return len(self.parts) + len(self.removed) + len(self.deliveries)


def next_load(
    store: Store, outbox: Outbox, wanted: Sequence[Wanted], skip: Collection[str], limit: int, backlog: dict[str, int]
) -> Load:
    """At most `limit` items. Full-rate data waits until everything else has gone.

    `backlog` has the ticks left of each trip when they were last counted, so that a batch reads only its own trips.
    """
    removals = [trip for trip in outbox.unsent_removals() if trip not in skip]
    load = Load(removed=removals[:limit], more=len(removals) > limit)
    room, zones = BATCH_TICKS, zones_of(store)
    left: dict[str, int] = {}
    with closing(outbox.unsent()) as queue:
        for unsent in queue:
            left[unsent.trip] = unsent.ticks_left
            if unsent.trip in skip:
                continue
            if room <= 0 or len(load) >= limit:
                load.more, left = True, backlog | left
                break
            try:
                load.parts.append(part := _part(store, outbox, unsent, zones))
            except ValidationError as error:
                load.unpackable[unsent.trip], load.more = first_problem(error), True
                continue
            room -= part.mark.ticks - part.first_tick
            left[unsent.trip] = unsent.ticks - part.mark.ticks
            load.more |= left[unsent.trip] > 0
    load.backlog_trips = len(left) - sum(not left[part.trip] for part in load.parts)
    load.backlog_ticks = sum(left.values())
    if not load.more:
        _add_deliveries(load, store, [stretch for stretch in wanted if stretch.stretch not in skip], limit, zones)
    return load


def _part(store: Store, outbox: Outbox, unsent: Unsent, zones: Sequence[Zone]) -> TripPart:
    trip = store.trip(unsent.trip)
    veil = veil_of(store, trip, zones)
    sent = Mark(*unsent.mark) if unsent.mark else Mark(unsent.edition, 0, False, 0, 0, "")
    stop = min(unsent.ticks, sent.ticks + PART_TICKS)
    whole = stop == unsent.ticks
    timeline, steps = veil.timeline(store.timeline(trip)), slice(steps_before(sent.ticks), steps_before(stop))
    segments = [segment for segment in store.segments(trip, sent.segments_stop) if segment.last_tick < stop]
    packed = PackedSegments.of(SegmentTable.of(veil.segments(segments)))
    events = [PackedEvent.of(event) for event in veil.events(store.events(trip)) if whole or event.tick < stop]
    # An event that was added with hindsight lands among those already sent, and then all of them go again.
    first_event = sent.events if digest(repr(events[: sent.events])) == sent.events_digest else 0
    segments_stop = max(packed.stop, sent.segments_stop)
    return TripPart(
        trip=trip.id,
        mark=Mark(unsent.edition, stop, trip.closed and whole, segments_stop, len(events), digest(repr(events))),
        header=None if unsent.mark else Header.of(trip),
        first_tick=sent.ticks,
        distance=round(trip.distance * (1 if whole else stop / unsent.ticks), 1),
        timeline=pack_timeline(Timeline(**{kind: getattr(timeline, kind)[steps] for kind in LABELS})),
        segments=packed,
        first_event=first_event,
        events=events[first_event:],
        following=Following(*outbox.following(trip.id, sent.ticks, stop)),
    )


def _add_deliveries(load: Load, store: Store, wanted: Sequence[Wanted], limit: int, zones: Sequence[Zone]) -> None:
    room = MAX_DELIVERY_TICKS
    for stretch in wanted:
        if room <= 0 or len(load) >= limit:
            break
        last = min(stretch.last_tick, stretch.first_tick + MAX_DELIVERY_TICKS - 1)
        start = stretch.model_copy(update={"last_tick": last})
        try:
            if store.db.execute("SELECT 1 FROM trips WHERE id = ?", [stretch.trip]).fetchone():
                trip = store.trip(stretch.trip)
                ticks = veil_of(store, trip, zones).ticks(store.ticks(trip, start.first_tick, last))
                load.deliveries.append(Delivery.of(start, ticks))
            else:
                load.deliveries.append(Delivery(**start.model_dump(), gone=True))
        except ValidationError as error:
            load.unpackable[stretch.stretch] = first_problem(error)
        room -= last + 1 - start.first_tick
