"""How each stretch of road was driven, indexed by where it is."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from edge_agent.records import Floats, Ints
from edge_agent.store.sqlite import Database
from edge_agent.vocabulary import SIGNALS

# Whole numbers. `behind` and `ahead` are where the road leads, in m east and north. The lowest and highest
# speed (m/s), acceleration (m/s²) and yaw rate (deg/s) around the place are in tenths.
FIELDS = (
    *("latitude", "longitude", "behind_east", "behind_north", "ahead_east", "ahead_north"),
    *("low_speed", "low_acceleration", "low_yaw_rate", "high_speed", "high_acceleration", "high_yaw_rate"),
)
SCALES = np.array([1e5, 1e5, 1, 1, 1, 1, *[10] * 6])
SCHEMA = f"""
CREATE TABLE place_data (
    id INTEGER PRIMARY KEY, trip_key INTEGER NOT NULL REFERENCES trips (key) ON DELETE CASCADE,
    cell INTEGER NOT NULL, {", ".join(f"{name} INTEGER" for name in FIELDS)}
);
CREATE INDEX places_by_cell ON place_data (cell);
CREATE INDEX places_by_trip ON place_data (trip_key)
"""


def read_track(db: Database, key: int, step: int, at_once: int) -> Iterator[Floats]:
    """Blocks of rows of tick, latitude, longitude, speed and yaw rate, for every `step`th tick that has a speed."""
    names = ("latitude", "longitude", "speed", "yaw_rate")
    query = f"SELECT tick, {', '.join(names)} FROM tick_data WHERE trip_key = ? AND tick % ? = 0 AND speed NOT NULL"
    rows = db.conn.execute(query + " ORDER BY tick", [key, step])
    while len(block := np.fromiter(islice(rows, at_once), np.dtype((float, 5)))):
        yield block / [1, *(10 ** SIGNALS[name].decimals for name in names)]


def add_places(db: Database, key: int, cells: Ints, places: Floats) -> Ints:
    """Gives their ids, which count up along the road."""
    (latest,) = db.execute("SELECT coalesce(max(id), 0) FROM place_data").fetchone()
    ids = latest + 1 + np.arange(len(cells))
    rows = np.column_stack([ids, np.full(len(ids), key), cells, np.rint(places * SCALES)])
    db.conn.executemany(f"INSERT INTO place_data VALUES (?, ?, ?{', ?' * len(FIELDS)})", rows.tolist())
    return np.asarray(ids)


def places_in(db: Database, cells: Iterable[int], most: int) -> tuple[Ints, Ints, Floats]:
    """The newest `most` places of each cell, oldest first: their ids, trip keys and FIELDS."""
    query = f"SELECT id, trip_key, {', '.join(FIELDS)} FROM place_data WHERE cell = ? ORDER BY id DESC LIMIT {most}"
    rows = np.array([row for cell in cells for row in db.conn.execute(query, [cell])], float)
    rows = rows[np.argsort(rows[:, 0])]
    return rows[:, 0].astype(np.int64), rows[:, 1].astype(np.int64), rows[:, 2:] / SCALES
