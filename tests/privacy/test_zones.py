"""Judged by what the vehicle sends, and not by what the server shows of it."""

import numpy as np
import pytest

from edge_agent.behavior.segments import segment
from edge_agent.config import Config
from edge_agent.config.zones import Zone
from edge_agent.fleet.api import uploads
from edge_agent.protocol.batch import Batch
from edge_agent.protocol.envelope import unpack
from edge_agent.protocol.veil import PLACELESS, Veil, clearance
from edge_agent.records import Event, Ticks
from edge_agent.store.clips import clip_file
from edge_agent.store.privacy import remember_settings
from edge_agent.vocabulary import MISSING
from tests.fleet.support import MONDAY
from tests.waiting import wait_for

HOME = Zone(latitude=50, longitude=8, radius=300)
STEP = 1e-5  # degrees north each tick, so the zone ends at tick 270


@pytest.fixture
def sent(monkeypatch):
    batches, accept = [], uploads.accept

    def overhear(engine, vehicle, body, *rest):
        batches.append(unpack(body, Batch))
        return accept(engine, vehicle, body, *rest)

    monkeypatch.setattr(uploads, "accept", overhear)
    return batches


def leave_home(car, trip="a", first=0, count=1000, first_fix=0, **settings):
    ticks = np.arange(first, first + count)
    placed = np.where(ticks >= first_fix, 1, np.nan)
    signals = {"latitude": (50 + ticks * STEP) * placed, "longitude": 8 * placed, "heading": 0.0, "yaw_rate": 1.0}
    reckoned = np.where(ticks < first_fix, ticks, np.nan)
    signals |= {"east": reckoned, "north": reckoned, "odometer": 7.0, "speed": 11.1}
    events = [Event(tick, "impact", 1, 3, 50 + tick * STEP, 8) for tick in (100, 800) if tick in ticks]
    return car.drive(trip, count, signals=signals, events=events, **settings)


def is_outside(points):
    return (clearance([HOME], np.array(points, float).reshape(-1, 2)) > 0).all()


def assert_nothing_of_home(batches):
    parts = [part for batch in batches for part in batch.parts]
    segments = [one for part in parts for one in part.segments.table().records()]
    assert all(one.geographic and is_outside(one.path) for one in segments)
    assert any(one.path for one in segments)
    assert all(one.distance == 0 and one.action == MISSING for one in segments if one.first_tick < 265)
    for part in parts:
        assert (part.unpacked_timeline().action[: max(265 - part.first_tick, 0) // 2] == MISSING).all()
    assert {event.tick: event.latitude for part in parts for event in part.events} == {100: None, 800: 50.008}
    delivered = Ticks.join([delivery.ticks() for batch in batches for delivery in batch.deliveries])
    assert (delivered.numbers > 270).all()
    unplaced = np.isnan(delivered.signal("latitude"))
    assert all(np.isnan(delivered.signal(name)[unplaced]).all() for name in delivered.signals.keys() - set(PLACELESS))
    return delivered


@pytest.mark.parametrize("first_fix", [0, 400])
def test_a_fleets_zone_holds_from_a_vehicles_very_first_batch(sqlite_desk, car, sent, first_fix):
    fleet = sqlite_desk.fleet
    leave_home(car, first_fix=first_fix)
    sqlite_desk.call("PATCH", "privacy", {"zones": [HOME.model_dump() | {"name": "driver-1's house"}]})
    car.sync(fleet)
    sqlite_desk.call("POST", "requests", {"moments": [{"trip": "a"}]})
    car.sync(fleet)
    assert assert_nothing_of_home(sent).signal("odometer")[-1] == 7
    assert sqlite_desk.call("GET", "privacy")["unaware"] == []
    assert "driver-1" not in str(car.store.db.execute("SELECT * FROM fleet_orders").fetchall())
    assert car.store.ticks(car.store.trip("a")).numbers[0] == 0
    assert fleet.http.get("/api/v1/privacy").status_code == 403


def test_a_vehicles_own_zone_holds_for_a_growing_trip_and_without_its_file(sqlite_fleet, car, sent):
    remember_settings(car.store, Config(zones=(HOME,)), own=True)
    remember_settings(car.store, Config(), own=False)
    for first in range(0, 1000, 125):
        leave_home(car, first=first, count=125, closed=first == 875)
        car.sync(sqlite_fleet)
    assert_nothing_of_home(sent)


def test_a_new_zone_is_taken_out_of_what_the_server_has(desk, car):
    fleet = desk.fleet
    leave_home(car)
    car.sync(fleet)
    request = desk.call("POST", "requests", {"moments": [{"trip": "a"}]})["id"]
    car.sync(fleet)
    area = {"west": 7.9, "east": 8.1, "south": 49.9, "north": 50.002}
    search = {"query": "action=left,right,straight", "filters": {"area": area}}
    assert desk.call("POST", "search", search)
    desk.call("PATCH", "privacy", {"zones": [HOME.model_dump()]})
    wait_for(lambda: not desk.call("GET", "privacy")["scrubbing"])
    assert all(is_outside(one["path"]) for one in fleet.items("trips/a/segments"))
    assert [event["latitude"] for event in fleet.items("events")] == [None, 50.008]
    assert [alert["latitude"] for alert in fleet.items("alerts") if alert["time"] == MONDAY + 10] == [None]
    assert desk.call("POST", "search", search) == []
    table = fleet.http.get(f"/api/v1/requests/{request}/stretches/1/ticks.csv").text
    assert "50.001" not in table
    assert "50.009" in table


def test_a_zone_for_one_vehicle_reaches_no_other(sqlite_desk, car):
    sqlite_desk.fleet.config("van")
    sqlite_desk.call("PATCH", "privacy", {"zones": [HOME.model_dump() | {"vehicles": ["van"]}]})
    sqlite_desk.call("PATCH", "privacy", {"zones": [HOME.model_dump() | {"vehicles": ["vna"]}]}, status=404)
    car.sync(sqlite_desk.fleet)
    assert not car.store.db.execute("SELECT * FROM fleet_orders").fetchall()


def test_video_comes_only_on_an_audited_request_and_never_from_near_a_zone(desk, car):
    fleet = desk.fleet
    leave_home(car)
    for first in (300, 750):
        (file := clip_file(car.path, "a", first, first + 99, "impact")).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b"film %d" % first)
    desk.call("PATCH", "privacy", {"zones": [HOME.model_dump()]})
    car.sync(fleet)
    ask = {"trip": "a", "reason": "claim 12"}
    assert fleet.http.post("/api/v1/videos", json=ask | {"time": MONDAY + 80}).status_code == 403
    desk.call("POST", "videos", ask | {"time": MONDAY + 80, "reason": " "}, status=422)
    near, none, far = (desk.call("POST", "videos", ask | {"time": MONDAY + time})["id"] for time in (35, 60, 80))
    car.sync(fleet)
    states = {one["id"]: f"{one['state']} {one['detail']}" for one in desk.call("GET", "videos")["items"]}
    assert states[near].startswith("refused the vehicle was in or near")
    assert states[none].startswith("refused the vehicle has no video")
    assert fleet.http.get(f"/api/v1/videos/{far}").status_code == 403
    headers = {"Authorization": f"Bearer {desk.token}"}
    assert fleet.http.get(f"/api/v1/videos/{far}", headers=headers).content == b"film 750"
    assert (len(desk.audited("video.request")), desk.audited("export.video")) == (3, [("boss", "a")])


@pytest.mark.parametrize("seed", range(20))
def test_no_line_of_any_route_crosses_a_zone(seed):
    random = np.random.default_rng(seed)
    walk = np.cumsum(np.exp(1j * np.cumsum(random.normal(0, 0.03, 3000)))) * 2e-5
    longitude, latitude = (179.99 + walk.real + 180) % 360 - 180, 60 * random.random() + walk.imag
    zones = [
        Zone(latitude=latitude[at], longitude=longitude[at], radius=10 + at / 20) for at in random.integers(0, 3000, 3)
    ]
    lost = np.repeat(random.random(30) < 0.3, 100)
    signals = {"longitude": np.where(lost, np.nan, longitude), "latitude": np.where(lost, np.nan, latitude)}
    ticks = Ticks(np.arange(3000), signals | {"speed": np.full(3000, 22.0)})
    veil = Veil(zones, segments := segment(ticks))
    for path in (np.array(one.path) for one in veil.segments(segments) if one.path):
        assert (clearance(zones, path[:-1], path[1:]) > 0).all()
    kept = veil.ticks(ticks)
    assert not (clearance(zones, np.column_stack([kept.signal("longitude"), kept.signal("latitude")])) <= 0).any()
