from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timezone
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge_agent.cli.options import EXISTING_FILE
from edge_agent.cli.sync import server_options, sync_config
from edge_agent.errors import UserError
from edge_agent.vocabulary import STEP_HZ, is_unix_time

if TYPE_CHECKING:
    from edge_agent.config.sync import SyncConfig
    from edge_agent.search.lacks import Seen
    from edge_agent.search.marks import Asked, Marks
    from edge_agent.search.request import Filters, Hit, SearchRequest

    Found = tuple[list[Hit], Callable[[Hit], Seen]]  # the results, and a look-up of each one's labels


@click.command()
@click.argument("query", nargs=-1)
@click.option("--like", metavar="TRIP@SECONDS", help="An example: a moment of a trip, or FILE[@SECONDS] of a table.")
@click.option(
    "--when", metavar="CONDITION", help="With --db: only where this holds, such as 'speed > 30 and brake > 20'."
)
@click.option("--db", type=EXISTING_FILE, help="Search this database, and not a server.")
@server_options
@click.option("--top", type=click.IntRange(1, 1000), default=10, show_default=True, help="How many moments.")
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
@click.option("--vehicle", "vehicles", metavar="NAME", multiple=True, help="Only this vehicle; may be repeated.")
@click.option("--driver", "drivers", metavar="NAME", multiple=True, help="Only this driver; may be repeated.")
@click.option("--model", "models", metavar="[KIND=]VERSION", multiple=True, help="Only trips labelled by this model.")
@click.option("--since", metavar="TIME", help="From this date or time, in UTC unless it names a zone.")
@click.option("--until", metavar="TIME", help="Before this time, or to the end of this date.")
@click.option("--area", metavar="WEST,SOUTH,EAST,NORTH", help="Only inside this box, in degrees.")
@click.option("--min-speed", metavar="SPEED", help="Such as 50km/h or 30mph; a bare number is m/s.")
@click.option("--max-speed", metavar="SPEED", help="Likewise.")
def search(
    query: tuple[str, ...],
    like: str | None,
    when: str | None,
    db: Path | None,
    config_file: Path | None,
    server: str | None,
    ca_file: Path | None,
    token_file: Path | None,
    top: int,
    as_json: bool,
    **filters: Any,
) -> None:
    """Find five-second moments by description or by example, nearest first.

    \b
    edge-agent search intention=left_turn attention=person --db agent.db
    edge-agent search action=brake then intention=left_turn --server URL
    edge-agent search --like 3f2a@1450757700 --db agent.db
    """
    if when is not None:
        if not db or like or any("event=" in term.lower() for term in query):
            raise click.UsageError("--when takes --db, and neither --like nor event=; a fleet defines events instead")
        query += ("event=when",)
    if bool(query) == bool(like):
        raise click.UsageError("give either a QUERY, such as intention=left_turn, or --like")
    if bool(db) == bool(server) and (db or not config_file):
        raise click.UsageError("give either --db FILE or --server URL")
    question = _example(like, config_file) if like else {"query": " ".join(query)}
    request = _request(question | {"top": top, "filters": _filters(filters)})
    if db:
        searching = _search_database(db, request, when)
    else:
        searching = _search_server(sync_config(config_file, server, ca_file, token_file), request)
    with searching as (hits, seen_at):
        if as_json:
            click.echo(json.dumps([hit._asdict() for hit in hits], indent=2))
        elif hits:
            _print_hits(hits, _lacking(hits, request.query, seen_at))
        else:
            click.echo(_nothing_found(request.filters))


def _lacking(hits: Sequence[Hit], description: str | None, seen_at: Callable[[Hit], Seen]) -> list[list[str]]:
    from edge_agent.search.lacks import lacks
    from edge_agent.search.query import parse

    query = parse(description) if description else None
    return [lacks(query, seen_at(hit)) if query and hit.distance else [] for hit in hits]


def _nothing_found(filters: Filters) -> str:
    limits = {"or faster": filters.min_speed, "or slower": filters.max_speed}
    speeds = [f"{speed * 3.6:.0f} km/h ({speed:.3g} m/s) {way}" for way, speed in limits.items() if speed is not None]
    return f"No moment matches at {' and '.join(speeds)}." if speeds else "No moment matches."


def _print_hits(hits: Sequence[Hit], lacking: Sequence[list[str]]) -> None:
    rows = [("mismatches", "moment", "UTC", "vehicle", "km/h", "position", "note")]
    rows += [
        (
            str(hit.distance),
            f"{hit.trip[:13]}@{hit.time}",
            f"{datetime.fromtimestamp(hit.time, timezone.utc):%Y-%m-%d %H:%M:%S}" if is_unix_time(hit.time) else "",
            "".join(filter(str.isprintable, hit.vehicle or "")),
            "" if hit.speed is None else f"{hit.speed * 3.6:.0f}",
            "" if hit.latitude is None else f"{hit.latitude:.5f},{hit.longitude:.5f}",
            ", ".join(notes),
        )
        for hit, notes in zip(hits, lacking, strict=True)
    ]
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    for row in zip(*columns, strict=True):
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
    if all(lacking):
        click.echo("None of these has everything you asked for. They are only the closest.")


def _example(like: str, config_file: Path | None) -> dict[str, Any]:
    from edge_agent.search.filter_text import parse_time

    name, _, seconds = (like, "", "") if Path(like).is_file() or "@" not in like else like.rpartition("@")
    time = parse_time(seconds) if seconds else None
    if Path(name).is_file():
        from edge_agent.config import load_config
        from edge_agent.replay import label_recording
        from edge_agent.search.example import clip_of_recording

        return {"clip": clip_of_recording(label_recording([Path(name)], load_config(config_file)), time, name)}
    if time is None or not name or Path(name).suffix:
        raise UserError(f"--like {like}: this is neither a file nor TRIP@SECONDS")
    return {"like": {"trip": name, "time": time}}


def _filters(options: dict[str, Any]) -> dict[str, Any]:
    from edge_agent.search.filter_text import parse_area, parse_speed, parse_time

    readers: dict[str, Any] = {
        "since": parse_time,
        "until": lambda text: parse_time(text, end_of_day=True),
        "area": parse_area,
        "min_speed": parse_speed,
        "max_speed": parse_speed,
    }
    return {name: readers.get(name, list)(text) for name, text in options.items() if text not in (None, ())}


def _request(fields: dict[str, Any]) -> SearchRequest:
    from pydantic import ValidationError

    from edge_agent.search.query import parse
    from edge_agent.search.request import SearchRequest

    try:
        request = SearchRequest(**fields)
    except ValidationError as error:
        problem = error.errors()[0]
        raise UserError(f"{' '.join(map(str, problem['loc']))}: {problem['msg']}") from error
    if request.query is not None:
        parse(request.query)  # a misspelling should not have to wait for the trips to load
    return request


@contextmanager
def _search_server(config: SyncConfig, request: SearchRequest) -> Iterator[Found]:
    from urllib.parse import quote, urlencode

    from edge_agent.search.lacks import seen_in_runs
    from edge_agent.search.request import Hit
    from edge_agent.sync.client import Client

    @cache
    def timeline(vehicle: str, trip: str) -> Any:
        return client.json("GET", f"/api/v1/trips/{quote(trip, safe='')}/timeline?{urlencode({'vehicle': vehicle})}")

    with Client(config) as client:
        reply = client.request("POST", "/api/v1/search", json=request.model_dump(exclude_defaults=True))
        hits = [Hit(*(row[name] for name in Hit._fields)) for row in reply.json()]
        yield hits, lambda hit: seen_in_runs(timeline(hit.vehicle, hit.trip), hit.time)


@contextmanager
def _search_database(db: Path, request: SearchRequest, when: str | None) -> Iterator[Found]:
    from edge_agent.search.lacks import clip_labels, seen_in
    from edge_agent.search.local import search_trips
    from edge_agent.store import Store
    from edge_agent.tracks import track_of

    def marks(asked: Asked) -> Marks:
        from edge_agent.marks import find_marks

        return find_marks(store, when, asked)

    def seen_at(hit: Hit) -> Seen:
        trip = store.trip(hit.trip)
        first = round((hit.time - trip.start) * STEP_HZ)
        return seen_in(clip_labels(timeline(hit.trip), first))

    with Store(db) as store, store.transaction(write=False):
        timeline = cache(lambda trip: store.timeline(store.trip(trip)))
        yield search_trips(((trip, track_of(store, trip)) for trip in store.listing()), request, marks), seen_at
