"""Bounds the driving time that one vehicle can claim, since every second of it takes memory in the search index."""

from sqlalchemy import Connection, bindparam, func, select

from edge_agent.behavior.segments import LONGEST
from edge_agent.fleet.errors import AllowanceError
from edge_agent.fleet.schema import now, trips
from edge_agent.protocol.trips import TripPart
from edge_agent.vocabulary import DAY_S, TICK_HZ, TRIP_GAP_TICKS

DAYS = 30
HOURS = 5000  # seven times what a vehicle can drive, for replayed archives
EMPTY_HOURS = 100  # without segments, beyond as many again as there are with them

_CLAIMED = select(func.sum(trips.c.ticks), func.sum(trips.c.covered)).where(
    trips.c.vehicle == bindparam("of_vehicle"), trips.c.uploaded > bindparam("since"), ~trips.c.removed
)


def covered_ticks(part: TripPart) -> int:
    """A segment, and the gap before it, vouch for no more time than a vehicle puts into one."""
    segments = part.segments
    return sum(min(length, LONGEST) for length in segments.length) + sum(
        min(gap, TRIP_GAP_TICKS) for gap in segments.gap
    )


def check_allowance(connection: Connection, vehicle: str) -> None:
    """Call this once a batch is applied, in its transaction. A trip that was sent again then counts once."""
    sums = connection.execute(_CLAIMED, {"of_vehicle": vehicle, "since": now() - DAYS * DAY_S}).one()
    hours, covered = ((ticks or 0) / TICK_HZ / 3600 for ticks in sums)
    if hours > HOURS:
        raise AllowanceError(
            f"a vehicle may upload {HOURS:,} hours of driving in {DAYS} days. The rest waits; "
            "to send a larger archive at once, spread it over several vehicles' names"
        )
    if hours - covered > EMPTY_HOURS + covered:
        raise AllowanceError(
            f"this vehicle's trips of the last {DAYS} days claim {hours:,.0f} hours, but hold only {covered:,.0f} "
            "hours of driving. The rest waits; look for a trip of an impossible length with `edge-agent trips`"
        )
