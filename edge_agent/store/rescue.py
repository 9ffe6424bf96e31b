"""Copies what can be read from a damaged database into the new one, a trip at a time, while recording goes on."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from edge_agent.errors import UserError
from edge_agent.records import Trip
from edge_agent.store import Store
from edge_agent.store.damage import reading_damaged
from edge_agent.store.outbox import Outbox
from edge_agent.vocabulary import LABELS, TICK_HZ

Row = Sequence[Any]

WINDOW = 3600 * TICK_HZ  # ticks read at once
NARROWEST = 16  # a stretch that cannot be read is halved down to this many ticks
CONDITIONS = {
    "label_data": f"kind IN {tuple(LABELS)}",  # lets SQLite seek past a bad page
    "segment_data": "json_valid(path)",
}
NONSENSE = (ValueError, TypeError, UserError, sqlite3.IntegrityError)  # from rows that read well and are garbage
NOT_COPIED = ("trips", "label_names", "rescued_parts", "search_tracks")


def rescue(store: Store, file: Path) -> Iterator[None]:
    """Each step is one transaction, and a rescue that was interrupted carries on where it was.

    The first step must come before any other write: it has what the next commit or upload depends on.
    """
    with reading_damaged(file) as source:
        copier = _Copier(store, source)
        keys = copier.trip_keys()
        query = "SELECT part FROM rescued_parts WHERE file = ?"
        done = {part for (part,) in store.db.execute(query, [file.name])}
        # The newest trip may still be growing, and its key keeps later trips behind the rescued ones.
        for number, trip_id in enumerate(sorted(keys, key=keys.__getitem__, reverse=True) or [""]):
            if trip_id not in done:
                with store.transaction():
                    if number == 0:
                        copier.copy_shared()
                    if trip_id:
                        with suppress(*NONSENSE):
                            copier.copy_trip(trip_id, keys[trip_id])
                    store.db.execute("INSERT INTO rescued_parts VALUES (?, ?)", [file.name, trip_id])
                yield


def finish_rescue(store: Store, file: Path) -> int:
    """Gives the number of trips that were rescued."""
    store.db.execute("DELETE FROM rescued_parts WHERE file = ? AND part = ''", [file.name])
    return store.db.execute("DELETE FROM rescued_parts WHERE file = ?", [file.name]).rowcount


class _Copier:
    """Goes by the new database's tables: those with a `trip_key` belong to a trip, and the rest are shared."""

    def __init__(self, store: Store, source: sqlite3.Connection) -> None:
        self._store, self._db, self._source = store, store.db, source
        self._columns = {table.name: [column.name for column in table.columns] for table in store.db.tables}
        self._lost = False

    def trip_keys(self) -> dict[str, int]:
        """The table's newest page is rewritten every second, and the index hardly ever: one of them will do."""
        orders = ("NOT INDEXED ORDER BY key", "NOT INDEXED ORDER BY key DESC", "INDEXED BY trips_spare ORDER BY id")
        rows = [row for order in orders for row in self._readable(f"SELECT id, key FROM trips {order}")]
        return {trip_id: key for trip_id, key in rows if isinstance(trip_id, str)}

    def copy_shared(self) -> None:
        # With its old identity, the server sends this database the requests for its trips, and says what it has.
        for state in self._readable("SELECT source, receipt, synced FROM sync_state WHERE source || receipt NOT NULL"):
            self._db.execute("UPDATE sync_state SET source = ?, receipt = ?, synced = ?, pending = NULL", state)
        for table, names in self._columns.items():
            if "trip_key" not in names and table not in (*NOT_COPIED, "sync_state"):
                self._insert(table, names, self._readable(f"SELECT {', '.join(names)} FROM {table}"))

    def copy_trip(self, trip_id: str, old_key: int) -> None:
        known = self._db.execute("SELECT 1 FROM trips WHERE id = ?", [trip_id]).fetchone()
        described = known or self._copy_description(trip_id, old_key)
        if not described:
            self._store.append(self._bare_trip(trip_id, old_key))
        trip, self._lost = self._store.trip(trip_id), False
        key = self._store.key(trip)
        for table, columns in self._columns.items():
            if "trip_key" in columns and table not in NOT_COPIED:
                names = [name for name in columns if name not in ("trip_key", "id")]
                for rows in self._rows_of_trip(table, names, old_key, trip.last_tick):
                    self._insert(table, ["trip_key", *names], [(key, *row) for row in rows])
        if self._lost:
            self._db.execute("INSERT OR IGNORE INTO pruned_trips VALUES (?, 0)", [key])
        if self._lost or not described:
            Outbox(self._store).keep_servers_copy(trip_id)

    def _copy_description(self, trip_id: str, old_key: int) -> bool:
        names = self._columns["trips"]
        sound = "json_valid(models) AND json_valid(calibration) AND typeof(last_tick) = 'integer'"
        for row in self._readable(f"SELECT {', '.join(names)} FROM trips WHERE key = ? AND {sound}", old_key):
            values = dict(zip(names, row, strict=True), id=trip_id)
            if self._db.execute("SELECT 1 FROM trips WHERE key = ?", [old_key]).fetchone():
                values["key"] = None
            if values["recording"]:
                self._db.execute("INSERT OR IGNORE INTO recordings VALUES (?, '', '{}')", [values["recording"]])
            return self._insert("trips", names, [list(values.values())]) > 0
        return False

    def _bare_trip(self, trip_id: str, old_key: int) -> Trip:
        """What the spare index, ticks and segments say about a trip whose own row is lost."""
        last = self._readable("SELECT tick FROM tick_data WHERE trip_key = ? ORDER BY 1 DESC LIMIT 1", old_key)
        segments = self._readable("SELECT last_tick, distance FROM segment_data WHERE trip_key = ?", old_key)
        last_tick, distance = max((row[0] for row in last + segments), default=-1), sum(row[1] for row in segments)
        dates = self._readable("SELECT start, clock FROM trips INDEXED BY trips_spare WHERE id = ?", trip_id)
        dated: Row = dates[0] if dates else (0, "system")
        start, clock = dated
        return Trip(trip_id, start, clock, last_tick=last_tick, distance=distance, closed=True)

    def _rows_of_trip(self, table: str, names: list[str], old_key: int, last_tick: int) -> Iterator[list[Row]]:
        query = f"SELECT {', '.join(names)} FROM {table} WHERE trip_key = {old_key} AND {CONDITIONS.get(table, 1)}"
        if tick := next((name for name in ("tick", "first_tick") if name in names), None):
            for first in range(0, last_tick + 1, WINDOW):
                yield self._stretch(f"{query} AND {tick} BETWEEN ? AND ?", first, min(first + WINDOW - 1, last_tick))
        else:
            yield self._readable(query)

    def _stretch(self, query: str, first: int, last: int) -> list[Row]:
        try:
            return self._source.execute(query, [first, last]).fetchall()
        except (sqlite3.DatabaseError, UnicodeDecodeError):
            self._lost, middle = True, (first + last) // 2
            if last - first < NARROWEST:
                return []
            return self._stretch(query, first, middle) + self._stretch(query, middle + 1, last)

    def _readable(self, query: str, *parameters: object) -> list[Row]:
        """The rows up to the first bad page."""
        rows: list[Row] = []
        with suppress(sqlite3.DatabaseError, UnicodeDecodeError):
            rows.extend(self._source.execute(query, parameters))
        return rows

    def _insert(self, table: str, names: Sequence[str], rows: Sequence[Row]) -> int:
        statement = f"INSERT OR IGNORE INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
        return int(self._db.conn.executemany(statement, rows).rowcount)
