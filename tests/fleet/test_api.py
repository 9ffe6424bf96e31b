import re
import subprocess
import sys
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from edge_agent.vocabulary import ACTIONS, color_name
from tests.fleet.support import MONDAY, Vehicle

WEEK = 7 * 86_400
SCHEMATHESIS_CONFIG = """
[[operations]]  # OpenAPI cannot describe the query language, so a search may refuse text that fits the schema
include-path = "/api/v1/search"
checks.positive_data_acceptance.enabled = false

[[operations]]  # nor a condition
include-path = "/api/v1/rules"
checks.positive_data_acceptance.enabled = false

[[operations]]  # made-up addresses must never be called, whatever the token may do
include-path-regex = "^/api/v1/webhooks"
enabled = false

[[operations]]  # nor can it describe a code
include-path = "/api/v1/enrollment"
checks.positive_data_acceptance.enabled = false
"""


def test_schemathesis_finds_no_fault(fleet, car, tmp_path):
    car.drive("0", events=["unusual"], driver="0")  # the value that generated requests try first
    car.sync(fleet, "0")
    (tmp_path / "schemathesis.toml").write_text(SCHEMATHESIS_CONFIG)
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{fleet.url}/openapi.json", "--no-color"]
    command += ["--max-examples", "10", "--seed", "1", "--phases", "examples,coverage,fuzzing"]
    command += ["--header", f"Authorization: {fleet.http.headers['Authorization']}"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert int(re.search(r"Tested: (\d+)", result.stdout)[1]) >= 20


def test_pages_neither_repeat_nor_skip_while_uploads_arrive(fleet, car):
    for number in range(7):
        car.drive(f"trip-{number}", 20, start=MONDAY + 0.1 * (number // 2), events=["a", "b"], driver=f"d{number % 3}")
    car.sync(fleet)
    first = fleet.get("trips", limit=3)
    car.drive("newest", start=MONDAY + WEEK)
    car.sync(fleet)
    rest = fleet.items("trips", limit=3, cursor=first["next"])
    assert [trip["id"] for trip in first["items"] + rest] == [f"trip-{number}" for number in range(6, -1, -1)]
    assert len(fleet.items("events", limit=3)) == 14
    assert len(fleet.items("events", kind="a", driver="d0")) == 3
    assert [driver["name"] for driver in fleet.items("drivers", limit=2)] == ["d0", "d1", "d2"]
    assert [trip["id"] for trip in fleet.items("trips", since="2026-01-06")] == ["newest"]
    assert len(fleet.items("trips", until="2026-01-12T01:00:00+01:00")) == 7
    assert len(fleet.items("trips", until="2026-01-12T00:00:00-01:00")) == 8
    assert fleet.http.get("/api/v1/trips", params={"since": "20260106"}).status_code == 422
    assert fleet.http.get("/api/v1/trips", params={"cursor": "WzFd"}).status_code == 404


def test_a_trips_timeline_and_segments(sqlite_fleet, car):
    trip = car.drive("a", 300)
    car.sync(sqlite_fleet)
    segments = sqlite_fleet.items("trips/a/segments", limit=4)
    expected = [(trip.time(one.first_tick), color_name(one.color)) for one in car.store.segments(trip)]
    assert [(one["time"], one["color"]) for one in segments] == expected
    timeline = sqlite_fleet.get("trips/a/timeline")
    steps = [run["label"] for run in timeline["action"] for _ in range(round(run["duration"] * 5))]
    assert steps == [ACTIONS[code] for code in car.store.timeline(trip).action]
    assert timeline["attention"] == []


def test_profiles(fleet, car, tmp_path):
    hostile = "driver / o'one; --"

    def drive(vehicle, name, driver, week, brakings, lead):
        events = ["harsh_braking"] * brakings + ["bookmark"]
        vehicle.drive(
            name, 100, driver=driver, start=MONDAY + week * WEEK, events=events, signals={"lead_distance": lead}
        )
        vehicle.store.db.execute("UPDATE trips SET distance = 20000")

    drive(car, "a1", hostile, 0, 4, 20)
    drive(car, "a2", hostile, 2, 2, 30)
    drive(car, "unknown", None, 2, 9, 5)
    car.sync(fleet)
    with Vehicle(tmp_path / "van.db") as van:
        drive(van, "b", "driver-2", 0, 1, 10)
        van.drive("short", driver="driver-3", start=12.0)
        van.sync(fleet, "van")
    profile = fleet.get("drivers/profile", name=hostile)
    assert (profile["trips"], profile["kilometres"], profile["total_events_per_100km"]) == (2, 40, 15)
    assert profile["events_per_100km"] == {"harsh_braking": 15, "bookmark": 5}
    assert sum(profile["behavior_seconds"]["intention"].values()) == pytest.approx(20)
    assert profile["following"] == {"seconds": 20, "distance": 25, "headway": 2.5}
    weeks = [(week["monday"], week["total_events_per_100km"]) for week in profile["weeks"]]
    assert (weeks, profile["trend"]) == ([("2026-01-05", 20), ("2026-01-19", 10)], -5)
    assert profile["place"]["total_events_per_100km"] == {"rank": 2, "of": 2, "fleet_median": 10}
    assert profile["place"]["following.headway"] == {"rank": 1, "of": 2, "fleet_median": 1.75}
    assert fleet.get("drivers/profile", name=hostile, since="2026-01-12")["total_events_per_100km"] == 10
    short = fleet.get("drivers/profile", name="driver-3")
    assert (short["place"], short["weeks"], short["trend"], short["following"]) == ({}, [], None, None)
    assert fleet.get("vehicles/profile", name="car")["events"]["harsh_braking"] == 15
    assert fleet.http.get("/api/v1/drivers/profile", params={"name": "nobody"}).status_code == 404


def test_metrics(fleet, car):
    name = 'car "7"\\'
    car.drive("a", 300)
    car.sync(fleet, name)
    fleet.post(b"damaged", name)
    fleet.get("trips/a")
    families = text_string_to_metric_families(fleet.http.get("/metrics").text)
    values = {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}
    assert values["fleet_batches_total", "applied"] == values["fleet_batches_total", "damaged"] == 1
    assert values["fleet_requests_total", "read_trip", "200"] == 1
    assert (values["fleet_trips",], values["fleet_driving_seconds",]) == (1, 30)
    assert values["fleet_vehicle_backlog_seconds", name] == 0
