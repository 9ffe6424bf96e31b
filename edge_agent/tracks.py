"""Keeps the trips of a vehicle's database in the form that search reads."""

from collections.abc import Iterator

from edge_agent.behavior.segments import LONGEST
from edge_agent.protocol.segments import SegmentTable
from edge_agent.records import Timeline, Trip
from edge_agent.search.query import CLIP_SECONDS, KINDS
from edge_agent.search.track import Track
from edge_agent.store import Store, tracks
from edge_agent.vocabulary import STEP_HZ, TICK_HZ

PIECE_SECONDS = 2000  # a track is made and stored in pieces, so that a long trip takes no more memory
TRACKS_AT_ONCE = 3  # more than one, so that a rescued database catches up; few, so that no commit waits long


def track_of(store: Store, trip: Trip) -> Track:
    stored = [piece for piece in map(Track.from_bytes, tracks.read_track(store.db, trip.id)) if piece]
    return Track.join(stored or list(_pieces(store, trip)))


def _pieces(store: Store, trip: Trip) -> Iterator[Track]:
    timeline = store.timeline(trip)
    for start in range(0, len(timeline.action) // STEP_HZ + 1, PIECE_SECONDS):
        # How a clip turns also depends on the second either side of it.
        first, stop = max(start - 1, 0), start + PIECE_SECONDS + CLIP_SECONDS
        labels = Timeline(**{kind: getattr(timeline, kind)[first * STEP_HZ : stop * STEP_HZ] for kind in KINDS})
        segments = SegmentTable.of(store.segments(trip, first * TICK_HZ - LONGEST, stop * TICK_HZ))
        track, own = Track.of(trip.id, labels, segments, first), slice(start - first, start - first + PIECE_SECONDS)
        yield Track(track.labels[:, own], track.clips[own])


def keep_tracks(store: Store) -> None:
    """Call it after closing or changing a trip: it spares each later search from reading that trip's segments."""
    with store.transaction():
        for trip in map(store.trip, tracks.without_track(store.db, TRACKS_AT_ONCE)):
            tracks.write_track(store.db, store.key(trip), map(Track.to_bytes, _pieces(store, trip)))
