"""Erases a driver, and lets old data expire, on the server and in the vehicles."""

import secrets
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, Engine, Row, select

from edge_agent.errors import UserError
from edge_agent.fleet import orders, schema
from edge_agent.fleet.audit import ERASED, audit, erase_from_log, without_name
from edge_agent.fleet.database import is_sqlite, reading, writing
from edge_agent.fleet.errors import NotFoundError
from edge_agent.fleet.forgotten import bar, cutoff_of, purge
from edge_agent.fleet.ingest import announce
from edge_agent.fleet.roles import Identity
from edge_agent.fleet.schema import alerts, bundles, now, tokens, trips, vehicles
from edge_agent.protocol.annotations import Roster
from edge_agent.protocol.operating import BundleOrder
from edge_agent.protocol.privacy import Erasure, Expiry, Forget, name_digest, same_name
from edge_agent.vocabulary import DAY_S, TICK_HZ

TRIPS_AT_ONCE = 100  # so that uploads never wait long
EXPIRY = Identity("", "administrator", "(expiry)")


class ErasureState(BaseModel):
    id: str
    time: float
    waiting: list[str] = Field(description="The vehicles that have yet to confirm it.")


class Erased(ErasureState):
    trips: int


def spellings(connection: Connection, column: ColumnElement[Any], name: str) -> list[str]:
    known = connection.scalars(select(column).distinct())
    return [other for other in known if other is not None and same_name(other) == same_name(name)]


def erase_driver(engine: Engine, by: Identity, name: str, unknown_too: bool = False) -> Erased:
    """The order comes first, and bars late uploads. If this is cut short, running it again finishes it."""
    if not same_name(name):
        raise UserError("name the driver")
    erasure_id = secrets.token_hex(8)
    with writing(engine) as connection:
        connection.execute(select(vehicles.c.name).order_by(vehicles.c.name).with_for_update())  # uploads under way
        names = spellings(connection, trips.c.driver, name)
        if not (_erase_name(connection, name) or names or unknown_too):
            raise NotFoundError(f"the server knows no driver {name!r}; check the spelling, or force the erasure")
        erasure = Erasure(id=erasure_id, digest=name_digest(erasure_id, name), before=now())
        orders.give(connection, erasure, subject=erasure_id)
        # By id too, and for every vehicle: a copy of a database need not name the driver, or the same vehicle.
        for trip_id in connection.scalars(select(trips.c.id).where(trips.c.driver.in_(names))).all():
            bar(connection, orders.EVERY_VEHICLE, trip_id)
        _delete_bundles(connection)  # a sample does not say who drove
        audit(connection, by, "driver.erase", erasure_id)
    barred = select(schema.forgotten.c.trip).filter_by(vehicle=orders.EVERY_VEHICLE)
    count = _forget_all(engine, trips.c.driver.in_(names) | (trips.c.id.in_(barred) & trips.c.uploaded.is_not(None)))
    _truncate_wal(engine)
    with reading(engine) as connection:
        return Erased(**_state(connection, erasure).model_dump(), trips=count)


def erasures(connection: Connection) -> list[ErasureState]:
    contents = connection.scalars(select(schema.orders.c.content).where(schema.orders.c.key.startswith("erasure:")))
    return sorted((_state(connection, Erasure(**one)) for one in contents.all()), key=lambda one: -one.time)


def expire(engine: Engine) -> int:
    """Moves the fleet's date on, and deletes what is too old. A trip without a sure date counts from its upload."""
    with reading(engine) as connection:
        if not orders.standing(connection, Expiry):
            return 0
    with writing(engine) as connection:
        if not (expiry := orders.standing(connection, Expiry)):
            return 0
        orders.give(connection, expiry := expiry.model_copy(update={"today": today()}))
        cutoff = cutoff_of(expiry)
        _delete_bundles(connection, bundles.c.created < cutoff)
        connection.execute(alerts.delete().where(alerts.c.time < cutoff))
    dated = trips.c.week.is_not(None) & (trips.c.clock != "system")
    old = (dated & (trips.c.start + trips.c.ticks / TICK_HZ < cutoff)) | (trips.c.uploaded < cutoff)
    if count := _forget_all(engine, old):
        _truncate_wal(engine)
        with writing(engine) as connection:
            audit(connection, EXPIRY, "trips.expire", f"older than {expiry.days} days", trips=count)
    return count


def today() -> float:
    return now() // DAY_S * DAY_S


def _state(connection: Connection, erasure: Erasure) -> ErasureState:
    done = {name for name, row in orders.outcomes_of(connection, Erasure, erasure.id).items() if row.state == "done"}
    waiting = set(connection.scalars(select(vehicles.c.name))) - done
    return ErasureState(id=erasure.id, time=erasure.before, waiting=sorted(waiting))


def _erase_name(connection: Connection, name: str) -> bool:
    """From the roster, their tokens, what they did and the audit log. True if it was on either of the first two."""
    roster = orders.standing(connection, Roster)
    others = [driver for driver in roster.drivers if same_name(driver) != same_name(name)] if roster else []
    if listed := bool(roster and others != roster.drivers):
        orders.give(connection, Roster(drivers=others))
    own = tokens.c.role == "driver", tokens.c.name.in_(spellings(connection, tokens.c.name, name))
    ending = tokens.update().where(*own).values(name=ERASED, revoked=now())
    token_ids = connection.scalars(ending.returning(tokens.c.id)).all()
    erase_from_log(connection, name, token_ids)
    for table in (schema.requests, schema.corrections, schema.disputes):
        theirs = table.c.user.in_(spellings(connection, table.c.user, name))
        connection.execute(table.update().where(theirs).values(user=ERASED))
    for table in (schema.videos, schema.disputes):
        for reason in connection.scalars(select(table.c.reason).distinct()).all():
            if (nameless := without_name(reason, name)) != reason:
                connection.execute(table.update().filter_by(reason=reason).values(reason=nameless))
    return listed or bool(token_ids)


def _delete_bundles(connection: Connection, *conditions: ColumnElement[bool]) -> None:
    for row in connection.execute(bundles.delete().where(*conditions).returning(bundles.c.id, bundles.c.vehicle)).all():
        orders.withdraw(connection, BundleOrder, row.vehicle, row.id)


def _forget_all(engine: Engine, chosen: ColumnElement[bool]) -> int:
    count = 0
    while True:
        with writing(engine) as connection:
            owners = select(trips.c.vehicle).where(chosen)
            connection.execute(select(vehicles).where(vehicles.c.name.in_(owners)).order_by("name").with_for_update())
            rows = connection.execute(select(trips).where(chosen).limit(TRIPS_AT_ONCE)).all()
            _tell_vehicles(connection, rows)
            announce(connection, purge(connection, rows))
        count += len(rows)
        if len(rows) < TRIPS_AT_ONCE:
            return count


def _truncate_wal(engine: Engine) -> None:
    if is_sqlite(engine):
        with engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")  # the log still has the old pages


def _tell_vehicles(connection: Connection, rows: Sequence[Row[Any]]) -> None:
    for row in rows:
        bar(connection, row.vehicle, row.id)
    for vehicle in {row.vehicle for row in rows}:
        listed = [row.id for row in rows if row.vehicle == vehicle]
        orders.give(connection, Forget(trips=listed), vehicle, secrets.token_hex(6), once=True)
