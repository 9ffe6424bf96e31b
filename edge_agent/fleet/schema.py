"""The fleet database as it is today. Every change here needs a script in migrations/versions."""

from datetime import datetime, timezone
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)
from sqlalchemy.types import TypeEngine

metadata = MetaData()


def now() -> float:
    """Dates are stored as Unix time."""
    return round(datetime.now(timezone.utc).timestamp(), 3)


def _required(name: str, kind: type[TypeEngine[Any]], index: bool = False) -> Column[Any]:
    return Column(name, kind, nullable=False, index=index)


def _key(name: str, kind: type[TypeEngine[Any]], *target: ForeignKey) -> Column[Any]:
    return Column(name, kind, *target, primary_key=True, autoincrement=False)


# One row. A writer takes its numbers last and holds the row until it commits, so they rise in commit order.
change_counter = Table("change_counter", metadata, _key("id", Integer), _required("latest", BigInteger))

tokens = Table(
    "tokens",
    metadata,
    _key("id", Text),
    Column("digest", Text, nullable=False, unique=True, index=True),
    _required("role", Text),
    _required("name", Text),
    _required("created", Double),
    Column("revoked", Double),
)

sessions = Table(
    "sessions",
    metadata,
    _key("digest", Text),
    Column("token", Text, ForeignKey("tokens.id"), nullable=False),
    _required("expires", Double),
)

vehicles = Table("vehicles", metadata, _key("name", Text), Column("last_seen", Double), Column("health", JSON))

# The end of each vehicle database's chain of batches, and what the chain has delivered.
sources = Table(
    "sources",
    metadata,
    _key("vehicle", Text, ForeignKey("vehicles.name")),
    _key("id", Text),
    _required("receipt", Text),
)
marks = Table(
    "marks", metadata, _key("vehicle", Text), _key("source", Text), _key("trip", Text), _required("mark", JSON)
)

# A removed trip keeps its row, so that every server's index hears of the removal.
trips = Table(
    "trips",
    metadata,
    Column("key", Integer, primary_key=True),
    Column("vehicle", Text, ForeignKey("vehicles.name"), nullable=False),
    _required("id", Text),
    _required("source", Text),
    _required("change", BigInteger, index=True),
    _required("removed", Boolean),
    _required("start", Double),
    Column("week", Integer),  # since Monday 29 December 1969, UTC; null if `start` is not a date
    _required("clock", Text),
    _required("revision", Integer),
    Column("profile", Text),
    Column("driver", Text, index=True),
    _required("models", JSON),
    _required("proving_ground", Boolean),
    _required("ticks", Integer),
    _required("segments_stop", Integer),  # the tick after the last segment
    _required("covered", Integer),  # the ticks that its segments vouch for
    _required("distance", Double),
    _required("closed", Boolean),
    Column("uploaded", Double),  # when its last part arrived, and with which token
    Column("token", Text),
    Column("set_aside", Double),  # such a trip counts as removed, and keeps its data
    Index("ix_trips_id_vehicle", "id", "vehicle", unique=True),
    Index("ix_trips_vehicle_change", "vehicle", "change"),
    Index("ix_trips_vehicle_uploaded", "vehicle", "uploaded"),
    Index("ix_trips_start_key", "start", "key"),
)

pieces = Table(
    "pieces",
    metadata,
    _key("trip", Integer, ForeignKey("trips.key")),
    _key("number", Integer),
    _required("timeline", LargeBinary),
    _required("segments", LargeBinary),
    _required("points", LargeBinary),
)

# What search keeps of a trip; see search/track.py.
tracks = Table("tracks", metadata, _key("trip", Integer, ForeignKey("trips.key")), _required("data", LargeBinary))

events = Table(
    "events",
    metadata,
    _key("trip", Integer, ForeignKey("trips.key")),
    _key("number", Integer),
    _required("tick", Integer),
    _required("kind", Text, index=True),
    _required("duration", Double),
    Column("value", Double),
    Column("latitude", Double),
    Column("longitude", Double),
    _required("detail", Text),
)

# Users' corrections lie over a trip's labels, and stay when the vehicle sends the trip again.
corrections = Table(
    "corrections",
    metadata,
    _key("trip", Integer, ForeignKey("trips.key")),
    _key("id", Text),
    _required("kind", Text),
    _required("first_tick", Integer),
    _required("last_tick", Integer),
    _required("code", Integer),
    _required("user", Text),
    _required("made", Double),
)

# Sums that profiles are made of, such as "action.left_brake" in seconds.
totals = Table(
    "totals", metadata, _key("trip", Integer, ForeignKey("trips.key")), _key("name", Text), _required("amount", Double)
)

requests = Table("requests", metadata, _key("id", Text), _required("user", Text), _required("created", Double))

stretches = Table(
    "stretches",
    metadata,
    _key("id", Text),
    Column("request", Text, ForeignKey("requests.id"), nullable=False, index=True),
    _required("number", Integer),
    Column("trip", Integer, ForeignKey("trips.key"), nullable=False, index=True),
    _required("first_tick", Integer),
    _required("last_tick", Integer),
    _required("next_tick", Integer),
    _required("rows", Integer),
    _required("state", Text, index=True),
)

deliveries = Table(
    "deliveries",
    metadata,
    _key("stretch", Text, ForeignKey("stretches.id")),
    _key("first_tick", Integer),
    _required("body", LargeBinary),  # a packed protocol.full_rate.Delivery
    _required("objects", Integer),  # how many rows of objects it holds
)

audit_log = Table(
    "audit_log",
    metadata,
    _key("id", Text),
    _required("time", Double),
    _required("user", Text),
    _required("token", Text),
    _required("action", Text),
    _required("subject", Text),
    _required("detail", JSON),
)

# `vehicle` is empty in an order for every vehicle.
orders = Table(
    "orders",
    metadata,
    _key("vehicle", Text),
    _key("key", Text),
    _required("stamp", Text),
    _required("version", Integer),
    _required("content", JSON),
    _required("once", Boolean),
)

outcomes = Table(
    "outcomes",
    metadata,
    _key("vehicle", Text),
    _key("key", Text),
    _required("stamp", Text),
    _required("state", Text),
    _required("detail", Text),
    _required("time", Double),
)

devices = Table(
    "devices",
    metadata,
    _key("vehicle", Text),
    _key("id", Text),
    _key("token", Text),
    _required("first_seen", Double),
    _required("last_seen", Double),
)

server_settings = Table("server_settings", metadata, _key("name", Text), _required("value", JSON))

invitations = Table(
    "invitations",
    metadata,
    _key("digest", Text),
    _required("vehicle", Text),
    _required("expires", Double),
    _required("settings", JSON),
)

# `vehicles` is null in a roll-out to all of them.
rollouts = Table(
    "rollouts",
    metadata,
    _key("id", Text),
    _required("item", Text),
    _required("version", Text),
    _required("digest", Text),
    _required("size", Integer),
    Column("vehicles", JSON),
    _required("comparisons", JSON),
    _required("forced", Boolean),
    _required("user", Text),
    _required("created", Double),
    Column("withdrawn", Double),
    _required("package", LargeBinary),
)

bundles = Table(
    "bundles",
    metadata,
    _key("id", Text),
    _required("vehicle", Text),
    _required("user", Text),
    _required("created", Double),
    Column("arrived", Double),
    Column("size", Integer),
    Column("body", LargeBinary),
)

# The ids of erased and expired trips, which no upload may bring back. An empty `vehicle` stands for all.
forgotten = Table("forgotten", metadata, _key("vehicle", Text), _key("trip", Text))

tags = Table("tags", metadata, _key("trip", Integer, ForeignKey("trips.key")), _key("tag", Text))

reassignments = Table("reassignments", metadata, _key("trip", Integer, ForeignKey("trips.key")), Column("driver", Text))

# By tick and kind, so that they stay when the vehicle sends the trip again.
disputes = Table(
    "disputes",
    metadata,
    _key("trip", Integer, ForeignKey("trips.key")),
    _key("tick", Integer),
    _key("kind", Text),
    _required("reason", Text),
    _required("user", Text),
    _required("made", Double),
)

videos = Table(
    "videos",
    metadata,
    _key("id", Text),
    Column("trip", Integer, ForeignKey("trips.key"), nullable=False, index=True),
    _required("tick", Integer),
    _required("user", Text),
    _required("reason", Text),
    _required("created", Double),
    Column("first_tick", Integer),
    Column("last_tick", Integer),
    Column("size", Integer),
    Column("body", LargeBinary),
)

alerts = Table(
    "alerts",
    metadata,
    _key("id", Text),
    Column("cause", Text, nullable=False, unique=True, index=True),
    _required("kind", Text),
    _required("vehicle", Text),
    Column("trip", Integer, ForeignKey("trips.key"), index=True),
    _required("time", Double),
    _required("detail", JSON),
)

webhooks = Table(
    "webhooks",
    metadata,
    _key("id", Text),
    _required("url", Text),
    _required("secret", Text),
    _required("kinds", JSON),
    Column("called", Double),
    Column("problem", Text),
)

webhook_calls = Table(
    "webhook_calls",
    metadata,
    _key("webhook", Text, ForeignKey("webhooks.id", ondelete="CASCADE")),
    _key("alert", Text, ForeignKey("alerts.id", ondelete="CASCADE")),
    _required("tries", Integer),
    _required("due", Double),
)
