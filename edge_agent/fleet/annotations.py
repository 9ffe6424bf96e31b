"""What people say about trips: tags, who drove, and which events are disputed."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field
from sqlalchemy import Connection, Row, select

from edge_agent.fleet import orders
from edge_agent.fleet.audit import audit
from edge_agent.fleet.database import upsert
from edge_agent.fleet.errors import ConflictError, ForbiddenError, NotFoundError
from edge_agent.fleet.roles import Identity
from edge_agent.fleet.schema import disputes, events, now, reassignments, tags, trips
from edge_agent.fleet.settings import read_setting, write_setting
from edge_agent.protocol.annotations import Disputes, Reassignment
from edge_agent.protocol.privacy import DATES
from edge_agent.protocol.trips import Header
from edge_agent.vocabulary import TICK_HZ

Tag = Annotated[str, Field(pattern=r"^[\w.:+/-]{1,64}$"), BeforeValidator(lambda tag: str(tag).strip().lower())]
Tags = Annotated[list[Tag], Field(max_length=50)]

# Of a row of `events`.
IS_DISPUTED = (
    select(disputes.c.trip)
    .where(disputes.c.trip == events.c.trip, disputes.c.tick == events.c.tick, disputes.c.kind == events.c.kind)
    .exists()
)


class Dispute(BaseModel):
    vehicle: str
    trip: str
    time: float
    kind: str
    reason: str
    user: str
    made: float


def tags_of(connection: Connection, keys: Iterable[int]) -> dict[int, list[str]]:
    found: dict[int, list[str]] = {key: [] for key in keys}
    for key, tag in connection.execute(select(tags).where(tags.c.trip.in_(found)).order_by(tags.c.tag)):
        found[key].append(tag)
    return found


def set_tags(connection: Connection, key: int, names: Iterable[str]) -> None:
    connection.execute(tags.delete().filter_by(trip=key))
    for tag in set(names):
        connection.execute(upsert(connection, tags).values(trip=key, tag=tag).on_conflict_do_nothing())


def vehicle_tags(connection: Connection, vehicle: str, start: float | None = None) -> list[str]:
    """As they were when a trip started, so that a late upload does not get the next campaign's."""
    history = read_setting(connection, f"tags:{vehicle}") or []
    return next((names for since, names in reversed(history) if start is None or since <= start), [])


def set_vehicle_tags(connection: Connection, vehicle: str, names: list[str]) -> None:
    history = read_setting(connection, f"tags:{vehicle}") or []
    write_setting(connection, f"tags:{vehicle}", [*history[-999:], [now(), sorted(set(names))]])


def tag_new_trip(connection: Connection, vehicle: str, key: int, header: Header) -> None:
    live = header.clock != "recording" and header.start >= DATES[0]
    if names := vehicle_tags(connection, vehicle, header.start if live else None):
        set_tags(connection, key, names)


def with_true_driver(connection: Connection, key: int, header: Header) -> Header:
    """A reassignment stays when the vehicle sends the trip again."""
    row = connection.execute(select(reassignments.c.driver).filter_by(trip=key)).first()
    return header.model_copy(update={"driver": row.driver}) if row else header


def reassign(connection: Connection, by: Identity, trip: Row[Any], driver: str | None) -> None:
    """The caller announces the trip. The audit log gets no names."""
    if not trip.closed:
        raise ConflictError("this trip is still being driven or uploaded; reassign it once it has ended")
    insert = upsert(connection, reassignments).values(trip=trip.key, driver=driver)
    connection.execute(insert.on_conflict_do_update(index_elements=["trip"], set_={"driver": driver}))
    connection.execute(trips.update().filter_by(key=trip.key).values(driver=driver))
    orders.give(connection, Reassignment(trip=trip.id, driver=driver), trip.vehicle, trip.id, once=True)
    audit(connection, by, "trip.reassign", trip.id, vehicle=trip.vehicle)


def disputed(connection: Connection, key: int) -> list[tuple[int, str]]:
    query = select(disputes.c.tick, disputes.c.kind).filter_by(trip=key).order_by(disputes.c.tick, disputes.c.kind)
    return [(tick, kind) for tick, kind in connection.execute(query)]


def dispute(connection: Connection, by: Identity, trip: Row[Any], time: float, kind: str, reason: str) -> None:
    place = _event_at(connection, trip, time, kind)
    said = {"reason": reason, "user": by.name, "made": now()}
    if not connection.execute(
        upsert(connection, disputes).values(place | said).on_conflict_do_nothing().returning(disputes.c.trip)
    ).first():
        raise ConflictError("this event is disputed already")
    _tell_vehicle(connection, trip)


def end_dispute(connection: Connection, by: Identity, trip: Row[Any], time: float, kind: str) -> None:
    place = {"trip": trip.key, "tick": round((time - trip.start) * TICK_HZ), "kind": kind}
    found = 0 <= place["tick"] <= trip.ticks
    user = connection.execute(select(disputes.c.user).filter_by(**place)).scalar() if found else None
    if user is None:
        raise NotFoundError(f"no {kind} is disputed at {time:.1f}")
    if user != by.name:
        if by.role != "administrator":
            raise ForbiddenError("only who disputed an event, or an administrator, can make it count again")
        audit(connection, by, "dispute.reject", trip.id, kind=kind, vehicle=trip.vehicle)
    connection.execute(disputes.delete().filter_by(**place))
    _tell_vehicle(connection, trip)


def _event_at(connection: Connection, trip: Row[Any], time: float, kind: str) -> dict[str, Any]:
    place = {"trip": trip.key, "tick": round((time - trip.start) * TICK_HZ), "kind": kind}
    if not (0 <= place["tick"] <= trip.ticks and connection.execute(select(events.c.trip).filter_by(**place)).first()):
        raise NotFoundError(f"trip {trip.id} has no {kind} at {time:.1f}")
    return place


def _tell_vehicle(connection: Connection, trip: Row[Any]) -> None:
    order = Disputes(trip=trip.id, events=disputed(connection, trip.key))
    orders.give(connection, order, trip.vehicle, trip.id, once=True)
