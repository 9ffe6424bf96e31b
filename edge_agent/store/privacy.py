"""What the database knows of zones, scores and disputes, so that every program that opens it keeps to them."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from edge_agent.behavior.score import SWITCHED_OFF, Score, score_trip, undisputed
from edge_agent.records import Event, Segment, Trip
from edge_agent.store.orders import Orders

if TYPE_CHECKING:
    from edge_agent.config import Config
    from edge_agent.config.zones import Zone
    from edge_agent.protocol.veil import Veil
    from edge_agent.store import Store

SCHEMA = """
CREATE TABLE local_settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE disputed_events (
    trip_key INTEGER NOT NULL REFERENCES trips (key) ON DELETE CASCADE, tick INTEGER NOT NULL, kind TEXT NOT NULL,
    PRIMARY KEY (trip_key, tick, kind)
) WITHOUT ROWID;
CREATE TABLE rule_runs (
    trip_key INTEGER PRIMARY KEY REFERENCES trips (key) ON DELETE CASCADE, rules TEXT NOT NULL
)
"""


def remember_settings(store: "Store", config: "Config", own: bool) -> None:
    """Only the daemon's `own` configuration can take a zone away. Another file may simply not mention it."""
    kept = [] if own else _local_zones(store)
    settings = {"zones": json.dumps([zone.model_dump() for zone in dict.fromkeys([*kept, *config.zones])])}
    if config.raw and (own or not raw_folder(store)):
        settings["raw_folder"] = str(config.raw.folder.absolute())
    for name, value in settings.items():
        if value != (_setting(store, name) or "[]"):
            with store.transaction():
                store.db.execute("REPLACE INTO local_settings VALUES (?, ?)", [name, value])
                store.db.execute("UPDATE sync_state SET pending = NULL")  # it was made with the old zones


def score_of(store: "Store", trip: Trip, events: Sequence[Event], segments: Sequence[Segment]) -> Score:
    if store.db.execute("SELECT 1 FROM fleet_orders WHERE key = 'no_scores'").fetchone():
        return SWITCHED_OFF
    disputed = store.db.execute("SELECT tick, kind FROM disputed_events WHERE trip_key = ?", [store.key(trip)])
    return score_trip(trip, undisputed(events, set(disputed)), segments)


def raw_folder(store: "Store") -> Path | None:
    return Path(folder) if (folder := _setting(store, "raw_folder")) else None


def zones_of(store: "Store") -> list["Zone"]:
    from edge_agent.protocol.privacy import Zones

    return _local_zones(store) + [zone for order in Orders(store).of_kind(Zones) for zone in order.zones]


def veil_of(store: "Store", trip: Trip, zones: Sequence["Zone"]) -> "Veil":
    from edge_agent.protocol.veil import Veil

    if not zones:
        return Veil((), ())
    segments = store.segments(trip)
    return Veil(zones, segments, store.ticks(trip, segments[-1].last_tick + 1 if segments else 0))


def _local_zones(store: "Store") -> list["Zone"]:
    from edge_agent.config.zones import Zone  # loads pydantic, which listing trips does without

    return [Zone(**zone) for zone in json.loads(_setting(store, "zones") or "[]")]


def _setting(store: "Store", name: str) -> str | None:
    row = store.db.execute("SELECT value FROM local_settings WHERE name = ?", [name]).fetchone()
    return str(row[0]) if row else None
