"""The routes behind the trip, review and search pages. `edge-agent review` and the fleet both serve them."""

import secrets
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Route

from edge_agent.errors import UserError, first_problem
from edge_agent.protocol.fields import Count, Name, Tick
from edge_agent.records import Trip
from edge_agent.search.filter_text import parse_area, parse_speed, parse_time
from edge_agent.search.request import Description, Filters
from edge_agent.store.corrections import Correction
from edge_agent.vocabulary import LABELS, TICK_HZ
from edge_agent.web import moments, same_road, views
from edge_agent.web.shapes import Json
from edge_agent.web.tiles import Tiles
from edge_agent.web.trips import Trips

MOST_LISTED = 240  # trips or moments in one answer
MOST_TICKS = 600 * TICK_HZ
MOST_CORRECTIONS = 10_000  # of one trip

OpenTrips = Callable[[Request], AbstractContextManager[Trips]]


class Asked(BaseModel):
    """Every route's path and query parameters."""

    trip: Name = ""
    vehicle: Name | None = None
    driver: Name | None = None
    skip: Count = 0
    tick: Tick = 0
    count: Annotated[int, Field(ge=1, le=MOST_TICKS)] = 1
    number: Count = 0
    correction: Name = ""
    kind: Literal["action", "intention", "attention"] = "intention"
    label: Name = ""
    last: Tick = 0
    query: Description = ""
    top: Annotated[int, Field(ge=1, le=MOST_LISTED)] = 24
    since: Name = ""
    until: Name = ""
    area: Name = ""
    min_speed: Name = ""
    max_speed: Name = ""

    def find(self, trips: Trips) -> Trip:
        return trips.find(self.trip, self.vehicle)


def review_routes(
    open_trips: OpenTrips, site: Callable[[Request], dict[str, Any]], tiles: Tiles | None
) -> list[BaseRoute]:
    """`site` gives what the page's frame shows, such as the database's name or who is signed in."""

    def route(path: str, answer: Callable[[Trips, Asked], Any], method: str = "GET") -> Route:
        def respond(request: Request) -> Response:
            try:
                asked = Asked.model_validate({**request.query_params, **request.path_params})
                with open_trips(request) as trips:
                    content = answer(trips, asked)
            except ValidationError as error:
                raise UserError(first_problem(error)) from error
            return content if isinstance(content, Response) else Json(content, headers={"Cache-Control": "no-store"})

        return Route(f"/review{path}", respond, methods=[method], name="review")

    async def about(request: Request) -> Response:
        base_map = tiles and {"url": tiles.url, "credit": tiles.credit, "zooms": tiles.zooms}
        return Json(site(request) | {"tiles": base_map}, headers={"Cache-Control": "no-store"})

    async def tile(request: Request) -> Response:
        if tiles and (picture := await run_in_threadpool(tiles.read, **request.path_params)):
            return Response(picture, media_type=tiles.media_type, headers={"Cache-Control": "private, max-age=3600"})
        return Response(status_code=204)

    return [
        Route("/review/site", about),
        Route("/review/tiles/{zoom:int}/{column:int}/{row:int}", tile),
        route("/search", _search),
        route("/trips", _list),
        route("/trips/{trip}", lambda trips, asked: views.overview(trips, asked.find(trips))),
        route("/trips/{trip}/sketch", lambda trips, asked: views.sketch(trips, asked.find(trips))),
        route("/trips/{trip}/ticks", _ticks),
        route("/trips/{trip}/videos/{number}", _video),
        route("/trips/{trip}/similar", _similar),
        route("/trips/{trip}/passes", lambda trips, asked: same_road.passes(trips, asked.find(trips), asked.tick)),
        route("/trips/{trip}/corrections", _correct, "POST"),
        route("/trips/{trip}/corrections/{correction}", _undo, "DELETE"),
    ]


def _list(trips: Trips, asked: Asked) -> views.View:
    found = trips.newest(asked.skip, asked.top + 1, asked.vehicle, asked.driver)
    return {"trips": [views.summary(trip) for trip in found[: asked.top]], "more": len(found) > asked.top}


def _ticks(trips: Trips, asked: Asked) -> views.View:
    return views.block(trips, asked.find(trips), asked.tick, asked.tick + asked.count - 1)


def _video(trips: Trips, asked: Asked) -> Response:
    for video in trips.videos(asked.find(trips))[asked.number : asked.number + 1]:
        if video.file.is_file():
            return FileResponse(video.file, headers={"Cache-Control": "private, no-cache"})
    return Json({"detail": "the video file is no longer there"}, 404)


def _similar(trips: Trips, asked: Asked) -> views.View:
    return moments.similar(trips, asked.find(trips), asked.tick, asked.top)


def _search(trips: Trips, asked: Asked) -> views.View:
    filters = {
        "vehicles": asked.vehicle and [asked.vehicle],
        "drivers": asked.driver and [asked.driver],
        "since": asked.since and parse_time(asked.since),
        "until": asked.until and parse_time(asked.until, end_of_day=True),
        "area": asked.area and parse_area(asked.area),
        "min_speed": asked.min_speed and parse_speed(asked.min_speed),
        "max_speed": asked.max_speed and parse_speed(asked.max_speed),
    }
    given = Filters.model_validate({name: value for name, value in filters.items() if value not in (None, "")})
    return moments.described(trips, asked.query, given, asked.top)


def _correct(trips: Trips, asked: Asked) -> views.View:
    trip, names = asked.find(trips), LABELS[asked.kind]
    if asked.label not in names:
        raise UserError(f"unknown {asked.kind} '{asked.label}'. Known: {', '.join(names)}")
    if not asked.tick <= asked.last <= trip.last_tick:
        raise UserError("a correction must end after it starts, and lie within the trip")
    if len(trips.corrections(trip)) >= MOST_CORRECTIONS:
        raise UserError(f"this trip has reached the limit of {MOST_CORRECTIONS:,} corrections")
    trips.correct(trip, Correction(secrets.token_hex(8), asked.kind, asked.tick, asked.last, names.index(asked.label)))
    return views.labels(trips, trip)


def _undo(trips: Trips, asked: Asked) -> views.View:
    trip = asked.find(trips)
    trips.undo(trip, asked.correction)
    return views.labels(trips, trip)
