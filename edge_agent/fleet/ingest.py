"""Applies a vehicle's batch in one transaction, exactly once."""

from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import BigInteger, Connection, Engine, Row, bindparam, case, select

from edge_agent.fleet import alerts, annotations, forgotten, full_rate, orders, zones
from edge_agent.fleet.allowance import check_allowance, covered_ticks
from edge_agent.fleet.database import upsert, writing
from edge_agent.fleet.devices import see_device
from edge_agent.fleet.pieces import append_piece
from edge_agent.fleet.schema import change_counter, events, marks, now, pieces, sources, totals, tracks, trips, vehicles
from edge_agent.fleet.search_tracks import keep_track
from edge_agent.protocol.batch import Batch, Reply, Restart
from edge_agent.protocol.envelope import receipt_for, unpack
from edge_agent.protocol.privacy import DATES, Forget
from edge_agent.protocol.trips import Header, TripPart
from edge_agent.records import Timeline
from edge_agent.vocabulary import LABELS, MISSING, TICK_HZ, TICKS_PER_STEP

_VEHICLE = vehicles.c.name == bindparam("of_vehicle")
_SOURCE = (sources.c.vehicle == bindparam("of_vehicle")) & (sources.c.id == bindparam("of_source"))
_MARKS = (marks.c.vehicle == bindparam("of_vehicle")) & (marks.c.source == bindparam("of_source"))
# Built once: making a statement costs more than running it.
_SEE_VEHICLE = vehicles.update().where(_VEHICLE).returning(vehicles.c.health)
_READ_RECEIPT = select(sources.c.receipt).where(_SOURCE)
_WRITE_RECEIPT = sources.update().where(_SOURCE)
_WRITE_MARK = marks.update().where(_MARKS, marks.c.trip == bindparam("of_trip"))
_FORGET_MARK = marks.delete().where(_MARKS, marks.c.trip == bindparam("of_trip"))
_READ_TRIP = select(trips).where(trips.c.vehicle == bindparam("of_vehicle"), trips.c.id == bindparam("of_trip"))
_WRITE_TRIP = trips.update().where(trips.c.key == bindparam("of_key"))
_CUT_EVENTS = events.delete().where(events.c.trip == bindparam("key"), events.c.number >= bindparam("first"))
# Never below the clock in ms: if a failover sets the database back, running indexes still see new numbers as new.
_FLOOR = bindparam("floor", type_=BigInteger)
_LATEST = case((change_counter.c.latest > _FLOOR, change_counter.c.latest), else_=_FLOOR)
_COUNT_CHANGES = change_counter.update().values(latest=_LATEST + bindparam("count")).returning(change_counter.c.latest)


class Outcome(NamedTuple):
    kind: str  # applied, repeated or restarted
    reply: Reply


def accept(engine: Engine, vehicle: str, body: bytes, token_id: str = "") -> Outcome:
    batch, receipt = unpack(body, Batch), receipt_for(body)
    with writing(engine) as connection:
        upload = _Upload(connection, vehicle, token_id, batch)
        chain_end = upload.begin()
        see_device(connection, vehicle, token_id, batch)
        if receipt != chain_end and not upload.follows(chain_end or ""):
            return Outcome("restarted", Reply(receipt=receipt, restart=upload.restart(chain_end or "")))
        changed = [] if receipt == chain_end else upload.apply(receipt, first=chain_end is None)
        wanted = full_rate.wanted_from(connection, vehicle, batch.source)
        reply = Reply(receipt=receipt, wanted=wanted, orders=orders.orders_for(connection, vehicle, batch.orders))
        if reply.orders is not None or batch.orders is None:  # it may not have known of a zone
            zones.scrub(connection, vehicle, [*changed, *full_rate.trips_of(connection, vehicle, batch.deliveries)])
        announce(connection, changed)
    return Outcome("repeated" if receipt == chain_end else "applied", reply)


class _Upload:
    def __init__(self, connection: Connection, vehicle: str, token_id: str, batch: Batch) -> None:
        self._connection, self._vehicle, self._token_id, self._batch = connection, vehicle, token_id, batch
        self._owner = {"of_vehicle": vehicle, "of_source": batch.source}
        self._health: dict[str, Any] = {}

    def begin(self) -> str | None:
        """The end of this database's chain. Locking the vehicle's row makes its batches take turns across servers."""
        seen = self._connection.execute(_SEE_VEHICLE, {"of_vehicle": self._vehicle, "last_seen": now()})
        self._health = seen.scalar_one() or {}
        return self._connection.execute(_READ_RECEIPT, self._owner).scalar()

    def follows(self, chain_end: str) -> bool:
        if self._batch.previous != chain_end:
            return False
        for part in self._batch.parts:
            if part.header is None and not self._extends(part):
                # Another database has replaced the trip meanwhile. Without its mark, this one sends it whole.
                self._connection.execute(_FORGET_MARK, self._owner | {"of_trip": part.trip})
                return False
        return True

    def _extends(self, part: TripPart) -> bool:
        row = self._trip(part.trip)
        if (row is None or row.removed) and forgotten.is_forgotten(self._connection, self._vehicle, part.trip):
            return True
        if row is None or row.removed or (row.source, row.ticks) != (self._batch.source, part.first_tick):
            return False
        return bool(row.segments_stop <= min([part.mark.segments_stop, *part.segments.gap[:1]]))

    def restart(self, chain_end: str) -> Restart:
        delivered = self._connection.execute(select(marks.c.trip, marks.c.mark).where(_MARKS), self._owner)
        return Restart(previous=chain_end, marks={row.trip: row.mark for row in delivered})

    def apply(self, receipt: str, first: bool) -> list[int]:
        """Returns the keys of the trips that changed."""
        batch, execute = self._batch, self._connection.execute
        if first:
            execute(sources.insert(), {"vehicle": self._vehicle, "id": batch.source, "receipt": receipt})
        else:
            execute(_WRITE_RECEIPT, self._owner | {"receipt": receipt})
        if batch.health:
            health = batch.health.model_dump() | {"takes_orders": batch.orders is not None}
            if batch.health.devices is None:  # a sync by hand knows nothing about the sensors
                health["devices"] = self._health.get("devices")
            execute(_SEE_VEHICLE, {"of_vehicle": self._vehicle, "health": health})
            alerts.note_health(self._connection, self._vehicle, self._health, health)
        if batch.outcomes:
            orders.note_outcomes(self._connection, self._vehicle, batch.outcomes)
        changed = [key for trip in batch.removed if (key := self._remove(trip)) is not None]
        for part in batch.parts:
            changed += self._take(part)
        if batch.parts:
            check_allowance(self._connection, self._vehicle)
        for delivery in batch.deliveries:
            full_rate.store_delivery(self._connection, self._vehicle, delivery)
        return changed

    def _trip(self, trip: str) -> Row[Any] | None:
        return self._connection.execute(_READ_TRIP, {"of_vehicle": self._vehicle, "of_trip": trip}).first()

    def _remove(self, trip: str) -> int | None:
        self._connection.execute(_FORGET_MARK, self._owner | {"of_trip": trip})
        row = self._trip(trip)
        if row is None or row.source != self._batch.source:
            return None
        self._clear(row.key)
        self._connection.execute(
            _WRITE_TRIP, {"of_key": row.key, "removed": True, "set_aside": None, "driver": None, "ticks": 0}
        )
        key: int = row.key
        return key

    def _clear(self, key: int) -> None:
        for table in (pieces, tracks, events, totals):
            self._connection.execute(table.delete().where(table.c.trip == key))

    def _take(self, part: TripPart) -> list[int]:
        """An erased or expired trip is acknowledged like any other, and nothing of it is kept."""
        connection, row = self._connection, self._trip(part.trip)
        if row and part.header:
            part = part.model_copy(update={"header": annotations.with_true_driver(connection, row.key, part.header)})
        if barred := part.header and forgotten.is_barred(connection, part.header, part.mark.ticks):
            forgotten.bar(connection, self._vehicle, part.trip)
        self._write_mark(part)
        if (part.header or not row or row.removed) and forgotten.is_forgotten(connection, self._vehicle, part.trip):
            if part.header and not barred:  # no standing order tells this copy of the database to delete it
                orders.give(connection, Forget(trips=[part.trip]), self._vehicle, part.trip, once=True)
            return forgotten.purge(connection, [row] if row else [])
        key = self._add(part, row)
        if part.header and not row:
            annotations.tag_new_trip(connection, self._vehicle, key, part.header)
        proving_ground = part.header.proving_ground if part.header else bool(row and row.proving_ground)
        alerts.note_events(connection, self._vehicle, key, part.events, proving_ground)
        return [key]

    def _add(self, part: TripPart, row: Row[Any] | None) -> int:
        execute = self._connection.execute
        key = self._write_summary(part, row)
        timeline, segments = part.unpacked_timeline(), part.segments.table()
        append_piece(self._connection, key, timeline, segments, last=part.mark.closed)
        keep_track(self._connection, key, part.trip, closed=part.mark.closed)
        execute(_CUT_EVENTS, {"key": key, "first": part.first_event})
        if part.events:
            numbered = enumerate(part.events, part.first_event)
            execute(events.insert(), [{"trip": key, "number": number, **event._asdict()} for number, event in numbered])
        if amounts := _totals(part, timeline):
            insert = upsert(self._connection, totals)
            summed = {"amount": totals.c.amount + insert.excluded.amount}
            execute(
                insert.on_conflict_do_update(index_elements=["trip", "name"], set_=summed),
                [{"trip": key, "name": name, "amount": amount} for name, amount in amounts.items()],
            )
        return key

    def _write_mark(self, part: TripPart) -> None:
        execute = self._connection.execute
        if not execute(_WRITE_MARK, self._owner | {"of_trip": part.trip, "mark": part.mark}).rowcount:
            owner = {"vehicle": self._vehicle, "source": self._batch.source}
            execute(marks.insert(), {**owner, "trip": part.trip, "mark": part.mark})

    def _write_summary(self, part: TripPart, row: Row[Any] | None) -> int:
        summary: dict[str, Any] = {"ticks": part.mark.ticks, "closed": part.mark.closed, "distance": part.distance}
        summary |= {"segments_stop": part.mark.segments_stop, "uploaded": now(), "token": self._token_id}
        summary["covered"] = covered_ticks(part) + (row.covered if row and not part.header else 0)
        if part.header:
            summary |= _header_columns(part.header) | {
                "source": self._batch.source,
                "removed": False,
                "set_aside": None,
            }
        key: int
        if row:
            key = row.key
            if part.header:
                self._clear(key)
            self._connection.execute(_WRITE_TRIP, summary | {"of_key": key})
        else:
            summary |= {"vehicle": self._vehicle, "id": part.trip, "change": 0}
            key = self._connection.execute(trips.insert().returning(trips.c.key), summary).scalar_one()
        return key


def _header_columns(header: Header) -> dict[str, Any]:
    week = int(header.start / 86_400 + 3) // 7 if DATES[0] <= header.start < DATES[1] else None
    return header.model_dump() | {"week": week}


def _totals(part: TripPart, timeline: Timeline) -> dict[str, float]:
    amounts = {f"following.{name}": float(amount) for name, amount in part.following._asdict().items()}
    for kind, names in LABELS.items():
        codes = getattr(timeline, kind)
        seconds = np.bincount(codes[codes != MISSING], minlength=len(names)) * TICKS_PER_STEP / TICK_HZ
        amounts |= {f"{kind}.{name}": amount for name, amount in zip(names, seconds.tolist(), strict=True)}
    return {name: amount for name, amount in amounts.items() if amount}


def announce(connection: Connection, keys: list[int]) -> None:
    """Gives the trips their change numbers. This comes last, because all servers wait for the counter in turn."""
    if keys:
        latest = connection.execute(_COUNT_CHANGES, {"count": len(keys), "floor": int(now() * 1000)}).scalar_one()
        numbered = enumerate(keys, latest - len(keys) + 1)
        connection.execute(_WRITE_TRIP, [{"of_key": key, "change": change} for change, key in numbered])
