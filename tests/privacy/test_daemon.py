"""The real daemon, with a receiver on a pseudo-terminal, its display and a fleet."""

import io
import json
import re
import threading
import zipfile

import httpx
import pytest

from edge_agent.fleet.schema import now
from edge_agent.simulation.rig import Port
from edge_agent.simulation.serial import nmea_sentences
from edge_agent.store import Store
from tests.daemon.bench import daemon
from tests.fleet.support import bearer
from tests.waiting import wait_for


@pytest.fixture
def gps():
    port, stop = Port(), threading.Event()
    port.speed, port.latitude = 0, 49.0

    def talk():
        while not stop.wait(0.1):
            port.latitude += port.speed / 1_111_950
            port.send(nmea_sentences(now(), port.latitude, 8.4, port.speed, 0))

    (thread := threading.Thread(target=talk)).start()
    yield port
    stop.set()
    thread.join()
    port.close()


def test_a_bundle_asked_for_with_a_new_zone_and_a_private_trip_give_no_position(sqlite_desk, gps, tmp_path):
    desk, fleet = sqlite_desk, sqlite_desk.fleet
    text = f'[gps]\nport = "{gps.path}"\nbaud = 115200\n[raw]\n[display]\nport = 0\n'
    text += f'[sync]\nserver = "{fleet.url}"\ntoken_file = "{fleet.config().token_file}"\ninterval = 0.2\n'
    with daemon(tmp_path, text, 1), httpx.Client(trust_env=False, timeout=60) as display:
        display.base_url = wait_for(lambda: re.search(r"display on (\S+)\s", (tmp_path / "agent.log").read_text()))[1]

        def state():
            with display.stream("GET", "/live") as frames:
                return json.loads(next(frames.iter_lines()).removeprefix("data: "))["state"]

        def bundle():
            path = f"/api/v1/bundles/{desk.call('POST', 'bundles', {'vehicle': 'car'})['id']}"
            wait_for(lambda: desk.call("GET", "bundles")["items"][0]["state"] == "ready")
            return zipfile.ZipFile(io.BytesIO(fleet.http.get(path, headers=bearer(desk.token)).content)).namelist()

        desk.call("PUT", "roster", {"drivers": ["driver-1"]})
        wait_for(lambda: state()["drivers"] == ["driver-1"])
        assert "Will record driving, position" in str(state()["notices"])
        wait_for(lambda: "sample.raw" in bundle())
        desk.call("PATCH", "privacy", {"zones": [{"latitude": 49, "longitude": 8.4}]})
        assert "sample.raw" not in bundle()
        desk.call("PATCH", "privacy", {"zones": []})
        switch = {"do": "switch", "name": "private", "on": True}
        wait_for(lambda: display.post("/command", json=switch).status_code == 202)
        wait_for(lambda: state()["controls"]["private"]["on"])
        gps.speed = 10
        wait_for(lambda: any(trip["distance"] > 10 for trip in fleet.items("trips")))
        assert "sample.raw" not in bundle()
    with Store(tmp_path / "agent.db") as store:
        assert store.db.execute("SELECT count(speed) > 0, count(latitude) FROM ticks").fetchone() == (1, 0)
    assert not list(tmp_path.glob("raw/*"))
