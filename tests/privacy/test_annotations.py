"""Tags, reassignment, disputes, scores, user-defined events, and searching by them."""

import json

import numpy as np
import pytest

from edge_agent.errors import UserError
from edge_agent.fleet.schema import now
from edge_agent.protocol.conditions import Condition
from edge_agent.records import Event, Ticks
from edge_agent.web.display.summary import latest_trip
from tests.fleet.support import MONDAY, bearer
from tests.fleet.test_commands import run

TICKS = Ticks(np.arange(4), {"speed": np.array([0, 10, 20, np.nan]), "ABS.active": np.array([0, 1, 0, 1.0])})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Speed>50km/h", "0010"),
        ("not speed > 50 km/h", "1100"),
        ("speed != 10", "1010"),
        ("ABS.active OR speed >= 20", "0111"),
        ('not ("ABS.active" and speed < 5) and abs(speed) > -1', "1110"),
        ("speed = 0 or speed = 10 and not ABS.active", "1000"),
        ("not missing", "0000"),
    ],
)
def test_conditions(text, expected):
    assert "".join(str(int(flag)) for flag in Condition(text).holds(TICKS)) == expected


@pytest.mark.parametrize(
    "text",
    ["", "1 > 0", "speed >", "speed 5", "(speed", "speed > 1 g", "latitude > 50", "print(1)", "speed > 1,5", "(" * 400],
)
def test_anything_else_is_refused(text):
    with pytest.raises(UserError):
        Condition(text)


def found(fleet, query):
    return [(hit["trip"], hit["time"]) for hit in fleet.get("search", query=query, top=100)]


def test_a_users_event_is_found_in_old_trips_searched_changed_and_removed(desk, car):
    fleet, ticks = desk.fleet, np.arange(1000)
    active = ((ticks >= 300) & (ticks < 330)) | ((ticks >= 700) & (ticks < 705))
    car.drive("a", 1000, signals={"abs_on": active * 1.0}, events=[Event(500, "impact", 1, 3)], driver="driver-1")
    car.sync(fleet)
    rule = {"name": "skid", "when": "abs_on and speed > 30 km/h", "seconds": 1}
    desk.call("PUT", "rules", {"rules": [rule | {"when": "speed >"}]}, status=422)
    desk.call("PUT", "rules", {"rules": [rule, {"name": "typo", "when": "sped > 1"}]})
    car.sync(fleet)
    assert [(one["time"], one["duration"]) for one in fleet.items("events", kind="skid")] == [(MONDAY + 30, 3)]
    assert fleet.get("rules")["remarks"] == {"car": "it has never logged sped"}
    assert found(fleet, "event=skid,impact") == [("a", MONDAY + 48), ("a", MONDAY + 28)]
    assert {26 <= time - MONDAY <= 33 for _, time in found(fleet, "event=skid action=left,right,straight")} == {True}
    assert "unknown event 'skd'; did you mean event=skid?" in fleet.http.get("/api/v1/search?query=event%3Dskd").text
    assert fleet.http.get("/review/search", params={"query": "event=skid"}).json()["moments"][0]["tick"] == 280
    stranger = bearer(fleet.token(user="driver-2", role="driver"))
    assert fleet.http.get("/api/v1/search", params={"query": "event=skid"}, headers=stranger).json() == []
    assert fleet.get("drivers/profile", name="driver-1")["events"] == {"impact": 1}
    desk.call("PUT", "rules", {"rules": [rule | {"when": "abs_on = 0 and speed > 1", "seconds": 35}]})
    car.sync(fleet)
    assert [one["time"] for one in fleet.items("events", kind="skid")] == [MONDAY + 33]
    desk.call("PUT", "rules", {"rules": []})
    car.sync(fleet)
    assert [one["kind"] for one in fleet.items("events")] == ["impact"]


def test_a_database_is_searched_by_event_or_by_condition(car):
    car.drive("a", 600, signals={"brake": (np.arange(600) // 100 == 2) * 50.0}, events=[Event(500, "impact")])
    for words, second in ((["event=impact"], 48), (["--when", "brake > 20"], 18)):
        assert [hit["time"] for hit in json.loads(run("search", *words, "--db", car.path, "--json"))] == [
            MONDAY + second
        ]
    assert "unknown signal 'brak'" in run("search", "--when", "brak > 20", "--db", car.path, ok=False)


def test_tags_come_from_the_vehicle_of_the_time_or_by_hand(desk, car):
    fleet = desk.fleet
    car.sync(fleet)
    desk.call("PUT", "vehicles/tags", {"tags": ["Winter", "build/4.2"]}, name="car")
    car.drive("before", start=now() - 100, clock="gps")
    car.drive("since", start=now() + 1, clock="gps")
    car.sync(fleet)
    desk.call("PUT", "trips/before/tags", {"tags": ["two words"]}, status=422)
    desk.call("PUT", "trips/before/tags", {"tags": ["autumn"]})
    car.relabel("before")
    car.sync(fleet)
    assert [trip["tags"] for trip in fleet.items("trips")] == [["build/4.2", "winter"], ["autumn"]]
    assert [trip["id"] for trip in fleet.items("trips", tag="Winter")] == ["since"]
    assert {trip for trip, _ in found(fleet, "tag=Autumn action=left,right,straight")} == {"before"}


def test_a_reassignment_outlasts_a_new_upload_and_reaches_the_vehicle(desk, car):
    fleet = desk.fleet
    car.drive("a", driver="driver-1")
    car.sync(fleet)
    assert fleet.http.put("/api/v1/trips/a/driver", json={"driver": "driver-2"}).status_code == 403
    desk.call("PUT", "trips/a/driver", {"driver": "driver-2"})
    fleet.upload("car", trip := car.store.trip("a"), car.store.timeline(trip))
    assert {hit["driver"] for hit in fleet.get("search", query="action=left,right,straight")} == {"driver-2"}
    desk.call("POST", "erasures", {"driver": "driver-1", "force": True})
    car.sync(fleet)
    assert car.store.trip("a").driver == fleet.get("trips/a")["driver"] == "driver-2"


def test_a_disputed_event_stops_counting_and_scores_can_be_switched_off(desk, car):
    fleet = desk.fleet
    car.drive("a", 10_000, driver="driver-1", events=[Event(tick, "harsh_braking", 1, 0.5) for tick in (100, 900)])
    car.sync(fleet)

    def standing():
        car.sync(fleet)
        profile = fleet.get("drivers/profile", name="driver-1")
        scores = fleet.http.get("/review/trips/a").json()["score"]["value"], latest_trip(car.path, None)["score"].value
        return *scores, profile["events"]["harsh_braking"], bool(profile["place"])

    assert standing() == (90, 90, 2, True)
    event, path = {"time": MONDAY + 10, "kind": "harsh_braking"}, "/api/v1/trips/a/disputes"
    own, other = (bearer(fleet.token(user=name, role="driver")) for name in ("driver-1", "driver-2"))
    assert fleet.http.post(path, json=event, headers=other).status_code == 404
    assert fleet.http.post(path, json=event | {"reason": "a deer"}, headers=own).status_code == 204
    car.relabel("a")
    assert standing() == (95, 95, 1, True)
    assert [one["disputed"] for one in fleet.items("events")] == [True, False]
    assert fleet.http.get("/api/v1/disputes", headers=other).json()["items"] == []
    assert fleet.http.delete(path, params=event).status_code == 403
    desk.call("DELETE", "trips/a/disputes", **event)
    assert standing() == (90, 90, 2, True)
    desk.call("PATCH", "privacy", {"scores": False})
    assert standing() == (None, None, 2, False)
