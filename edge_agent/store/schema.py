"""The vehicle's database. Tables named *_data are compact; the views over them are what people query."""

from edge_agent.store import corrections, dating, objects, orders, outbox, places, privacy, pruning, tracks, videos
from edge_agent.store.sqlite import Database
from edge_agent.vocabulary import LABELS, SIGNALS, TICK_HZ

VERSION = 1  # PRAGMA user_version. A change to SIGNALS or to anything below needs a new version and a migration.
APPLICATION_ID = 0x45444741  # "EDGA"

# Whole numbers take one to four bytes where a float takes eight.
SCALES = {name: 10**signal.decimals for name, signal in SIGNALS.items()}

_TRIP = "trip_key INTEGER NOT NULL REFERENCES trips (key) ON DELETE CASCADE"
_FROM = "AS d JOIN trips ON trips.key = d.trip_key"


def _integers(names: dict[str, int]) -> str:
    return ", ".join(f"{name} INTEGER" for name in names)


def _unscaled(scales: dict[str, int]) -> str:
    return ", ".join(f"d.{name} / {scale}.0 AS {name}" for name, scale in scales.items())


def _time(tick: str) -> str:
    return f"round(trips.start + ({tick}) / {TICK_HZ}.0, 3)"


def _name(kind: str, code: str) -> str:
    return f"(SELECT name FROM label_names AS n WHERE n.kind = {kind} AND n.code = {code})"


_COLOR = "CASE WHEN d.color >= 0 THEN printf('#%06x', d.color) END AS color"
_LABELS = ", ".join(f"{_name(repr(kind), f'd.{kind}')} AS {kind}" for kind in LABELS)
_SPAN = f"{_time('d.first_tick')} AS time, (d.last_tick + 1 - d.first_tick) / {TICK_HZ}.0 AS duration"

# The file is laid out in this order. For a rescue's sake, `trips` shares a sector with neither the header nor
# `trips_spare`, an index that is there only as a second copy.
TABLES = f"""
CREATE TABLE recordings (id TEXT PRIMARY KEY, recipe TEXT NOT NULL, files TEXT NOT NULL);
CREATE TABLE removed_trips (id TEXT PRIMARY KEY, revision INTEGER NOT NULL);
CREATE TABLE rescued_parts (file TEXT NOT NULL, part TEXT NOT NULL);
CREATE TABLE label_names (kind TEXT, code INTEGER, name TEXT NOT NULL, PRIMARY KEY (kind, code)) WITHOUT ROWID;
CREATE TABLE trips (
    key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, start REAL NOT NULL, clock TEXT NOT NULL,
    revision INTEGER NOT NULL, vehicle TEXT, driver TEXT, models TEXT NOT NULL, calibration TEXT NOT NULL,
    last_tick INTEGER NOT NULL, distance REAL NOT NULL, closed INTEGER NOT NULL,
    proving_ground INTEGER NOT NULL, recording TEXT REFERENCES recordings (id)
);
CREATE INDEX trips_by_recording ON trips (recording);
CREATE TABLE calibrations (vehicle TEXT PRIMARY KEY, calibration TEXT NOT NULL);
CREATE TABLE tick_data (
    {_TRIP}, tick INTEGER NOT NULL, color INTEGER, action INTEGER, intention INTEGER, attention INTEGER,
    {_integers(SCALES)}, PRIMARY KEY (trip_key, tick)
) WITHOUT ROWID;
CREATE TABLE extra_names (key INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE extra_data (
    {_TRIP}, name_key INTEGER NOT NULL, tick INTEGER NOT NULL, value REAL NOT NULL,
    PRIMARY KEY (trip_key, tick, name_key)
) WITHOUT ROWID;
CREATE TABLE label_data (
    {_TRIP}, kind TEXT NOT NULL, first_tick INTEGER NOT NULL, last_tick INTEGER NOT NULL, code INTEGER NOT NULL,
    PRIMARY KEY (trip_key, kind, first_tick)
) WITHOUT ROWID;
CREATE TABLE segment_data (
    {_TRIP}, first_tick INTEGER NOT NULL, last_tick INTEGER NOT NULL, color INTEGER, action INTEGER,
    intention INTEGER, attention INTEGER, speed REAL, distance REAL NOT NULL, path TEXT NOT NULL,
    geographic INTEGER NOT NULL, PRIMARY KEY (trip_key, first_tick)
) WITHOUT ROWID;
CREATE TABLE event_data (
    {_TRIP}, tick INTEGER NOT NULL, kind TEXT NOT NULL, duration REAL NOT NULL, value REAL, latitude REAL,
    longitude REAL, detail TEXT NOT NULL
);
CREATE INDEX events_by_trip ON event_data (trip_key, tick);
{objects.SCHEMA};
CREATE INDEX trips_spare ON trips (id, start, clock);

CREATE VIEW ticks AS SELECT
    trips.id AS trip, d.tick, {_time("d.tick")} AS time, {_unscaled(SCALES)}, {_COLOR}, {_LABELS}
    FROM tick_data {_FROM};
CREATE VIEW extra_signals AS SELECT trips.id AS trip, d.tick, {_time("d.tick")} AS time, n.name, d.value
    FROM extra_data {_FROM} JOIN extra_names AS n ON n.key = d.name_key;
CREATE VIEW labels AS SELECT
    trips.id AS trip, {_SPAN}, d.kind, {_name("d.kind", "d.code")} AS label, d.first_tick, d.last_tick
    FROM label_data {_FROM};
CREATE VIEW segments AS SELECT
    trips.id AS trip, {_SPAN}, {_COLOR}, {_LABELS}, d.speed, d.distance, d.geographic, d.path,
    d.first_tick, d.last_tick
    FROM segment_data {_FROM};
CREATE VIEW events AS SELECT
    trips.id AS trip, {_time("d.tick")} AS time, d.kind, d.duration, d.value, d.latitude, d.longitude, d.detail, d.tick
    FROM event_data {_FROM};
"""


def create(db: Database) -> None:
    """All or nothing, so that a power cut never leaves half a schema."""
    names = ", ".join(f"('{kind}', {code}, '{name}')" for kind in LABELS for code, name in enumerate(LABELS[kind]))
    db.executescript(
        f"""BEGIN IMMEDIATE; {TABLES} {outbox.SCHEMA}; {places.SCHEMA}; {corrections.SCHEMA}; {videos.SCHEMA};
        {dating.SCHEMA}; {pruning.SCHEMA}; {orders.SCHEMA}; {privacy.SCHEMA}; {tracks.SCHEMA};
        INSERT INTO label_names VALUES {names};
        PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION}; COMMIT;"""
    )
