"""A fleet server on loopback, and a vehicle database with made-up trips."""

import secrets
import subprocess
import sys
import threading
from dataclasses import replace

import httpx
import numpy as np
import pytest

from edge_agent.behavior.segments import Segmenter, segment
from edge_agent.config.sync import SyncConfig
from edge_agent.fleet.database import open_database, reading
from edge_agent.fleet.library import find_trip
from edge_agent.fleet.pieces import read_pieces
from edge_agent.fleet.server import Listening, Server
from edge_agent.fleet.tokens import create_token
from edge_agent.protocol import UPLOAD_PATH
from edge_agent.protocol.batch import Batch
from edge_agent.protocol.envelope import pack
from edge_agent.records import Event, Ticks, Trip
from edge_agent.store import Store
from edge_agent.sync import sync_now
from edge_agent.vocabulary import ACTIONS, INTENTIONS, LABELS
from tests.fleet.parts import whole_trip

MONDAY = 1_767_571_200.0  # 5 January 2026


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


class Fleet:
    def __init__(self, folder, url=None, verify=False, **listening):
        self.folder, self.database_url = folder, url
        folder.mkdir(parents=True, exist_ok=True)
        self.engine = open_database(folder, url)
        self._listening, self._verify = Listening(**listening), verify

    def __enter__(self):
        ready = threading.Event()
        self._server = Server(self.engine, self._listening, lambda _: ready.set())
        self._thread = threading.Thread(target=self._server.run, daemon=True)
        self._thread.start()
        assert ready.wait(60)
        self.url = self._server.url
        headers = bearer(self.token(user="analyst"))
        self.http = httpx.Client(base_url=self.url, headers=headers, verify=self._verify, trust_env=False, timeout=60)
        return self

    def __exit__(self, *_):
        self.http.close()
        self._server.should_exit = True
        self._thread.join(60)
        self.engine.dispose()

    @property
    def options(self):
        return ["--database", self.database_url] if self.database_url else ["--data", self.folder]

    def token(self, vehicle=None, user=None, role="analyst"):
        return create_token(self.engine, "vehicle" if vehicle else role, vehicle or user)

    def config(self, vehicle="car", **settings):
        token_file = self.folder / f"{vehicle.encode().hex()}.token"
        if not token_file.exists():
            token_file.write_text(self.token(vehicle) + "\n")
        return SyncConfig(**{"server": self.url, "token_file": token_file, **settings})

    def post(self, body, vehicle="car"):
        token = self.config(vehicle).token_file.read_text().strip()
        return self.http.post(UPLOAD_PATH, content=body, headers=bearer(token))

    def upload(self, vehicle, trip, timeline, segments=(), events=()):
        batch = Batch(source=secrets.token_hex(8), parts=[whole_trip(trip, timeline, segments, events)])
        self.post(pack(batch), vehicle).raise_for_status()

    def get(self, path, **parameters):
        response = self.http.get(f"/api/v1/{path}", params=parameters)
        assert response.status_code == 200, response.text
        return response.json()

    def items(self, path, **parameters):
        page = self.get(path, **parameters)
        return page["items"] + (self.items(path, **parameters | {"cursor": page["next"]}) if page["next"] else [])


class ServerProcess:
    def __init__(self, *options):
        command = [sys.executable, "-m", "edge_agent", "fleet", "serve", *map(str, options)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    def __enter__(self):
        self.url = self.process.stdout.readline().split()[-1]
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        with self.process:
            self.process.kill()


class Vehicle:
    """Writes to its database as the daemon, `replay` and `relabel` do."""

    def __init__(self, path, seed=0):
        self.path, self.store = path, Store(path, create=True)
        self.random = np.random.default_rng(seed)
        self._segmenters = {}

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.store.__exit__(*error)

    def sync(self, fleet, vehicle="car", **settings):
        return sync_now(self.path, fleet.config(vehicle, **settings))

    def ticks(self, numbers, **signals):
        def runs(high):
            return self.random.integers(0, high, len(numbers)).repeat(17)[: len(numbers)]

        signals = {
            "speed": 10.0,
            "longitude": 8 + numbers * 1e-5,
            "latitude": 50 + np.sin(numbers / 90) * 1e-3,
        } | signals
        labels = {"color": runs(1 << 24), "action": runs(len(ACTIONS)), "intention": runs(len(INTENTIONS))}
        return Ticks(numbers, {name: value + np.zeros(len(numbers)) for name, value in signals.items()}, labels)

    def drive(self, trip_id, count=200, closed=True, events=(), signals=None, **header):
        """Starts the trip or carries on with it. An event is given as an Event, or as its kind."""
        known = {trip.id: trip for trip in self.store.trips()}
        trip = known.get(trip_id) or Trip(trip_id, **{"start": MONDAY + 1000 * len(known), **header})
        ticks = self.ticks(np.arange(count) + trip.last_tick + 1, **signals or {})
        segmenter = self._segmenters.setdefault(trip_id, Segmenter())
        segments = segmenter.process(ticks) + (self._segmenters.pop(trip_id).finish() if closed else [])
        trip = replace(trip, last_tick=trip.last_tick + count, distance=trip.distance + count, closed=closed)
        events = [
            Event(trip.last_tick, event, 1.5, 0.4, 50.0, 8.0) if isinstance(event, str) else event for event in events
        ]
        self.store.append(trip, ticks, segments, events)
        return trip

    def relabel(self, trip_id):
        trip = self.store.trip(trip_id)
        ticks = self.ticks(np.arange(trip.last_tick + 1))
        self.store.relabel(trip, ticks, segment(ticks), {"infer": "hindsight"})

    def remove(self, trip_id):
        with self.store.transaction():
            self.store.db.execute(
                "REPLACE INTO removed_trips SELECT id, revision + 1 FROM trips WHERE id = ?", [trip_id]
            )
            self.store.db.execute("DELETE FROM trips WHERE id = ?", [trip_id])
        self._segmenters.pop(trip_id, None)


def assert_same_segments(received, sent):
    assert len(received) == len(sent)
    for got, meant in zip(received, sent, strict=True):
        assert replace(got, speed=meant.speed, distance=meant.distance, path=meant.path) == meant
        assert (got.speed, got.distance) == pytest.approx((meant.speed, meant.distance), abs=0.051)
        assert len(got.path) == len(meant.path)
        assert np.abs(np.subtract(got.path, meant.path)).max(initial=0) <= (0.51e-5 if meant.geographic else 0.51)


def assert_holds(fleet, store, vehicle="car"):
    """The server has this database's trips, each once and whole, and no others from this vehicle."""
    summaries = {summary["id"]: summary for summary in fleet.items("trips", vehicle=vehicle)}
    assert summaries.keys() == {trip.id for trip in store.trips()}
    events = fleet.items("events", vehicle=vehicle, limit=1000)
    seconds = 0
    for trip in store.trips():
        names = ("start", "clock", "revision", "driver", "models", "duration", "closed")
        assert {name: summaries[trip.id][name] for name in names} == {name: getattr(trip, name) for name in names}
        assert summaries[trip.id]["distance"] == pytest.approx(trip.distance, abs=0.051)
        with reading(fleet.engine) as connection:
            timeline, segments = read_pieces(connection, find_trip(connection, trip.id, vehicle).key)
        expected = store.timeline(trip)
        assert all(np.array_equal(getattr(timeline, kind), getattr(expected, kind)) for kind in LABELS)
        assert_same_segments(segments.records(), store.segments(trip))
        received = [(event["time"], event["kind"], event["detail"]) for event in events if event["trip"] == trip.id]
        assert received == [(trip.time(event.tick), event.kind, event.detail) for event in store.events(trip)]
        seconds += (expected.action >= 0).sum() / 5
    if summaries:
        actions = fleet.get("vehicles/profile", name=vehicle)["behavior_seconds"]["action"]
        assert sum(actions.values()) == pytest.approx(seconds)
