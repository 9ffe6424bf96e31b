import json
import re

import pytest

from edge_agent.fleet.api.access import why_forbidden
from tests.fleet.support import MONDAY, Vehicle, bearer
from tests.fleet.test_commands import run
from tests.operating.support import Desk

OTHERS = ("secret-trip", "other-driver", "other-car", "nobodys")


@pytest.fixture
def two_drivers(fleet, car, tmp_path):
    """Gives a request by an analyst who has the driver's name, for the other driver's trip."""
    car.drive("own", 600, driver="driver-1", events=["harsh_braking"])
    car.drive("nobodys", 600)
    car.sync(fleet)
    with Vehicle(tmp_path / "other.db") as other:  # the same road and the same labels
        other.drive("secret-trip", 600, driver="other-driver", events=["impact"])
        other.sync(fleet, "other-car")
        body = {"moments": [{"trip": "secret-trip"}]}
        request = fleet.http.post("/api/v1/requests", json=body, headers=bearer(fleet.token(user="driver-1"))).json()[
            "id"
        ]
        other.sync(fleet, "other-car")
    return request


def routes(fleet):
    for path, methods in fleet.http.get("/openapi.json").json()["paths"].items():
        yield from ((method.upper(), path) for method in methods)
    for route in fleet._server.config.app.routes:
        if getattr(route, "path", "").startswith("/review"):
            yield from ((method, route.path) for method in route.methods - {"HEAD"})


def test_no_route_tells_a_driver_of_anyone_elses_trips(fleet, two_drivers):
    driver, tried = bearer(fleet.token(user="driver-1", role="driver")), 0
    common = {"query": "action=brake", "top": 200, "tick": 100, "last": 120, "label": "u_turn", "count": 50}
    for method, template in routes(fleet):
        for trip, more in (
            ("own", {}),
            ("secret", {}),
            ("s", {"name": "other-drive", "driver": "other-drive", "vehicle": "other-ca"}),
        ):
            values = {"trip": trip, "request_id": two_drivers, "table": "ticks"}
            path = re.sub(r"\{(\w+)[^}]*\}", lambda match: values.get(match[1], "1"), template)  # noqa: B023
            response = fleet.http.request(method, path, params=common | more, headers=driver)
            assert response.status_code < 500, path
            assert not any(word in response.text for word in OTHERS), (path, response.text)
            if (trip != "own" and "{trip}" in template) or "{request_id}" in template:
                assert not response.is_success, path
            tried += response.is_success
    assert tried > 25
    assert fleet.http.get("/api/v1/drivers/profile?name=other-driver", headers=driver).status_code == 403
    for path in ("trips?driver=other-driver", "events?vehicle=other-car", "requests"):
        assert fleet.http.get(f"/api/v1/{path}", headers=driver).json()["items"] == []


def test_a_driver_searches_and_downloads_their_own_trips(fleet, car, two_drivers, tmp_path):
    token, server = (
        run("fleet", "token", *fleet.options, "--user", "driver-1", "--role", "driver"),
        ["--server", fleet.url],
    )
    for question in (["action=brake"], ["--like", f"own@{MONDAY + 10}"]):
        hits = json.loads(run("search", *question, "--top", 500, "--json", *server, token=token))
        assert {hit["trip"] for hit in hits} == {"own"}
    assert "no trip" in run("search", "--like", f"secret-trip@{MONDAY}", *server, token=token, ok=False)
    body = {"query": "action=brake", "filters": {"drivers": ["driver-1", "other-driver"]}}
    assert fleet.http.post("/api/v1/search", json=body, headers=bearer(token)).status_code == 400
    assert "no trip" in run("fleet", "request", "secret-trip", *server, token=token, ok=False)
    request = run("fleet", "request", "own", *server, token=token)
    car.sync(fleet)
    assert run("fleet", "download", request, "--output", tmp_path, *server, token=token).endswith("ticks.csv")
    newcomer = fleet.token(user="driver-2", role="driver")
    assert json.loads(run("search", "action=brake", "--json", *server, token=newcomer)) == []


def test_a_plain_user_token_reads_and_does_not_administer(sqlite_fleet, car):
    fleet = sqlite_fleet
    car.drive("a")
    car.sync(fleet)
    token = run("fleet", "token", *fleet.options, "--user", "analyst-2")
    assert json.loads(run("search", "action=brake", "--json", "--server", fleet.url, token=token))
    areas = "invitations|tokens|audit|bundles|vehicles/(revocation|set-aside|reinstatement)"
    guarded = [
        (method, path)
        for method, path in routes(fleet)
        if re.match(f"/api/v1/({areas})", path) or (method == "POST" and "rollouts" in path)
    ]
    assert len(guarded) >= 14
    for method, path in guarded:
        assert fleet.http.request(method, path, headers=bearer(token)).status_code == 403, path


def test_a_new_route_is_closed_to_drivers_and_vehicles():
    for path in ("/api/v1/new", "/api/v1/trips/a/new", "/review/new", "/metrics", "/api/v1/vehicles"):
        assert why_forbidden("driver", "GET", path)
        assert why_forbidden("vehicle", "GET", path)
        assert not why_forbidden("analyst", "GET", path)


def test_exports_deletions_and_token_changes_are_audited(fleet, two_drivers, tmp_path):
    desk = Desk(fleet)
    desk.run("download", two_drivers, "--output", tmp_path)
    desk.call("DELETE", f"requests/{two_drivers}")
    token = desk.call("POST", "tokens", {"name": "driver-2", "role": "driver"})["token"]
    desk.call("DELETE", f"tokens/{token.split('_')[1]}")
    assert fleet.http.get("/api/v1/trips", headers=bearer(token)).status_code == 401
    run("fleet", "backup", *fleet.options, tmp_path / "backup.db")
    assert ("boss", two_drivers) in desk.audited("export.table")
    assert desk.audited("request.") == [("boss", two_drivers), ("driver-1", two_drivers)]
    assert desk.audited("token.")[:2] == [("boss", "driver-2")] * 2
    log = run("fleet", "audit", *fleet.options)
    assert "(console)  export.backup" in log.splitlines()[-1]
    assert token.split("_", 2)[2] not in log
    assert run("fleet", "audit", *fleet.options, "--since", "2100-01-01") == ""
    assert json.loads(run("fleet", "audit", *fleet.options, "--action", "token.r", "--json"))["subject"] == "driver-2"
