"""Alerts, and webhooks to a receiver of our own on loopback."""

import hashlib
import hmac
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from edge_agent.daemon.backlog import Backlog, Entry
from edge_agent.fleet import webhooks
from edge_agent.pipeline import Progress
from edge_agent.protocol.batch import Batch, Health
from edge_agent.protocol.envelope import pack
from edge_agent.records import Event, Trip
from tests.fleet.support import MONDAY
from tests.waiting import wait_for


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.calls.append((self.path, body, self.headers["X-Edge-Agent-Signature"]))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200, "confidential")
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(b"confidential")

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.calls, server.statuses, server.url = [], [], f"http://127.0.0.1:{server.server_port}/hook/key"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


def test_each_alert_is_signed_retried_and_announced_once(desk, car, receiver, monkeypatch):
    monkeypatch.setattr(webhooks, "FIRST_RETRY_S", 0)
    fleet, receiver.statuses = desk.fleet, [500]
    secret = desk.call("POST", "webhooks", {"url": receiver.url})["secret"]
    events = [Event(10, "impact", 1, 3, 50, 8), Event(50, "harsh_braking", 1, 0.8), Event(90, "harsh_braking", 1, 0.5)]
    car.drive("a", events=events, driver="driver-1")
    car.sync(fleet)
    car.relabel("a")
    car.sync(fleet)
    for number, state in enumerate(["ok", "no data", "no data", "ok"]):
        fleet.post(pack(Batch(source=str(number), health=Health(agent="1", devices={"GPS": state}))))
    for _ in range(2):
        desk.call("PUT", "alerts/silence", {"hours": 1e-9})
    wait_for(lambda: len(receiver.calls) == 5)
    taken = {(message := json.loads(body))["kind"]: message for _, body, _ in receiver.calls[1:]}
    assert taken == {alert["kind"]: alert for alert in fleet.items("alerts")}
    assert len(fleet.items("alerts")) == 4
    assert [taken["impact"][name] for name in ("trip", "time", "latitude")] == ["a", MONDAY + 1, 50]
    assert (taken["severe_event"]["text"], taken["failing_sensor"]["sensor"]) == ("car: severe braking", "GPS")
    for _, body, signature in receiver.calls:
        assert signature == "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()


def test_only_the_status_of_an_answer_comes_back_and_no_redirect_is_followed(sqlite_desk, receiver):
    assert sqlite_desk.fleet.http.post("/api/v1/webhooks", json={"url": receiver.url}).status_code == 403
    for url in ("", receiver.url.replace("http", "ftp"), receiver.url.replace("//", "//user:word@")):
        sqlite_desk.call("POST", "webhooks", {"url": url}, status=400)
    hook, receiver.statuses = sqlite_desk.call("POST", "webhooks", {"url": receiver.url})["id"], [307]
    answers = [sqlite_desk.call("POST", f"webhooks/{hook}/test") for _ in range(2)]
    assert [answer["problem"] for answer in answers] == ["HTTP 307", None]
    assert [path for path, _, _ in receiver.calls] == ["/hook/key"] * 2
    shown = str([answers, sqlite_desk.call("GET", "webhooks"), sqlite_desk.call("GET", "audit")])
    assert "confidential" not in shown
    assert "/hook/key" not in shown


@pytest.mark.parametrize(
    ("kind", "value", "proving_ground", "at_once"),
    [
        ("impact", 3, True, True),
        ("swerving", 0.8, False, True),
        ("swerving", 0.8, True, False),
        ("swerving", 0.5, False, False),
    ],
)
def test_a_severe_event_wakes_the_uploader(car, kind, value, proving_ground, at_once):
    backlog = Backlog(None)
    backlog.add(
        [Entry([Progress(Trip("a", MONDAY, proving_ground=proving_ground), events=[Event(0, kind, 1, value)])])]
    )
    assert backlog.commit(car.store, retrying=False) == at_once
