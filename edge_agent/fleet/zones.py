"""The fleet's zones. Vehicles keep to them; the server only cleans up what was sent before a vehicle knew of one."""

from collections.abc import Sequence

from pydantic import Field
from sqlalchemy import Connection, select

from edge_agent.config.zones import Zone
from edge_agent.fleet import orders
from edge_agent.fleet.full_rate import stored_delivery
from edge_agent.fleet.pieces import append_piece, read_pieces
from edge_agent.fleet.schema import deliveries, events, pieces, stretches, trips, videos
from edge_agent.fleet.search_tracks import keep_track
from edge_agent.fleet.settings import read_setting, write_setting
from edge_agent.protocol.envelope import unpack
from edge_agent.protocol.fields import Name
from edge_agent.protocol.full_rate import Delivery, Wanted
from edge_agent.protocol.privacy import Zones
from edge_agent.protocol.segments import SegmentTable
from edge_agent.protocol.veil import SIGHT_M, Veil
from edge_agent.records import Event
from edge_agent.store import EVENT_FIELDS


class FleetZone(Zone):
    name: Name = Field("", description="It stays on the server.")
    vehicles: list[Name] = Field([], max_length=1000, description="Only these hold the zone. Empty means all.")


def read_zones(connection: Connection) -> list[FleetZone]:
    return [FleetZone(**zone) for zone in read_setting(connection, "zones") or []]


def write_zones(connection: Connection, zones: Sequence[FleetZone]) -> None:
    write_setting(connection, "zones", [zone.model_dump() for zone in zones])
    named = {vehicle for zone in zones for vehicle in zone.vehicles}
    for vehicle in orders.holders(connection, Zones) | named | {orders.EVERY_VEHICLE}:
        own = [zone for zone in zones if not zone.vehicles or vehicle in zone.vehicles]
        if own and (vehicle in named or vehicle == orders.EVERY_VEHICLE):
            circles = [Zone(**zone.model_dump(include=set(Zone.model_fields))) for zone in own]
            orders.give(connection, Zones(zones=circles), vehicle)
        else:
            orders.withdraw(connection, Zones, vehicle)


def scrub(connection: Connection, vehicle: str, keys: Sequence[int]) -> list[int]:
    """Draws the veil over these trips of one vehicle. Returns those that search must hear of."""
    order = orders.standing(connection, Zones, vehicle) if keys else None
    return [key for key in keys if _scrub(connection, key, order.zones)] if order else []


def _scrub(connection: Connection, key: int, zones: Sequence[Zone]) -> bool:
    timeline, table = read_pieces(connection, key)
    segments = table.records()
    veil, sight = Veil(zones, segments), Veil(zones, segments, margin=SIGHT_M)
    rows = connection.execute(select(events).where(events.c.trip == key)).all()
    stored = [Event(**{name: getattr(row, name) for name in EVENT_FIELDS}) for row in rows]
    for row, event, shown in zip(rows, stored, veil.events(stored), strict=True):
        if shown != event:
            own = events.update().filter_by(trip=key, number=row.number)
            connection.execute(own.values(latitude=None, longitude=None))
    own_deliveries = (
        select(deliveries.c.stretch, deliveries.c.first_tick).join(stretches).where(stretches.c.trip == key)
    )
    for place in connection.execute(own_deliveries).mappings().all():
        sent = unpack(connection.execute(select(deliveries.c.body).filter_by(**place)).scalar_one(), Delivery)
        wanted = Wanted(**sent.model_dump(include=set(Wanted.model_fields)))
        shown_delivery = Delivery.of(wanted, veil.ticks(sent.ticks()))
        connection.execute(deliveries.update().filter_by(**place).values(stored_delivery(shown_delivery)))
    filmed = select(videos.c.id, videos.c.first_tick, videos.c.last_tick).filter_by(trip=key)
    for video, first, last in connection.execute(filmed.where(videos.c.size.is_not(None))).all():
        if not sight.may_film(segments, first, min([last, *(one.last_tick for one in segments[-1:])])):
            connection.execute(videos.delete().filter_by(id=video))
    if (veiled := veil.segments(segments)) == segments:
        return False
    connection.execute(pieces.delete().where(pieces.c.trip == key))
    append_piece(connection, key, veil.timeline(timeline), SegmentTable.of(veiled), last=False)
    trip = connection.execute(select(trips.c.id, trips.c.closed).where(trips.c.key == key)).one()
    keep_track(connection, key, trip.id, trip.closed)
    return True
