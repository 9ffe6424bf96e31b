"""Blocks of ticks to rows and back. Every function takes a trip by its `trips.key`."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress, groupby

import numpy as np

from edge_agent.records import Floats, Ticks, Timeline
from edge_agent.store import objects
from edge_agent.store.schema import SCALES
from edge_agent.store.sqlite import Database
from edge_agent.vocabulary import LABELS, MISSING, TICKS_PER_STEP

KINDS = ("color", *LABELS)
SPAN = "WHERE trip_key = ? AND tick BETWEEN ? AND ?"
_EXTEND_RUN = """UPDATE label_data SET last_tick = :last
WHERE trip_key = :key AND kind = :kind AND last_tick = :first - 1 AND code = :code
    AND first_tick = (SELECT max(first_tick) FROM label_data WHERE trip_key = :key AND kind = :kind)"""


def insert_ticks(db: Database, key: int, ticks: Ticks) -> None:
    """The daemon brings ten ticks at a time, for which each call into numpy counts."""
    columns = {"tick": ticks.numbers.tolist(), **{kind: ticks.label(kind).tolist() for kind in KINDS}}
    if names := [name for name in ticks.signals if name in SCALES]:
        scaled = np.rint(ticks.table(names) * [[SCALES[name]] for name in names])
        known = ~np.isnan(scaled).all(axis=1)
        columns.update(zip(compress(names, known), scaled[known].tolist(), strict=True))  # SQLite stores NaN as NULL
    _insert(db, "tick_data", key, columns)
    for name, values in ticks.signals.items():
        if name not in SCALES and (rows := ~np.isnan(values)).any():
            _insert_extra(db, key, name, ticks.numbers[rows].tolist(), values[rows].tolist())
    for stretch in ticks.runs():
        for kind in LABELS:
            _extend_label_runs(db, key, kind, int(stretch.numbers[0]), stretch.label(kind).tolist())
    if len(ticks.objects):
        objects.append(db, key, ticks.objects)


def _insert(db: Database, table: str, key: int, columns: Mapping[str, Sequence[float]]) -> None:
    statement = f"INSERT INTO {table} (trip_key, {', '.join(columns)}) VALUES ({key}{', ?' * len(columns)})"
    db.conn.executemany(statement, zip(*columns.values(), strict=True))


def _insert_extra(db: Database, key: int, name: str, numbers: list[int], values: list[float]) -> None:
    db.execute("INSERT OR IGNORE INTO extra_names (name) VALUES (?)", [name])
    (name_key,) = db.execute("SELECT key FROM extra_names WHERE name = ?", [name]).fetchone()
    _insert(db, "extra_data", key, {"tick": numbers, "name_key": [name_key] * len(numbers), "value": values})


def _extend_label_runs(db: Database, key: int, kind: str, start: int, codes: list[int]) -> None:
    """`codes` are those of consecutive ticks from `start`."""
    first = start
    for code, like in groupby(codes):
        last = first + len(list(like)) - 1
        run = {"key": key, "kind": kind, "first": first, "last": last, "code": code}
        if code != MISSING and not (first == start and db.conn.execute(_EXTEND_RUN, run).rowcount):
            db.conn.execute("REPLACE INTO label_data VALUES (:key, :kind, :first, :last, :code)", run)
        first = last + 1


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
