"""What search has worked out from each closed trip. It is only a copy, and goes as soon as the trip changes."""

from collections.abc import Iterable

from edge_agent.store.sqlite import Database

SCHEMA = """
CREATE TABLE search_tracks (
    trip_key INTEGER NOT NULL REFERENCES trips (key) ON DELETE CASCADE, piece INTEGER NOT NULL, track BLOB NOT NULL,
    PRIMARY KEY (trip_key, piece)
);
CREATE TRIGGER outdate_search_track AFTER UPDATE OF revision, last_tick ON trips
    BEGIN DELETE FROM search_tracks WHERE trip_key = old.key; END
"""


def read_track(db: Database, trip: str) -> list[bytes]:
    """Its pieces in order, or none."""
    query = "SELECT track FROM search_tracks JOIN trips ON key = trip_key WHERE id = ? ORDER BY piece"
    return [piece for (piece,) in db.conn.execute(query, [trip])]


def write_track(db: Database, key: int, pieces: Iterable[bytes]) -> None:
    for number, piece in enumerate(pieces):
        db.execute("INSERT INTO search_tracks VALUES (?, ?, ?)", [key, number, piece])


def without_track(db: Database, most: int) -> list[str]:
    """The ids of the newest closed trips that have none."""
    missing = "key NOT IN (SELECT trip_key FROM search_tracks)"
    query = f"SELECT id FROM trips WHERE closed AND {missing} ORDER BY key DESC LIMIT {most}"
    return [trip for (trip,) in db.execute(query)]
