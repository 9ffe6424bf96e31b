"""Unusual places: where a pass differs from the earlier ones over the same road in the same direction.

Passes are compared by the three things that a colour stands for: speed, acceleration and yaw rate. Two colours can
differ a lot either side of a threshold, which these do not.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from edge_agent.behavior.unusual import KIND
from edge_agent.geometry import METRES_PER_DEGREE, to_metres
from edge_agent.records import Event, Floats, Ints, Trip
from edge_agent.store import Store, places
from edge_agent.stretches import (
    AROUND,
    HIGHS,
    LATITUDE,
    LONGITUDE,
    LOWS,
    PLACE_M,
    ROAD,
    ROAD_M,
    STEP,
    TICKS,
    places_along,
)
from edge_agent.vocabulary import TICK_HZ

NEAR_M = 18.0
LEAST_PASSES = 2
CELL_DEGREES, CELL_ROWS = 0.0005, 100
PLACES_AT_ONCE = 64
SAMPLES_AT_ONCE = 4096

CORNERS = NEAR_M * np.array([[-1, 0, 1] * 2, [-1] * 3 + [1] * 3])[..., None]  # east and north of a place
FINDINGS = ("slower", "braking harder", "further right", "faster", "accelerating harder", "further left")
MARGINS = np.array([4.0, 2.5, 12.0])  # m/s, m/s², deg/s beyond every earlier pass
SPEED_MARGIN = 0.6  # or this share of their speed, if that is more


def unusual_places(store: Store, trip: Trip) -> list[Event]:
    """Adds a finished trip to the database's places, and compares it with those before it, its own laps included."""
    key = store.key(trip)
    found = places_along(places.read_track(store.db, key, STEP, SAMPLES_AT_ONCE))
    return _events(_compared(store, key, found))


def _compared(store: Store, key: int, found: Iterable[Floats]) -> Iterator[tuple[Floats, Floats]]:
    """Stores the places a few at a time, and gives them with their excess."""
    for batch in _batches(found, PLACES_AT_ONCE):
        own, stored = batch[:, 0], batch[:, 1, : HIGHS.stop]
        ids = places.add_places(store.db, key, _cells(own, 0, 0), stored)
        earlier = places.places_in(store.db, np.unique(_cells(own, *CORNERS)).tolist(), CELL_ROWS)
        yield own, _excess(own, ids, key, *earlier)


def _batches(blocks: Iterable[Floats], size: int) -> Iterator[Floats]:
    rows = np.empty(0)
    for block in blocks:
        rows = np.concatenate([rows, block]) if len(rows) else block
        while len(rows) >= size:
            yield rows[:size]
            rows = rows[size:]
    if len(rows):
        yield rows


def _cells(where: Floats, east: float | Floats, north: float | Floats) -> Ints:
    """The grid cell of each place, moved by some metres. Cells are about as wide as high at any latitude."""
    row = (where[:, LATITUDE] + north / METRES_PER_DEGREE + 90) // CELL_DEGREES
    width = np.cos(np.radians(row * CELL_DEGREES - 90))
    column = ((where[:, LONGITUDE] + 180) * width + east / METRES_PER_DEGREE) // CELL_DEGREES
    return np.asarray(row * 1_000_000 + column, np.int64)


def _excess(own: Floats, ids: Ints, key: int, earlier_ids: Ints, earlier_keys: Ints, earlier: Floats) -> Floats:
    """How far each place lies outside the range of the earlier passes, in margins, for each of FINDINGS.

    NaN where there are too few passes.
    """
    origin = (own[0, LONGITUDE], own[0, LATITUDE])
    (x, y), (earlier_x, earlier_y) = (to_metres(p[:, LONGITUDE], p[:, LATITUDE], origin) for p in (own, earlier))
    here, there = np.nonzero((np.abs(x[:, None] - earlier_x) < NEAR_M) & (np.abs(y[:, None] - earlier_y) < NEAR_M))
    same = np.abs(own[here, ROAD] - earlier[there, ROAD]).max(axis=1) < NEAR_M
    same &= (earlier_keys[there] != key) | (earlier_ids[there] < ids[here] - 2 * ROAD_M / PLACE_M)
    here, there = here[same], there[same]
    # A pass matches with a few places in a row, and counts once.
    new_pass = (np.diff(here, prepend=-1) != 0) | (np.diff(earlier_ids[there], prepend=0) > AROUND)
    passes = np.bincount(here[new_pass], minlength=len(own))
    lows, highs = np.full((2, len(own), 3), np.nan)
    np.fmin.at(lows, here, earlier[there, LOWS])
    np.fmax.at(highs, here, earlier[there, HIGHS])
    margins = np.tile(MARGINS, (len(own), 2))
    margins[:, ::3] = np.fmax(MARGINS[0], SPEED_MARGIN * np.column_stack([lows[:, 0], highs[:, 0]]))
    excess = np.hstack([lows - own[:, LOWS], own[:, HIGHS] - highs]) / margins
    return np.where((passes >= LEAST_PASSES)[:, None], np.fmax(excess, 0), np.nan)


def _events(compared: Iterable[tuple[Floats, Floats]]) -> list[Event]:
    """Places close together make one event, which lies where the difference is greatest."""
    events: list[Event] = []
    count, latest, worst = 0, 0, 0.0
    for own, excess in compared:
        for row in np.flatnonzero(excess.max(axis=1) > 1).tolist():
            (first, last), value = map(int, own[row, TICKS]), float(excess[row].max())
            detail = f"{FINDINGS[excess[row].argmax()]} than on earlier passes"
            latitude, longitude = own[row, : LONGITUDE + 1].tolist()
            event = Event(first, KIND, 0, round(value, 2), latitude, longitude, detail)
            if events and count + row - latest <= 2 * AROUND + 1:
                so_far = events.pop()
                event = replace(event, tick=so_far.tick) if value > worst else so_far
                value = max(value, worst)
            events.append(replace(event, duration=(last + STEP - event.tick) / TICK_HZ))
            latest, worst = count + row, value
        count += len(own)
    return events
