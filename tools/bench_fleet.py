"""Simulated vehicles upload every minute to a real `fleet serve`, while searches run. Checks that nothing is lost."""

import asyncio
import itertools
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import httpx
import numpy as np
from bench_fleet_wire import relive
from bench_process import AGENT
from bench_server import serving_fleet
from sqlalchemy import Engine

from edge_agent.fleet.database import open_database, reading
from edge_agent.fleet.library import find_trip
from edge_agent.fleet.pieces import read_pieces
from edge_agent.fleet.tokens import create_token
from edge_agent.protocol import UPLOAD_PATH
from edge_agent.protocol.batch import Batch, Reply
from edge_agent.protocol.envelope import pack, receipt_for, unpack
from edge_agent.protocol.trips import TripPart
from edge_agent.simulation import town
from edge_agent.store import Store
from edge_agent.store.outbox import Outbox
from edge_agent.sync.batches import next_load

DRIVE_MINUTES = 60
FLOOD_MINUTES = 2
SEARCHES_PER_S = 5
QUERIES = ("intention=left_turn", "action=straight_brake", "intention=right_turn action=right_accelerate")


def drive_by_the_minute(folder: Path) -> tuple[list[TripPart], list[TripPart]]:
    """For each minute of a simulated drive, what a vehicle sends: the trip so far, or that minute alone."""
    columns = town.drive(DRIVE_MINUTES * 60, seed=1)
    table = np.column_stack(list(columns.values()))[::5]
    np.savetxt(folder / "drive.csv", table, "%.7f", ",", header=",".join(columns), comments="")
    subprocess.run([*AGENT, "replay", folder / "drive.csv", "--db", folder / "drive.db"], check=True)
    so_far, latest = [], []
    with Store(folder / "drive.db") as source, Store(folder / "live.db", create=True) as store:
        outbox = Outbox(store)
        for _ in relive(source, source.trips()[0], store, 60):
            latest += next_load(store, outbox, [], (), 1, {}).parts
            outbox.restart("", {})
            so_far += next_load(store, outbox, [], (), 1, {}).parts
            outbox.restart("", {so_far[-1].trip: so_far[-1].mark})
    return so_far, latest


class Vehicle:
    """Keeps its own connection, as real ones do. Plain streams leave the CPU to the server."""

    def __init__(self, name: str, token: str, parts: list[TripPart]) -> None:
        self.name, self._token, self._bodies, previous = name, token, [], ""
        for part in parts:
            self._bodies.append(pack(Batch(source=name, previous=previous, parts=[part])))
            previous = receipt_for(self._bodies[-1])
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def upload(self, port: int, after: float = 0) -> float:
        await asyncio.sleep(after)
        began, body = time.monotonic(), self._bodies.pop(0)
        if self._streams is None or self._streams[0].at_eof():
            self._streams = await asyncio.open_connection("127.0.0.1", port)
        reader, writer = self._streams
        head = f"POST {UPLOAD_PATH} HTTP/1.1\r\nHost: fleet\r\nAuthorization: Bearer {self._token}\r\n"
        writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        (length,) = re.findall(rb"content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))
        reply = unpack(await reader.readexactly(int(length)), Reply)
        assert (reply.receipt, reply.restart) == (receipt_for(body), None)
        return time.monotonic() - began


async def metric(http: httpx.AsyncClient, name: str) -> float:
    return float(re.findall(rf"^{name} (.*)", (await http.get("/metrics")).text, re.MULTILINE)[0])


async def search(http: httpx.AsyncClient, latencies: list[float]) -> None:
    for query in itertools.cycle(QUERIES):
        began = time.monotonic()
        assert (await http.get("/api/v1/search", params={"query": query})).raise_for_status().json()
        latencies.append(time.monotonic() - began)
        await asyncio.sleep(1 / SEARCHES_PER_S - latencies[-1])


def percentiles(seconds: list[float]) -> str:
    return "p50 {:.0f} ms, p95 {:.0f} ms, p99 {:.0f} ms".format(*np.percentile(seconds, [50, 95, 99]) * 1000)


async def load(url: str, token: str, vehicles: list[Vehicle], minutes: int) -> None:
    port = int(url.rpartition(":")[2])
    async with httpx.AsyncClient(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=300) as http:
        for name, rounds in (("back from an outage", 1), ("as fast as it answers", FLOOD_MINUTES)):
            began, cpu = time.monotonic(), await metric(http, "process_cpu_seconds_total")
            for _ in range(rounds):
                await asyncio.gather(*(vehicle.upload(port) for vehicle in vehicles))
            await http.get("/api/v1/search", params={"query": QUERIES[0]})  # waits for the index
            count, cpu = rounds * len(vehicles), await metric(http, "process_cpu_seconds_total") - cpu
            rate = count / (time.monotonic() - began)
            print(f"{name}: {rate:.0f} uploads/s, {1000 * cpu / count:.1f} ms of server CPU each, indexing included")
        searches: list[float] = []
        searching = asyncio.create_task(search(http, searches))
        began, cpu = time.monotonic(), await metric(http, "process_cpu_seconds_total")
        uploads = []
        for _ in range(minutes):
            turns = (vehicle.upload(port, 60 * number / len(vehicles)) for number, vehicle in enumerate(vehicles))
            uploads += await asyncio.gather(*turns)
        share = (await metric(http, "process_cpu_seconds_total") - cpu) / (time.monotonic() - began)
        assert not searching.done(), searching.exception()
        searching.cancel()
        print(f"once a minute: {len(uploads)} uploads, {percentiles(uploads)}; {share:.0%} of a core")
        print(f"{len(searches)} searches meanwhile: {percentiles(searches)}")
        print(f"resident: {await metric(http, 'process_resident_memory_bytes') / 1e6:.0f} MB")


def count_whole(engine: Engine, expected: dict[str, TripPart]) -> int:
    whole = 0
    with reading(engine) as connection:
        for name, part in expected.items():
            timeline, segments = read_pieces(connection, find_trip(connection, part.trip, name).key)
            same_labels = all(map(np.array_equal, vars(timeline).values(), vars(part.unpacked_timeline()).values()))
            whole += same_labels and segments.records() == part.segments.table().records()
    return whole


@click.command(help=__doc__)
@click.option("--vehicles", "count", default=1000, show_default=True)
@click.option("--minutes", type=click.IntRange(1, 30), default=2, show_default=True)
@click.option("--database", metavar="URL", help="An empty PostgreSQL database. [default: SQLite]")
def main(count: int, minutes: int, database: str | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, uploads = Path(name), FLOOD_MINUTES + minutes
        so_far, latest = drive_by_the_minute(folder)
        engine, vehicles, expected = open_database(folder, database), [], {}
        for number in range(count):
            name, age = f"car{number}", number % (DRIVE_MINUTES - uploads)  # each is somewhere else in its trip
            parts = [so_far[age], *latest[age + 1 : age + 1 + uploads]]
            vehicles.append(Vehicle(name, create_token(engine, "vehicle", name), parts))
            expected[name] = so_far[age + uploads]
        with serving_fleet(folder, *(["--database", database] if database else [])) as (url, server):
            asyncio.run(load(url, create_token(engine, "analyst", "analyst"), vehicles, minutes))
            server.kill()
        whole, hours = count_whole(engine, expected), sum(part.mark.ticks for part in expected.values()) / 36_000
        print(f"after killing the server: {whole} of {count} trips are whole, {hours:.0f} h of driving")
        if not database:
            print(f"on disk: {(folder / 'fleet.db').stat().st_size / hours / 1000:.0f} KB per driving hour")
        sys.exit(whole != count)


if __name__ == "__main__":
    main()
