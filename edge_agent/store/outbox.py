"""What a fleet server has acknowledged, what it has rejected, and the one batch that may be on its way."""

import json
import zlib
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from edge_agent.store import Store

# Whoever changes a trip, its events or its mark, a trigger puts the trip into `sync_due`. Only those are compared.
_MAKE_DUE = """CREATE TRIGGER due_{0}_{1} AFTER {0} ON {1} BEGIN
INSERT INTO sync_due SELECT key, closed, start FROM trips WHERE {2} ON CONFLICT (trip_key) DO UPDATE
SET (ended, began) = (excluded.ended, excluded.began) WHERE (ended, began) != (excluded.ended, excluded.began); END;"""
_CAUSES = (
    ("insert", "trips", "key = NEW.key"),
    ("update", "trips", "key = NEW.key"),
    ("insert", "event_data", "key = NEW.trip_key"),
    ("delete", "event_data", "key = OLD.trip_key"),
    ("insert", "sync_marks", "id = NEW.trip"),
    ("update", "sync_marks", "id = NEW.trip"),
    ("delete", "sync_marks", "id = OLD.trip"),
)
SCHEMA = f"""
CREATE TABLE sync_state (source TEXT NOT NULL, receipt TEXT NOT NULL, pending BLOB, synced TEXT);
INSERT INTO sync_state VALUES (lower(hex(randomblob(8))), '', NULL, NULL);
CREATE TABLE sync_marks (
    trip TEXT PRIMARY KEY, edition TEXT NOT NULL, ticks INTEGER NOT NULL, closed INTEGER NOT NULL,
    segments_stop INTEGER NOT NULL, events INTEGER NOT NULL, events_digest TEXT NOT NULL
) WITHOUT ROWID;
CREATE TABLE sync_rejected (subject TEXT PRIMARY KEY, reason TEXT NOT NULL, batch BLOB, time TEXT NOT NULL);
CREATE TABLE sync_wanted (trip TEXT NOT NULL, first_tick INTEGER NOT NULL, last_tick INTEGER NOT NULL);
CREATE TABLE sync_usage (month TEXT PRIMARY KEY, bytes INTEGER NOT NULL);
CREATE TABLE sync_due (
    trip_key INTEGER PRIMARY KEY REFERENCES trips (key) ON DELETE CASCADE, ended INTEGER NOT NULL, began REAL NOT NULL
);
CREATE INDEX sync_order ON sync_due (ended, began);
{"".join(_MAKE_DUE.format(*cause) for cause in _CAUSES)}
CREATE TABLE trip_changes (id INTEGER PRIMARY KEY, count INTEGER NOT NULL);
INSERT INTO trip_changes VALUES (1, 0);
CREATE TRIGGER count_new_trip AFTER INSERT ON trips BEGIN UPDATE trip_changes SET count = count + 1; END;
CREATE TRIGGER count_changed_trip AFTER UPDATE ON trips
WHEN (NEW.closed, NEW.revision, NEW.driver) IS NOT (OLD.closed, OLD.revision, OLD.driver)
BEGIN UPDATE trip_changes SET count = count + 1; END
"""

SLOWEST_FOLLOWING = 3.0  # m/s; below it a car is queueing, and headway has no meaning

_NOW = "strftime('%Y-%m-%dT%H:%M:%SZ')"
_MONTH = "strftime('%Y-%m')"
_EDITION = "digest(json_array(revision, CAST(start * 1000 AS INTEGER), clock, vehicle, driver, models, proving_ground))"
_IS_SENT = f"""(m.edition, m.ticks, m.closed, m.events)
    IS ({_EDITION}, last_tick + 1, t.closed, (SELECT count(*) FROM event_data AS e WHERE e.trip_key = key))"""
_UNSENT = f"""
SELECT id, {_EDITION}, last_tick + 1, m.edition, m.ticks, m.closed, m.segments_stop, m.events, m.events_digest
FROM sync_due CROSS JOIN trips AS t ON key = trip_key LEFT JOIN sync_marks AS m ON m.trip = id
WHERE NOT {_IS_SENT} ORDER BY ended, began
"""
# An open trip stays due, which spares the card a write at its next tick.
_SETTLE = f"""
DELETE FROM sync_due WHERE trip_key IN (
    SELECT key FROM {{}} JOIN sync_marks AS m ON m.trip = id WHERE t.closed AND {_IS_SENT}
)
"""


def digest(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x}"


class Chain(NamedTuple):
    source: str  # this database's own random id
    receipt: str  # of the last acknowledged batch
    pending: bytes | None
    synced: str | None  # when, in UTC


class Unsent(NamedTuple):
    trip: str
    edition: str
    ticks: int
    mark: Sequence[Any] | None  # a protocol.trips.Mark, if the server has the start of this same edition

    @property
    def ticks_left(self) -> int:
        return self.ticks - (int(self.mark[1]) if self.mark else 0)


class Outbox:
    def __init__(self, store: "Store") -> None:
        self._store, self._db = store, store.db
        self._db.conn.create_function("digest", 1, digest, deterministic=True)

    def chain(self) -> Chain:
        return Chain(*self._db.execute("SELECT source, receipt, pending, synced FROM sync_state").fetchone())

    def unsent(self) -> Generator[Unsent, None, None]:
        """Trips that differ from what was acknowledged: open ones first, then the oldest. Read as they are taken."""
        with closing(self._db.execute(_UNSENT)) as rows:
            for trip, edition, ticks, *mark in rows:
                yield Unsent(trip, edition, ticks, mark if mark[0] == edition and mark[1] <= ticks else None)

    def was_sent(self, trip: str) -> bool:
        """Any of it."""
        return bool(self._db.execute("SELECT 1 FROM sync_marks WHERE trip = ?", [trip]).fetchone())

    def unsent_removals(self) -> list[str]:
        query = "SELECT id FROM removed_trips CROSS JOIN sync_marks ON trip = id"
        return [trip for (trip,) in self._db.execute(query)]

    def settle(self) -> None:
        """Stops comparing the finished trips that the server has as they are."""
        with self._store.transaction():
            self._db.execute(_SETTLE.format("sync_due CROSS JOIN trips AS t ON key = trip_key"))

    def trip_changes(self) -> int:
        """Rises when a trip begins, ends, or gets another revision or driver; not while it merely grows."""
        return int(self._db.execute("SELECT count FROM trip_changes").fetchone()[0])

    def following(self, trip: str, first: int, stop: int) -> tuple[int, float, float]:
        """How many of these ticks were spent behind a vehicle, and their sums of distance and headway."""
        count, distance, headway = self._db.execute(
            """SELECT count(lead_distance), total(lead_distance), total(lead_distance / speed) FROM ticks
            WHERE trip = ? AND tick >= ? AND tick < ? AND speed >= ?""",
            [trip, first, stop, SLOWEST_FOLLOWING],
        ).fetchone()
        return count, round(distance, 1), round(headway, 1)

    def set_pending(self, body: bytes | None) -> None:
        with self._store.transaction():
            self._db.execute("UPDATE sync_state SET pending = ?", [body])

    def acknowledge(
        self, receipt: str, marks: Mapping[str, Sequence[Any]], removed: Iterable[str], subjects: Sequence[str]
    ) -> None:
        with self._store.transaction():
            self._advance(receipt, marks)
            sent = "(SELECT * FROM trips WHERE id = ?) AS t"
            self._db.conn.executemany(_SETTLE.format(sent), [[trip] for trip in marks])
            self._db.conn.executemany("DELETE FROM sync_marks WHERE trip = ?", [[trip] for trip in removed])
            self._db.conn.executemany("DELETE FROM sync_rejected WHERE subject = ?", [[name] for name in subjects])
            self._db.execute(f"UPDATE sync_state SET synced = {_NOW}")

    def set_wanted(self, stretches: Iterable[tuple[str, int, int]]) -> None:
        """The trip, first and last tick of what analysts are waiting for, which a full disk must spare."""
        with self._store.transaction():
            self._db.execute("DELETE FROM sync_wanted")
            self._db.conn.executemany("INSERT INTO sync_wanted VALUES (?, ?, ?)", stretches)

    def keep_servers_copy(self, trip: str) -> None:
        """If the server has all of a trip that is now damaged here, what is left is not sent to replace it."""
        self._db.execute(
            f"""UPDATE sync_marks SET (edition, ticks, events) = (
                SELECT {_EDITION}, last_tick + 1, (SELECT count(*) FROM event_data WHERE trip_key = key)
                FROM trips WHERE id = trip
            ) WHERE trip = ? AND closed""",
            [trip],
        )

    def restart(self, receipt: str, marks: Mapping[str, Sequence[Any]]) -> None:
        """Takes the server's word for what it has."""
        with self._store.transaction():
            self._db.execute("DELETE FROM sync_marks")
            self._advance(receipt, marks)
            self.settle()

    def _advance(self, receipt: str, marks: Mapping[str, Sequence[Any]]) -> None:
        self._db.execute("UPDATE sync_state SET receipt = ?, pending = NULL", [receipt])
        rows = [[trip, *mark] for trip, mark in marks.items()]
        self._db.conn.executemany("REPLACE INTO sync_marks VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def reject(self, subject: str, reason: str, body: bytes | None) -> None:
        with self._store.transaction():
            self._db.execute(f"REPLACE INTO sync_rejected VALUES (?, ?, ?, {_NOW})", [subject, reason, body])

    def rejected(self) -> dict[str, str]:
        """The reason for each trip or requested stretch that was set aside."""
        return dict(self._db.execute("SELECT subject, reason FROM sync_rejected ORDER BY time, subject").fetchall())

    def forget_rejected(self, keep: Iterable[str]) -> None:
        """Drops the rejections of whatever no longer needs sending."""
        with self._store.transaction():
            statement = "DELETE FROM sync_rejected WHERE subject NOT IN (SELECT value FROM json_each(?))"
            self._db.execute(statement, [json.dumps(list(keep))])

    def month_bytes(self) -> int:
        return int(self._db.execute(f"SELECT total(bytes) FROM sync_usage WHERE month = {_MONTH}").fetchone()[0])

    def charge(self, size: int) -> None:
        """Each month has its own row, so a clock that jumps and comes back does not reset the count."""
        with self._store.transaction():
            self._db.execute(
                f"INSERT INTO sync_usage VALUES ({_MONTH}, ?) ON CONFLICT (month) DO UPDATE SET bytes = bytes + ?",
                [size, size],
            )
