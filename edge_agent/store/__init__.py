"""The vehicle's SQLite database."""

import json
import sqlite3
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from edge_agent.errors import UserError
from edge_agent.records import Event, Segment, Ticks, Timeline, Trip
from edge_agent.store import columns
from edge_agent.store.connection import connect
from edge_agent.store.corrections import corrected_ticks, corrected_timeline, read_corrections

TRIP_FIELDS = [field.name for field in fields(Trip)]
SEGMENT_FIELDS = [field.name for field in fields(Segment)]
EVENT_FIELDS = [field.name for field in fields(Event)]
JSON_FIELDS = {"models", "calibration", "path"}
# A system clock may be unset or wrong, but its trip still came after those that were recorded before it.
TRIP_ORDER = """
CASE clock WHEN 'system' THEN max(start) FILTER (WHERE clock != 'recording') OVER (ORDER BY key) ELSE start END, key
"""


class Store:
    def __init__(self, path: Path, create: bool = False) -> None:
        self.path = path
        self.db = connect(path, create)
        self._inode = path.stat().st_ino

    @property
    def replaced(self) -> bool:
        """Whether the open file has been moved or deleted, as a damaged one is."""
        try:
            return self.path.stat().st_ino != self._inode
        except FileNotFoundError:
            return True

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self.db.close()
        if type(error) in (sqlite3.OperationalError, sqlite3.DatabaseError):  # locked, full, read-only or damaged
            raise UserError(f"{self.path}: {error}") from error

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[None]:
        """Everything inside sees one state of the database, and is stored whole or not at all. May be nested."""
        if self.db.conn.in_transaction:
            yield
            return
        self.db.conn.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        with self.db.conn:
            yield

    def trips(self, recording: str | None = None) -> list[Trip]:
        return self._trips("recording = ?", recording) if recording else self._trips("1")

    def listing(self) -> list[Trip]:
        """All trips without their calibrations, which are most of the time that thousands take to read."""
        return self._trips("1", calibration="NULL")

    def newest(self, skip: int, count: int, vehicle: str | None, driver: str | None) -> list[Trip]:
        """A page of the trips, newest first; None stands for any vehicle or driver."""
        query = f"SELECT id, vehicle, driver FROM trips ORDER BY {TRIP_ORDER}"
        with self.transaction(write=False):
            rows = reversed(self.db.execute(query).fetchall())
            ids = [row[0] for row in rows if vehicle in (None, row[1]) and driver in (None, row[2])]
            return [self._trips("id = ?", one)[0] for one in ids[skip : skip + count]]

    def open_trips(self) -> list[Trip]:
        return self._trips("NOT closed")

    def trip(self, id_or_prefix: str) -> Trip:
        prefix = id_or_prefix.strip().lower()
        matches = self._trips("id >= ? AND id < ?", prefix, prefix + "~")
        if len(matches) != 1:
            problem = f"{len(matches)} trips start with" if matches else "no trip"
            raise UserError(f"{self.path}: {problem} '{id_or_prefix}'; `edge-agent trips` lists them")
        return matches[0]

    def ticks(self, trip: Trip, first: int = 0, last: int | None = None, corrected: bool = True) -> Ticks:
        """With users' corrections, or else with the models' own labels."""
        ticks = columns.read_ticks(self.db, self.key(trip), first, trip.last_tick if last is None else last)
        return corrected_ticks(ticks, read_corrections(self.db, trip.id)) if corrected else ticks

    def timeline(self, trip: Trip) -> Timeline:
        timeline = columns.read_timeline(self.db, self.key(trip), trip.last_tick)
        return corrected_timeline(timeline, read_corrections(self.db, trip.id))

    def segments(self, trip: Trip, first: int = 0, last: int = sys.maxsize) -> list[Segment]:
        """Those that start from tick `first` to `last`."""
        query = f"SELECT {', '.join(SEGMENT_FIELDS)} FROM segment_data WHERE trip_key = ? AND first_tick"
        rows = self.db.execute(query + " BETWEEN ? AND ? ORDER BY 1", [self.key(trip), first, last])
        return [_segment(*row) for row in rows]

    def events(self, trip: Trip) -> list[Event]:
        query = f"SELECT {', '.join(EVENT_FIELDS)} FROM event_data WHERE trip_key = ? ORDER BY tick, rowid"
        return [Event(*row) for row in self.db.execute(query, [self.key(trip)])]

    def extra_signals(self) -> list[str]:
        return [name for (name,) in self.db.execute("SELECT name FROM extra_names ORDER BY name")]

    def key(self, trip: Trip) -> int:
        """What the *_data tables call this trip."""
        row = self.db.execute("SELECT key FROM trips WHERE id = ?", [trip.id]).fetchone()
        if not row:
            raise UserError(f"{self.path}: trip {trip.id} was removed while it was being read")
        return int(row[0])

    def append(
        self,
        trip: Trip,
        ticks: Ticks | None = None,
        segments: Sequence[Segment] = (),
        events: Sequence[Event] = (),
        recording: str | None = None,
    ) -> None:
        """Adds to a trip, creating it at the first call."""
        with self.transaction():
            progress = [trip.last_tick, trip.distance, trip.closed, trip.driver, trip.proving_ground, trip.id]
            update = (
                "UPDATE trips SET last_tick = ?, distance = ?, closed = ?, driver = ?, proving_ground = ? WHERE id = ?"
            )
            if not self.db.execute(update, progress).rowcount:
                removed = self.db.execute("SELECT revision FROM removed_trips WHERE id = ?", [trip.id]).fetchone()
                self.db.execute("DELETE FROM removed_trips WHERE id = ?", [trip.id])
                first = replace(trip, revision=removed[0]) if removed else trip
                self._insert("trips", "recording", recording, TRIP_FIELDS, [first])
            key = self.key(trip)
            if ticks:
                columns.insert_ticks(self.db, key, ticks)
            if segments:
                self._insert("segment_data", "trip_key", key, SEGMENT_FIELDS, segments)
            if events:
                self._insert("event_data", "trip_key", key, EVENT_FIELDS, events)

    def relabel(self, trip: Trip, ticks: Ticks, segments: Sequence[Segment], models: dict[str, str]) -> None:
        """Replaces all of a trip's ticks and segments, as a new revision."""
        with self.transaction():
            key = self.key(trip)
            for table in ("tick_data", "extra_data", "object_blocks", "label_data", "segment_data"):
                self.db.execute(f"DELETE FROM {table} WHERE trip_key = ?", [key])
            self.db.execute("UPDATE trips SET revision = revision + 1, models = ? WHERE key = ?", [_json(models), key])
            self.append(trip, ticks, segments)

    def retime(self, trip: Trip, start: float, clock: str) -> None:
        statement = "UPDATE trips SET revision = revision + 1, start = ?, clock = ? WHERE id = ?"
        with self.transaction():
            self.db.execute(statement, [start, clock, trip.id])

    def recipe(self, recording: str) -> str | None:
        """The fingerprint of the profile, models and options that this recording was last replayed with."""
        row = self.db.execute("SELECT recipe FROM recordings WHERE id = ?", [recording]).fetchone()
        return str(row[0]) if row else None

    def recordings_with(self, digests: Sequence[str]) -> dict[str, dict[str, str]]:
        """The whole recordings that have any of these files, each with its files' names by digest."""
        rows = self.db.execute(
            "SELECT recordings.id, files FROM recordings, json_each(files) AS file "
            "WHERE recipe != '' AND file.key IN (SELECT value FROM json_each(?)) GROUP BY recordings.id",
            [_json(digests)],
        )
        return {recording: json.loads(files) for recording, files in rows}

    def restart_recording(self, recording: str, recipe: str, files: dict[str, str]) -> None:
        """Removes the recording's trips. Those that are appended again carry on from their old revision."""
        with self.transaction():
            removal = "REPLACE INTO removed_trips SELECT id, revision + 1 FROM trips WHERE recording = ?"
            self.db.execute(removal, [recording])
            self.db.execute("DELETE FROM trips WHERE recording = ?", [recording])
            self.db.execute("REPLACE INTO recordings VALUES (?, ?, ?)", [recording, recipe, _json(files)])

    def calibration(self, vehicle: str | None) -> dict[str, Any]:
        """What the daemon has learnt about this vehicle's sensors."""
        row = self.db.execute("SELECT calibration FROM calibrations WHERE vehicle = ?", [vehicle or ""]).fetchone()
        return dict(json.loads(row[0])) if row else {}

    def remember_calibration(self, vehicle: str | None, calibration: dict[str, Any]) -> None:
        with self.transaction():
            self.db.execute("REPLACE INTO calibrations VALUES (?, ?)", [vehicle or "", _json(calibration)])

    def _trips(self, condition: str, *parameters: str, calibration: str = "calibration") -> list[Trip]:
        names = ", ".join(calibration if name == "calibration" else name for name in TRIP_FIELDS)
        query = f"SELECT {names} FROM trips WHERE {condition} ORDER BY {TRIP_ORDER}"
        rows = self.db.execute(query, parameters)
        return [_trip(dict(zip(TRIP_FIELDS, row, strict=True))) for row in rows]

    def _insert(self, table: str, parent: str, parent_key: object, names: list[str], records: Sequence[object]) -> None:
        rows = (
            [parent_key, *(_json(value) if name in JSON_FIELDS else value for name, value in vars(record).items())]
            for record in records
        )
        self.db.conn.executemany(
            f"INSERT INTO {table} ({parent}, {', '.join(names)}) VALUES (?{', ?' * len(names)})", rows
        )


_json = json.JSONEncoder(separators=(",", ":")).encode


def _trip(row: dict[str, Any]) -> Trip:
    row.update({name: json.loads(row[name]) if row[name] else {} for name in ("models", "calibration")})
    row.update(closed=bool(row["closed"]), proving_ground=bool(row["proving_ground"]))
    return Trip(**row)


def _segment(*row: Any) -> Segment:
    *values, path, geographic = row
    values += [tuple(map(tuple, json.loads(path))), bool(geographic)]
    return Segment(*values)
