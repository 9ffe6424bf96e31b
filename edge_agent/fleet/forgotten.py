"""Deletes all that the server has of a trip, and keeps it from coming back."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from edge_agent.fleet import orders, schema
from edge_agent.fleet.database import upsert
from edge_agent.fleet.schema import deliveries, forgotten, requests, stretches, trips, videos
from edge_agent.protocol.annotations import Disputes, Reassignment
from edge_agent.protocol.privacy import Erasure, Expiry, VideoOrder, is_dated
from edge_agent.protocol.trips import Header
from edge_agent.vocabulary import DAY_S, TICK_HZ

BLANK: dict[str, Any] = {"removed": True, "set_aside": None, "driver": None, "uploaded": None, "token": None}
BLANK |= {"week": None, "profile": None, "models": {}}
BLANK |= dict.fromkeys(("start", "ticks", "segments_stop", "covered", "distance"), 0)

_IS_FORGOTTEN = select(forgotten.c.trip).where(
    forgotten.c.vehicle.in_([orders.EVERY_VEHICLE, bindparam("of_vehicle")]), forgotten.c.trip == bindparam("of_trip")
)
_BARS = select(schema.orders.c.key, schema.orders.c.content).where(
    schema.orders.c.vehicle == orders.EVERY_VEHICLE,
    (schema.orders.c.key == Expiry.KIND) | schema.orders.c.key.startswith(f"{Erasure.KIND}:"),
)


def is_forgotten(connection: Connection, vehicle: str, trip_id: str) -> bool:
    return connection.execute(_IS_FORGOTTEN, {"of_vehicle": vehicle, "of_trip": trip_id}).first() is not None


def is_barred(connection: Connection, header: Header, ticks: int) -> bool:
    """Whether a trip that arrives now is an erased driver's, or has expired on its way."""
    for key, content in connection.execute(_BARS):
        if key != Expiry.KIND:
            if Erasure(**content).covers(header.driver, header.start):
                return True
        elif is_dated(header.start, header.clock) and header.start + ticks / TICK_HZ < cutoff_of(Expiry(**content)):
            return True
    return False


def cutoff_of(expiry: Expiry) -> float:
    return expiry.today - expiry.days * DAY_S


def bar(connection: Connection, vehicle: str, trip_id: str) -> None:
    """`vehicle` may be `orders.EVERY_VEHICLE`."""
    connection.execute(upsert(connection, forgotten).values(vehicle=vehicle, trip=trip_id).on_conflict_do_nothing())


def purge(connection: Connection, rows: Sequence[Row[Any]]) -> list[int]:
    """Each trip keeps a blank row, for the search indexes to hear of. The caller announces the keys."""
    for row in rows:
        own = select(stretches.c.id).where(stretches.c.trip == row.key)
        asked = list(connection.scalars(select(stretches.c.request).where(stretches.c.trip == row.key)))
        connection.execute(deliveries.delete().where(deliveries.c.stretch.in_(own)))
        for video in connection.scalars(select(videos.c.id).where(videos.c.trip == row.key)).all():
            orders.withdraw(connection, VideoOrder, row.vehicle, video)
        for kind in (Disputes, Reassignment):
            orders.withdraw(connection, kind, row.vehicle, row.id)
        # Found by their foreign keys, so that no table can be overlooked.
        for table in schema.metadata.sorted_tables:
            for link in (link for link in table.foreign_keys if link.references(trips)):
                connection.execute(table.delete().where(link.parent == row.key))
        emptied = requests.c.id.in_(asked), requests.c.id.not_in(select(stretches.c.request))
        connection.execute(requests.delete().where(*emptied))
        connection.execute(trips.update().where(trips.c.key == row.key).values(BLANK))
    return [row.key for row in rows]
