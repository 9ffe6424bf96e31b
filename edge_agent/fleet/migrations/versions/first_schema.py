"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "change_counter",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("latest", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "marks",
        sa.Column("vehicle", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("source", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("trip", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("mark", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("vehicle", "source", "trip"),
    )
    op.create_table(
        "requests",
        sa.Column("id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "tokens",
        sa.Column("id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("revoked", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_tokens_digest"), "tokens", ["digest"], unique=True)
    op.create_table(
        "vehicles",
        sa.Column("name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("last_seen", sa.Double(), nullable=True),
        sa.Column("health", sa.JSON(), nullable=True),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "sources",
        sa.Column("vehicle", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("receipt", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["vehicle"],
            ["vehicles.name"],
        ),
        sa.PrimaryKeyConstraint("vehicle", "id"),
    )
    op.create_table(
        "trips",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("vehicle", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("change", sa.BigInteger(), nullable=False),
        sa.Column("removed", sa.Boolean(), nullable=False),
        sa.Column("start", sa.Double(), nullable=False),
        sa.Column("week", sa.Integer(), nullable=True),
        sa.Column("clock", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("profile", sa.Text(), nullable=True),
        sa.Column("driver", sa.Text(), nullable=True),
        sa.Column("models", sa.JSON(), nullable=False),
        sa.Column("proving_ground", sa.Boolean(), nullable=False),
        sa.Column("ticks", sa.Integer(), nullable=False),
        sa.Column("segments_stop", sa.Integer(), nullable=False),
        sa.Column("covered", sa.Integer(), nullable=False),
        sa.Column("distance", sa.Double(), nullable=False),
        sa.Column("closed", sa.Boolean(), nullable=False),
        sa.Column("uploaded", sa.Double()),
        sa.Column("token", sa.Text()),
        sa.Column("set_aside", sa.Double()),
        sa.ForeignKeyConstraint(
            ["vehicle"],
            ["vehicles.name"],
        ),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index(op.f("ix_trips_change"), "trips", ["change"], unique=False)
    op.create_index(op.f("ix_trips_driver"), "trips", ["driver"], unique=False)
    op.create_index("ix_trips_id_vehicle", "trips", ["id", "vehicle"], unique=True)
    op.create_index("ix_trips_start_key", "trips", ["start", "key"], unique=False)
    op.create_index("ix_trips_vehicle_change", "trips", ["vehicle", "change"], unique=False)
    op.create_index("ix_trips_vehicle_uploaded", "trips", ["vehicle", "uploaded"], unique=False)
    op.create_table(
        "events",
        sa.Column("trip", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("tick", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("duration", sa.Double(), nullable=False),
        sa.Column("value", sa.Double(), nullable=True),
        sa.Column("latitude", sa.Double(), nullable=True),
        sa.Column("longitude", sa.Double(), nullable=True),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["trip"],
            ["trips.key"],
        ),
        sa.PrimaryKeyConstraint("trip", "number"),
    )
    op.create_index(op.f("ix_events_kind"), "events", ["kind"], unique=False)
    op.create_table(
        "pieces",
        sa.Column("trip", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("timeline", sa.LargeBinary(), nullable=False),
        sa.Column("segments", sa.LargeBinary(), nullable=False),
        sa.Column("points", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["trip"],
            ["trips.key"],
        ),
        sa.PrimaryKeyConstraint("trip", "number"),
    )
    op.create_table(
        "stretches",
        sa.Column("id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("request", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("trip", sa.Integer(), nullable=False),
        sa.Column("first_tick", sa.Integer(), nullable=False),
        sa.Column("last_tick", sa.Integer(), nullable=False),
        sa.Column("next_tick", sa.Integer(), nullable=False),
        sa.Column("rows", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["request"],
            ["requests.id"],
        ),
        sa.ForeignKeyConstraint(
            ["trip"],
            ["trips.key"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_stretches_request"), "stretches", ["request"], unique=False)
    op.create_index(op.f("ix_stretches_state"), "stretches", ["state"], unique=False)
    op.create_index(op.f("ix_stretches_trip"), "stretches", ["trip"], unique=False)
    op.create_table(
        "totals",
        sa.Column("trip", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("amount", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["trip"],
            ["trips.key"],
        ),
        sa.PrimaryKeyConstraint("trip", "name"),
    )
    op.create_table(
        "tracks",
        sa.Column("trip", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["trip"],
            ["trips.key"],
        ),
        sa.PrimaryKeyConstraint("trip"),
    )
    op.create_table(
        "deliveries",
        sa.Column("stretch", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("first_tick", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.Column("objects", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["stretch"],
            ["stretches.id"],
        ),
        sa.PrimaryKeyConstraint("stretch", "first_tick"),
    )
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("token", sa.Text(), sa.ForeignKey("tokens.id"), nullable=False),
        sa.Column("expires", sa.Double(), nullable=False),
    )
    op.create_table(
        "corrections",
        sa.Column("trip", sa.Integer(), sa.ForeignKey("trips.key"), primary_key=True, autoincrement=False),
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("first_tick", sa.Integer(), nullable=False),
        sa.Column("last_tick", sa.Integer(), nullable=False),
        sa.Column("code", sa.Integer(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("made", sa.Double(), nullable=False),
    )
    op.create_table(
        "audit_log",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("detail", sa.JSON(), nullable=False),
    )
    op.create_table(
        "orders",
        sa.Column("vehicle", sa.Text(), primary_key=True),
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("stamp", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.Column("once", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "outcomes",
        sa.Column("vehicle", sa.Text(), primary_key=True),
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("stamp", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
    )
    op.create_table(
        "devices",
        sa.Column("vehicle", sa.Text(), primary_key=True),
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("token", sa.Text(), primary_key=True),
        sa.Column("first_seen", sa.Double(), nullable=False),
        sa.Column("last_seen", sa.Double(), nullable=False),
    )
    op.create_table(
        "server_settings", sa.Column("name", sa.Text(), primary_key=True), sa.Column("value", sa.JSON(), nullable=False)
    )
    op.create_table(
        "invitations",
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("vehicle", sa.Text(), nullable=False),
        sa.Column("expires", sa.Double(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
    )
    op.create_table(
        "rollouts",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("item", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("vehicles", sa.JSON()),
        sa.Column("comparisons", sa.JSON(), nullable=False),
        sa.Column("forced", sa.Boolean(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("withdrawn", sa.Double()),
        sa.Column("package", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "bundles",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("vehicle", sa.Text(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("arrived", sa.Double()),
        sa.Column("size", sa.Integer()),
        sa.Column("body", sa.LargeBinary()),
    )
    op.create_table(
        "forgotten", sa.Column("vehicle", sa.Text(), primary_key=True), sa.Column("trip", sa.Text(), primary_key=True)
    )
    op.create_table(
        "tags",
        sa.Column("trip", sa.Integer(), sa.ForeignKey("trips.key"), primary_key=True, autoincrement=False),
        sa.Column("tag", sa.Text(), primary_key=True),
    )
    op.create_table(
        "reassignments",
        sa.Column("trip", sa.Integer(), sa.ForeignKey("trips.key"), primary_key=True, autoincrement=False),
        sa.Column("driver", sa.Text()),
    )
    op.create_table(
        "disputes",
        sa.Column("trip", sa.Integer(), sa.ForeignKey("trips.key"), primary_key=True, autoincrement=False),
        sa.Column("tick", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("kind", sa.Text(), primary_key=True),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("made", sa.Double(), nullable=False),
    )
    op.create_table(
        "videos",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("trip", sa.Integer(), sa.ForeignKey("trips.key"), nullable=False, index=True),
        sa.Column("tick", sa.Integer(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("first_tick", sa.Integer()),
        sa.Column("last_tick", sa.Integer()),
        sa.Column("size", sa.Integer()),
        sa.Column("body", sa.LargeBinary()),
    )
    op.create_table(
        "alerts",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("cause", sa.Text(), nullable=False, unique=True, index=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("vehicle", sa.Text(), nullable=False),
        sa.Column("trip", sa.Integer(), sa.ForeignKey("trips.key"), index=True),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("detail", sa.JSON(), nullable=False),
    )
    op.create_table(
        "webhooks",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.Column("kinds", sa.JSON(), nullable=False),
        sa.Column("called", sa.Double()),
        sa.Column("problem", sa.Text()),
    )
    op.create_table(
        "webhook_calls",
        sa.Column("webhook", sa.Text(), sa.ForeignKey("webhooks.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("alert", sa.Text(), sa.ForeignKey("alerts.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("due", sa.Double(), nullable=False),
    )
    op.execute("INSERT INTO change_counter VALUES (1, 0)")
