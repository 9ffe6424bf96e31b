"""Uploads a fleet to a real `fleet serve`, and times its start, its searches and its memory."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import httpx
import numpy as np
from bench_process import cpu_seconds
from bench_search_clips import VEHICLES, Drive
from bench_server import serving_fleet

from edge_agent.fleet.database import open_database
from edge_agent.fleet.ingest import accept
from edge_agent.fleet.tokens import create_token
from edge_agent.protocol.batch import Batch
from edge_agent.protocol.envelope import pack
from edge_agent.protocol.segments import PackedSegments
from edge_agent.search.request import Filters, SearchRequest

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.fleet.parts import whole_trip

JAPAN = {"west": 138.5, "south": 35.0, "east": 140.0, "north": 36.8}
FILTERS = [
    Filters(vehicles=["car-1", "car-2"]),
    Filters(drivers=["driver-1"], since=1.7e9 + 5000),
    Filters(area=JAPAN),
    Filters(min_speed=3, max_speed=20),
    Filters(drivers=[f"driver-{n}" for n in range(6)], since=1.7e9, until=2e9, area=JAPAN, min_speed=1, max_speed=30),
]
PAUSE_S = 0.05  # keeps below the server's rate limit


def batch_of(drive: Drive) -> bytes:
    part, segments = whole_trip(drive.trip, drive.timeline, []), PackedSegments.of(drive.segments)
    part = part.model_copy(update={"segments": segments, "mark": part.mark._replace(segments_stop=segments.stop)})
    return pack(Batch(source=drive.trip.id, parts=[part]))


def time_server(drives: Sequence[Drive], requests: Sequence[SearchRequest]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        engine = open_database(Path(folder))
        user = create_token(engine, "analyst", "analyst")
        for number in range(VEHICLES):
            create_token(engine, "vehicle", f"car-{number}")
        for drive in drives:
            accept(engine, drive.trip.vehicle, batch_of(drive))

        start = time.monotonic()
        with serving_fleet(folder) as (url, server):
            with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {user}"}, timeout=60) as client:
                measure(client, server, requests, start)
                new = drives[0]._replace(trip=replace(drives[0].trip, id="new"))
                accept(engine, new.trip.vehicle, batch_of(new))
                wall, _ = timed(client, server, SearchRequest(like={"trip": "new", "time": new.trip.start + 5}))
                print(f"an upload through another process is found after {wall:.0f} ms")
            peak_kib = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1])
            print(f"the server's peak memory: {peak_kib * 1024 / 1e6:.0f} MB; load average {os.getloadavg()[0]:.1f}")


def measure(client: httpx.Client, server: subprocess.Popen, requests: Sequence[SearchRequest], start: float) -> None:
    timed(client, server, requests[0])
    print(f"first answer {time.monotonic() - start:.1f} s after the start, with {cpu_seconds(server):.1f} s of CPU")
    filtered = [request.model_copy(update={"filters": filters}) for request in requests for filters in FILTERS]
    times = np.array([timed(client, server, request) for request in filtered])
    for name, (median, p95) in zip(("wall", "server CPU"), np.quantile(times, [0.5, 0.95], axis=0).T, strict=True):
        print(f"HTTP with filters, {name}: median {median:.1f} ms, p95 {p95:.1f} ms")


def timed(client: httpx.Client, server: subprocess.Popen, request: SearchRequest) -> tuple[float, float]:
    """Wall time and the server's CPU time, in ms."""
    time.sleep(PAUSE_S)
    cpu, start = cpu_seconds(server), time.monotonic()
    client.post("/api/v1/search", json=request.model_dump(exclude_defaults=True)).raise_for_status()
    return 1000 * (time.monotonic() - start), 1000 * (cpu_seconds(server) - cpu)
