"""Uploads made without a vehicle's database."""

from edge_agent.protocol.segments import PackedSegments, SegmentTable
from edge_agent.protocol.trips import Header, Mark, PackedEvent, TripPart, pack_timeline


def whole_trip(trip, timeline, segments, events=()):
    packed = PackedSegments.of(SegmentTable.of(segments))
    return TripPart(
        trip=trip.id,
        mark=Mark("", trip.last_tick + 1, trip.closed, packed.stop, len(events), ""),
        header=Header.of(trip),
        distance=trip.distance,
        timeline=pack_timeline(timeline),
        segments=packed,
        events=[PackedEvent.of(event) for event in events],
    )
