"""Requests for full-rate data. A request is a list of stretches of trips, which vehicles deliver as they sync."""

import math
import secrets
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection, Row, Select, bindparam, func, select

from edge_agent.fleet.audit import audit
from edge_agent.fleet.errors import ConflictError, NotFoundError
from edge_agent.fleet.library import find_trip
from edge_agent.fleet.roles import Identity
from edge_agent.fleet.schema import deliveries, now, requests, stretches, trips
from edge_agent.protocol.envelope import pack, unpack
from edge_agent.protocol.fields import Name, Number
from edge_agent.protocol.full_rate import Delivery, Wanted
from edge_agent.records import Ticks
from edge_agent.vocabulary import TICK_HZ

State = Literal["waiting", "ready", "unavailable"]
MAX_MOMENTS = 1000
WANTED_PER_REPLY = 50

_WANTED = (
    select(stretches.c.id, trips.c.id, stretches.c.next_tick, stretches.c.last_tick)
    .join_from(stretches, trips)
    .where(stretches.c.state == "waiting", ~trips.c.removed)
    .where(trips.c.vehicle == bindparam("vehicle"), trips.c.source == bindparam("source"))
    .order_by(stretches.c.last_tick - stretches.c.next_tick, stretches.c.id)  # moments before whole trips
    .limit(WANTED_PER_REPLY)
)


class Moment(BaseModel):
    """A search result has these fields, and can be passed as it is."""

    trip: Name = Field(description="The trip's id, or the start of it.")
    vehicle: Name | None = Field(None, description="Needed only if several vehicles uploaded this trip.")
    time: Number | None = Field(None, description="On the trip's own axis. Leave it out for the whole trip.")


class NewRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    moments: list[Moment] = Field(min_length=1, max_length=MAX_MOMENTS)
    before: float = Field(10, ge=0, le=86_400, description="Seconds before each moment's time.")
    after: float = Field(15, ge=0, le=86_400, description="Seconds after each moment's time.")


class Stretch(BaseModel):
    number: int
    vehicle: str
    trip: str
    start: float
    end: float
    state: State
    ticks: int = Field(description="How many have arrived.")
    objects: int = Field(description="The rows of its object table: none unless a camera saw something.")


class FullRateRequest(BaseModel):
    id: str
    user: str
    created: float
    state: State = Field(description="Ready once nothing is waiting and something has arrived.")
    stretches: list[Stretch]


def create_request(connection: Connection, by: Identity, request: NewRequest) -> str:
    request_id = secrets.token_hex(6)
    connection.execute(requests.insert().values(id=request_id, user=by.name, created=now()))
    for number, moment in enumerate(request.moments, 1):
        trip = find_trip(connection, moment.trip, moment.vehicle, by.driver)
        first, last = _span(trip, moment.time, request)
        ticks = {"first_tick": first, "last_tick": last, "next_tick": first, "rows": 0}
        identity = {"id": f"{request_id}-{number}", "request": request_id, "number": number, "trip": trip.key}
        connection.execute(stretches.insert(), {**identity, **ticks, "state": "waiting"})
    audit(connection, by, "request.create", request_id, stretches=len(request.moments))
    return request_id


def _span(trip: Row[Any], time: float | None, request: NewRequest) -> tuple[int, int]:
    if not trip.ticks:
        raise ConflictError(f"trip {trip.id} has no ticks yet")
    if time is None:
        return 0, trip.ticks - 1
    tick = round((time - trip.start) * TICK_HZ)
    if not 0 <= tick < trip.ticks:
        end = trip.start + (trip.ticks - 1) / TICK_HZ
        raise ConflictError(f"trip {trip.id} runs from {trip.start:.1f} to {end:.1f}, which leaves out {time:.1f}")
    first, last = tick - math.ceil(request.before * TICK_HZ), tick + math.ceil(request.after * TICK_HZ)
    return max(first, 0), min(last, trip.ticks - 1)


def requests_of(driver: str | None) -> Select[Any]:
    """A driver sees the requests in their name, as long as every trip in them is theirs."""
    if driver is None:
        return select(requests)
    others = select(stretches.c.request).join_from(stretches, trips).where(trips.c.driver.is_distinct_from(driver))
    return select(requests).where(requests.c.user == driver, requests.c.id.not_in(others))


def read_request(connection: Connection, request_id: str, driver: str | None = None) -> FullRateRequest:
    request = connection.execute(requests_of(driver).where(requests.c.id == request_id)).first()
    if request is None:
        raise NotFoundError(f"no request {request_id!r} on the server")
    query = select(stretches, trips.c.vehicle, trips.c.id.label("trip_id"), trips.c.start, trips.c.removed)
    objects = select(func.sum(deliveries.c.objects)).where(deliveries.c.stretch == stretches.c.id).scalar_subquery()
    query = query.add_columns(objects.label("objects"))
    query = query.join_from(stretches, trips).where(stretches.c.request == request_id).order_by(stretches.c.number)
    parts = [
        Stretch(
            number=row.number,
            vehicle=row.vehicle,
            trip=row.trip_id,
            start=round(row.start + row.first_tick / TICK_HZ, 3),
            end=round(row.start + row.last_tick / TICK_HZ, 3),
            state="unavailable" if row.removed else row.state,
            ticks=row.rows,
            objects=row.objects or 0,
        )
        for row in connection.execute(query)
    ]
    return FullRateRequest(
        id=request.id, user=request.user, created=request.created, state=_state(parts), stretches=parts
    )


def _state(parts: Sequence[Stretch]) -> State:
    states = {part.state for part in parts}
    return "waiting" if "waiting" in states else "ready" if "ready" in states else "unavailable"


def delete_request(connection: Connection, by: Identity, request_id: str) -> None:
    if (owner := read_request(connection, request_id, by.driver).user) != by.name and by.role != "administrator":
        raise ConflictError(f"only {owner} or an administrator can delete this request")
    audit(connection, by, "request.delete", request_id, owner=owner)
    own = select(stretches.c.id).where(stretches.c.request == request_id)
    connection.execute(own.with_for_update())  # waits for a delivery that is being stored
    connection.execute(deliveries.delete().where(deliveries.c.stretch.in_(own)))
    connection.execute(stretches.delete().where(stretches.c.request == request_id))
    connection.execute(requests.delete().where(requests.c.id == request_id))


def wanted_from(connection: Connection, vehicle: str, source: str) -> list[Wanted]:
    rows = connection.execute(_WANTED, {"vehicle": vehicle, "source": source})
    return [Wanted(stretch=stretch, trip=trip, first_tick=first, last_tick=last) for stretch, trip, first, last in rows]


def store_delivery(connection: Connection, vehicle: str, delivery: Delivery) -> None:
    """Keeps only what was asked of this vehicle and comes next."""
    query = select(stretches).join_from(stretches, trips).with_for_update(of=stretches)
    query = query.where(stretches.c.id == delivery.stretch, trips.c.vehicle == vehicle, stretches.c.state == "waiting")
    stretch = connection.execute(query).first()
    if stretch is None or delivery.first_tick != stretch.next_tick or delivery.last_tick > stretch.last_tick:
        return
    connection.execute(
        deliveries.insert().values(stretch=stretch.id, first_tick=stretch.next_tick, **stored_delivery(delivery))
    )
    rows = stretch.rows + len(delivery.steps)
    state: State = "waiting" if delivery.last_tick < stretch.last_tick else "ready" if rows else "unavailable"
    progress = {"next_tick": delivery.last_tick + 1, "rows": rows, "state": "unavailable" if delivery.gone else state}
    connection.execute(stretches.update().where(stretches.c.id == stretch.id).values(progress))


def stored_delivery(delivery: Delivery) -> dict[str, Any]:
    return {"body": pack(delivery), "objects": len(delivery.objects.get("tick", ()))}


def trips_of(connection: Connection, vehicle: str, sent: Sequence[Delivery]) -> list[int]:
    asked = stretches.c.id.in_([delivery.stretch for delivery in sent]), trips.c.vehicle == vehicle
    return list(connection.scalars(select(trips.c.key).join(stretches).where(*asked).distinct())) if sent else []


def delivered_ticks(connection: Connection, request_id: str, number: int) -> Iterator[Ticks]:
    query = select(deliveries.c.body).where(deliveries.c.stretch == f"{request_id}-{number}")
    for body in connection.execute(query.order_by(deliveries.c.first_tick)).scalars():
        yield unpack(body, Delivery).ticks()
