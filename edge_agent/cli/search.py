from __future__ import annotations

import json
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge_agent.cli.options import EXISTING_FILE
from edge_agent.cli.sync import server_options, sync_config
from edge_agent.errors import UserError
from edge_agent.vocabulary import is_unix_time

if TYPE_CHECKING:
    from edge_agent.search.marks import Asked, Marks
    from edge_agent.search.request import Hit, SearchRequest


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
        hits = _search_database(db, request, when)
    else:
        from edge_agent.search.request import Hit
        from edge_agent.sync.client import Client

        with Client(sync_config(config_file, server, ca_file, token_file)) as client:
            reply = client.request("POST", "/api/v1/search", json=request.model_dump(exclude_defaults=True))
        hits = [Hit(*(row[name] for name in Hit._fields)) for row in reply.json()]
    if as_json:
        click.echo(json.dumps([hit._asdict() for hit in hits], indent=2))
    else:
        print_hits(hits)


def print_hits(hits: Sequence[Hit]) -> None:
    if not hits:
        click.echo("No moment matches.")
        return
    rows = [("distance", "moment", "UTC", "vehicle", "km/h", "position")]
    rows += [
        (
            str(hit.distance),
            f"{hit.trip[:13]}@{hit.time}",
            f"{datetime.fromtimestamp(hit.time, timezone.utc):%Y-%m-%d %H:%M:%S}" if is_unix_time(hit.time) else "",
            "".join(filter(str.isprintable, hit.vehicle or "")),
            "" if hit.speed is None else f"{hit.speed * 3.6:.0f}",
            "" if hit.latitude is None else f"{hit.latitude:.5f},{hit.longitude:.5f}",
        )
        for hit in hits
    ]
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    for row in zip(*columns, strict=True):
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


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


def _search_database(db: Path, request: SearchRequest, when: str | None) -> list[Hit]:
    from edge_agent.search.local import search_trips
    from edge_agent.store import Store
    from edge_agent.tracks import track_of

    def marks(asked: Asked) -> Marks:
        from edge_agent.marks import find_marks

        return find_marks(store, when, asked)

    with Store(db) as store, store.transaction(write=False):
        return search_trips(((trip, track_of(store, trip)) for trip in store.listing()), request, marks)
