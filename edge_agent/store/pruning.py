"""Deleting to make room. None of it changes a trip's revision or lists it as removed, so the server keeps its copy."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from edge_agent.records import Trip
from edge_agent.store import objects
from edge_agent.vocabulary import TICK_HZ

if TYPE_CHECKING:
    from edge_agent.store import Store

# Before `next_tick`, only the kept moments still have ticks.
SCHEMA = """
CREATE TABLE pruned_trips (
    trip_key INTEGER PRIMARY KEY REFERENCES trips (key) ON DELETE CASCADE, next_tick INTEGER NOT NULL
)
"""
KEPT_KINDS = ("bookmark", "impact")
AROUND_MOMENT = 30 * TICK_HZ
STEP = 300 * TICK_HZ  # small enough for a nearly full disk, and never to hold up a commit

Span = tuple[int, int]  # first and last tick


def is_pruned(store: "Store", trip: Trip) -> bool:
    """Whether it has lost ticks that its labels and segments still cover."""
    return bool(store.db.execute("SELECT 1 FROM pruned_trips WHERE trip_key = ?", [store.key(trip)]).fetchone())


def kept_moments(store: "Store") -> dict[str, list[Span]]:
    """By trip: its bookmarks and impacts, and what an analyst is waiting for."""
    query = f"""SELECT trip, tick - {AROUND_MOMENT}, tick + CAST(duration * {TICK_HZ} AS INTEGER) + {AROUND_MOMENT}
        FROM events WHERE kind IN {KEPT_KINDS} UNION SELECT trip, first_tick, last_tick FROM sync_wanted ORDER BY 2"""
    moments: dict[str, list[Span]] = {}
    for trip, first, last in store.db.execute(query):
        moments.setdefault(trip, []).append((first, last))
    return moments


def prunable(store: "Store", trip: Trip) -> Iterator[Span]:
    """The stretches that `prune` has not had yet. An open trip keeps its latest, which closing it may need."""
    row = store.db.execute("SELECT next_tick FROM pruned_trips WHERE trip_key = ?", [store.key(trip)]).fetchone()
    for first in range(row[0] if row else 0, trip.last_tick + 1 - (0 if trip.closed else 2 * STEP), STEP):
        yield first, first + STEP - 1


def prune(store: "Store", trip: Trip, span: Span, kept: Sequence[Span]) -> None:
    """Deletes the ticks of `span` that lie outside `kept`, which is in order."""
    (first, last), doomed = span, []
    for start, end in kept:
        doomed.append((first, min(start - 1, last)))
        first = max(first, end + 1)
    doomed.append((first, last))
    with store.transaction():
        key = store.key(trip)
        for table in ("tick_data", "extra_data"):
            statement = f"DELETE FROM {table} WHERE trip_key = {key} AND tick BETWEEN ? AND ?"
            store.db.conn.executemany(statement, doomed)
        for start, end in doomed:
            if start <= end:
                objects.delete(store.db, key, start, end)
        store.db.execute("REPLACE INTO pruned_trips VALUES (?, ?)", [key, last + 1])
        # Otherwise a new replay of its recording would find nothing to add.
        store.db.execute(
            "UPDATE recordings SET recipe = '' WHERE id = (SELECT recording FROM trips WHERE key = ?)", [key]
        )


def forget(store: "Store", trip: Trip) -> None:
    with store.transaction():
        store.db.execute("DELETE FROM trips WHERE id = ?", [trip.id])
        for table in ("sync_marks", "correction_data"):
            store.db.execute(f"DELETE FROM {table} WHERE trip = ?", [trip.id])


def spare_bytes(store: "Store") -> int:
    """Room inside the file, which new ticks use first."""
    return int(
        store.db.execute("SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size").fetchone()[0]
    )


def checkpoint(store: "Store") -> bool:
    """False if a reader keeps the file from showing its true size."""
    _, written, moved = store.db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
    return bool(written == moved)


def shrink(store: "Store") -> None:
    """Gives the spare room back to the file system, as of the next checkpoint."""
    store.db.conn.executescript("PRAGMA incremental_vacuum")  # execute() would stop after the first page
