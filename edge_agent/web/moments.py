"""Search results as the pages show them: each with the stretch of colour map around it."""

from collections.abc import Sequence

from edge_agent.errors import UserError
from edge_agent.records import Trip
from edge_agent.search.lacks import clip_labels, lacks, seen_in
from edge_agent.search.query import CLIP_SECONDS, CLIP_STEPS, KINDS, parse
from edge_agent.search.request import Clip, Filters, Hit, SearchRequest
from edge_agent.vocabulary import MISSING, TICK_HZ, TICKS_PER_STEP, label_name
from edge_agent.web.shapes import segment_rows
from edge_agent.web.trips import Trips
from edge_agent.web.views import View

CLIP_TICKS = CLIP_SECONDS * TICK_HZ
AROUND_TICKS = 8 * TICK_HZ


def described(trips: Trips, description: str, filters: Filters, top: int) -> View:
    """`wanted` is the description as the search read it: for each kind and step, the labels that match."""
    query = parse(description)
    wanted: dict[str, list[list[int]]] = {kind: [[] for _ in range(CLIP_STEPS)] for kind in KINDS}
    for run in query.runs:
        for step in range(run.start, run.stop):
            wanted[KINDS[run.kind]][step].append(run.label)
    hits = trips.search(SearchRequest(query=description, filters=filters, top=top))
    moments = [one | {"lacks": lacks(query, seen_in(one["labels"]))} for one in _moments(trips, hits)]
    return {"wanted": wanted, "cells": query.cells, "moments": moments}


def similar(trips: Trips, trip: Trip, tick: int, top: int) -> View:
    """The moments like the clip that starts at `tick`, as `--like` takes it and as a result opens."""
    if trip.last_tick + 1 < CLIP_TICKS:
        raise UserError(f"this trip is shorter than the {CLIP_SECONDS} s that a search compares")
    first = min(tick, trip.last_tick + 1 - CLIP_TICKS)
    first -= first % TICKS_PER_STEP
    codes = _labels(trips, trip, first)
    clip = Clip(**{kind: [label_name(kind, code) for code in codes[kind]] for kind in KINDS})
    others = [
        hit
        for hit in trips.search(SearchRequest(clip=clip, top=top + 2))
        if (hit.vehicle, hit.trip) != (trip.vehicle, trip.id) or abs(hit.time - trip.time(first)) >= CLIP_SECONDS
    ]
    own = Hit(trip.vehicle, trip.id, trip.time(first), 0, trip.driver, None, None, None)
    example, *moments = _moments(trips, [own, *others[:top]])
    cells = sum(code != MISSING for row in codes.values() for code in row)
    return {"example": example, "cells": cells, "moments": moments}


def _moments(trips: Trips, hits: Sequence[Hit]) -> list[View]:
    moments = []
    for hit in hits:
        trip = trips.find(hit.trip, hit.vehicle)
        tick = round((hit.time - trip.start) * TICK_HZ)
        around = trips.segments(trip, tick - AROUND_TICKS, tick + CLIP_TICKS + AROUND_TICKS)
        extras = {
            "tick": tick,
            "models": trip.models,
            "segments": segment_rows(around),
            "labels": _labels(trips, trip, tick),
        }
        moments.append(hit._asdict() | extras)
    return moments


def _labels(trips: Trips, trip: Trip, first: int) -> dict[str, list[int]]:
    return clip_labels(trips.timeline(trip), first // TICKS_PER_STEP)
