"""Blocks of ticks to rows and back. Every function takes a trip by its `trips.key`."""

from collections.abc import Iterable
from itertools import repeat

import numpy as np

from edge_agent.records import Floats, Ints, Ticks, Timeline
from edge_agent.store import objects
from edge_agent.store.schema import SCALES
from edge_agent.store.sqlite import Database
from edge_agent.vocabulary import LABELS, MISSING, TICKS_PER_STEP

KINDS = ("color", *LABELS)
SPAN = "WHERE trip_key = ? AND tick BETWEEN ? AND ?"


def insert_ticks(db: Database, key: int, ticks: Ticks) -> None:
    columns: dict[str, Ints | Floats] = {"tick": ticks.numbers, **{kind: ticks.label(kind) for kind in KINDS}}
    for name, values in ticks.signals.items():
        known = ~np.isnan(values)
        if not known.any():
            continue
        if name in SCALES:
            columns[name] = np.rint(values * SCALES[name])  # SQLite stores NaN as NULL
        else:
            db.execute("INSERT OR IGNORE INTO extra_names (name) VALUES (?)", [name])
            (name_key,) = db.execute("SELECT key FROM extra_names WHERE name = ?", [name]).fetchone()
            extra = {"tick": ticks.numbers[known], "name_key": np.full(known.sum(), name_key), "value": values[known]}
            _insert(db, "extra_data", key, extra)
    _insert(db, "tick_data", key, columns)
    for kind in LABELS:
        _extend_label_runs(db, key, kind, ticks.numbers, ticks.label(kind))
    if len(ticks.objects):
        objects.append(db, key, ticks.objects)


def _insert(db: Database, table: str, key: int, columns: dict[str, Ints | Floats]) -> None:
    statement = f"INSERT INTO {table} (trip_key, {', '.join(columns)}) VALUES ({key}{', ?' * len(columns)})"
    db.conn.executemany(statement, zip(*(values.tolist() for values in columns.values()), strict=True))


def _extend_label_runs(db: Database, key: int, kind: str, numbers: Ints, codes: Ints) -> None:
    breaks = np.flatnonzero((np.diff(codes) != 0) | (np.diff(numbers) != 1))
    firsts, lasts = np.append(0, breaks + 1), np.append(breaks, len(codes) - 1)
    first_ticks = numbers[firsts].tolist()
    latest = db.execute(
        "SELECT first_tick, last_tick, code FROM label_data WHERE trip_key = ? AND kind = ? ORDER BY 1 DESC LIMIT 1",
        [key, kind],
    ).fetchone()
    if latest and tuple(latest[1:]) == (first_ticks[0] - 1, int(codes[0])):
        first_ticks[0] = latest[0]
    runs = zip(repeat(key), repeat(kind), first_ticks, numbers[lasts].tolist(), codes[firsts].tolist())
    db.conn.executemany("REPLACE INTO label_data VALUES (?, ?, ?, ?, ?)", (run for run in runs if run[-1] != MISSING))


def read_ticks(db: Database, key: int, first: int, last: int) -> Ticks:
    span = [key, first, last]
    numbers, *columns = _read(db, ["tick", *KINDS, *SCALES], f"tick_data {SPAN} ORDER BY tick", span)
    labels = {kind: codes.astype(np.int64) for kind, codes in zip(KINDS, columns, strict=False)}
    signals = {name: values / SCALES[name] for name, values in zip(SCALES, columns[len(KINDS) :], strict=True)}
    ticks, name_keys, values = _read(db, ["tick", "name_key", "value"], f"extra_data {SPAN}", span)
    for name_key, name in db.execute("SELECT key, name FROM extra_names").fetchall():
        if (rows := name_keys == name_key).any():
            signals[name] = np.full(len(numbers), np.nan)
            signals[name][np.searchsorted(numbers, ticks[rows])] = values[rows]
    return Ticks(numbers.astype(np.int64), signals, labels, objects.read(db, key, first, last))


def _read(db: Database, names: list[str], source: str, parameters: list[int]) -> Floats:
    """One array row per column; NULL becomes NaN."""
    rows = db.execute(f"SELECT {', '.join(names)} FROM {source}", parameters).fetchall()
    return np.array(rows, float).reshape(-1, len(names)).T


def read_timeline(db: Database, key: int, last_tick: int) -> Timeline:
    steps = {kind: np.full(last_tick // TICKS_PER_STEP + 1, MISSING, np.int8) for kind in LABELS}
    runs: Iterable[tuple[str, int, int, int]] = db.execute(
        "SELECT kind, first_tick, last_tick, code FROM label_data WHERE trip_key = ?", [key]
    )
    for kind, first, last, code in runs:
        steps[kind][-(-first // TICKS_PER_STEP) : last // TICKS_PER_STEP + 1] = code
    return Timeline(**steps)
