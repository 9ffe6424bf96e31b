"""Bytes on the wire per driving hour: all trips in one sync, and a live vehicle that syncs as it drives.

python tools/bench_fleet_wire.py DATABASE
"""

import asyncio
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import click
import trustme
from bench_server import serving_fleet, vehicle_token_file

from edge_agent.config.sync import SyncConfig
from edge_agent.records import Trip
from edge_agent.store import Store
from edge_agent.store.outbox import Outbox
from edge_agent.sync import sync_now
from edge_agent.sync.client import KEEP_ALIVE_S, Client
from edge_agent.sync.exchange import Exchange
from edge_agent.vocabulary import TICK_HZ

DEVICES = dict.fromkeys(("can0", "gps", "imu", "models", "database", "disk", "clock", "heat"), "ok")


def relive(source: Store, trip: Trip, target: Store, seconds: int) -> Iterator[None]:
    """Copies a trip as the daemon would have written it, pausing after each `seconds` of it."""
    segments, events = source.segments(trip), source.events(trip)
    for first in range(0, trip.last_tick + 1, seconds * TICK_HZ):
        last = min(first + seconds * TICK_HZ - 1, trip.last_tick)
        distance = sum(segment.distance for segment in segments if segment.last_tick <= last)
        target.append(
            replace(trip, last_tick=last, distance=distance, closed=last == trip.last_tick),
            source.ticks(trip, first, last),
            [segment for segment in segments if first <= segment.last_tick <= last],
            [event for event in events if first <= event.tick <= last],
        )
        yield


class CountingRelay:
    """Counts TCP payload in both directions, so TLS and HTTP headers are included."""

    def __init__(self, upstream_port: int) -> None:
        self.carried, self._upstream_port = 0, upstream_port
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self._connect, "127.0.0.1", 0))
        self.url = f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def _connect(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        answers, upstream = await asyncio.open_connection("127.0.0.1", self._upstream_port)
        await asyncio.gather(self._copy(reader, upstream), self._copy(answers, writer), return_exceptions=True)

    async def _copy(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while data := await reader.read(65_536):
            self.carried += len(data)
            writer.write(data)
        writer.close()


def outings(trips: list[Trip], longest_stop: float) -> list[list[Trip]]:
    """Those that follow one another closely enough for the daemon to stay on, and keep its connection."""
    groups = [trips[:1]]
    for before, trip in pairwise(trips):
        if not 0 <= trip.start - before.start - before.duration < longest_stop:
            groups.append([])
        groups[-1].append(trip)
    return groups


def in_one_sync(source: Store, store: Store, config: SyncConfig) -> int:
    for trip in source.trips():
        list(relive(source, trip, store, 86_400))
    return sync_now(store.path, config).size


def live(source: Store, store: Store, config: SyncConfig, groups: list[list[Trip]], interval: int) -> int:
    """The daemon syncs when it starts, after each interval of a trip, and at the trip's end."""
    size = 0
    for trips in groups:
        with Client(config) as client:
            exchange = Exchange(store, client, config)
            exchange.run(DEVICES)
            for trip in trips:
                for _ in relive(source, trip, store, interval):
                    exchange.run(DEVICES)
            size += exchange.report.size
    return size


@click.command(help=__doc__)
@click.argument("database", type=click.Path(exists=True, path_type=Path))
def main(database: Path) -> None:
    with ExitStack() as stack:
        folder, source = Path(stack.enter_context(tempfile.TemporaryDirectory())), stack.enter_context(Store(database))
        authority, token = trustme.CA(), vehicle_token_file(folder)
        authority.cert_pem.write_to_path(folder / "ca.pem")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        url, _ = stack.enter_context(serving_fleet(folder, "--tls-cert", folder / "server.pem", "--rate", 100_000))
        relay = CountingRelay(int(url.rpartition(":")[2]))
        config = SyncConfig(server=relay.url, token_file=token, ca_file=folder / "ca.pem")
        trips = source.trips()
        hours = sum(trip.duration for trip in trips) / 3600
        ways = {"in one sync": in_one_sync}
        for interval in (round(config.interval), 60):
            for groups in (outings(trips, 0), outings(trips, KEEP_ALIVE_S)):
                ways[f"every {interval} s, {len(groups)} starts"] = partial(live, groups=groups, interval=interval)
        print(f"{len(trips)} trips, {hours:.2f} h. KB per driving hour:")
        for number, (name, way) in enumerate(ways.items()):
            relay.carried = 0
            with Store(folder / f"{number}.db", create=True) as store:
                sizes = way(source, store, config), relay.carried, Outbox(store).month_bytes()
            text = "batches {:5.1f}, with TLS and HTTP {:5.1f}, charged to a budget {:5.1f}"
            print(f"  {name:24}", text.format(*(size / hours / 1000 for size in sizes)))


if __name__ == "__main__":
    main()
