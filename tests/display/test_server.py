import json
import socket
from urllib.parse import urlsplit

import httpx
import pytest

from edge_agent.errors import UserError
from edge_agent.web.display.app import MAX_WATCHERS
from tests.display.car import Car
from tests.waiting import wait_for

TOKEN = "a-token-of-enough-length"


def next_frame(url, **options):
    with httpx.stream("GET", url + "/live", timeout=30, **options) as reply:
        return json.loads(next(reply.iter_lines()).removeprefix("data: "))


def command(car, **asked):
    return httpx.post(car.url + "/command", json=asked, timeout=30).status_code


def stuck_browser(car):
    stuck = socket.socket()
    stuck.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    stuck.connect(("127.0.0.1", urlsplit(car.url).port))
    stuck.sendall(b"GET /live HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert stuck.recv(12) == b"HTTP/1.1 200"
    return stuck


@pytest.mark.parametrize("path", ["/", "/live", "/trip", "/display/main.js"])
def test_other_host_names_and_origins_are_refused(car, path):
    for headers in ({"Host": "example.test"}, {"Origin": "http://example.test"}, {"Sec-Fetch-Site": "cross-site"}):
        assert httpx.get(car.url + path, headers=headers).status_code == 403
        assert httpx.post(car.url + "/command", json={"do": "bookmark"}, headers=headers).status_code == 403


def test_with_a_token_file_everything_needs_the_token(start, tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\r\n")
    car = start(token_file=tmp_path / "token")
    assert {httpx.get(car.url + path).status_code for path in ("/", "/live", "/trip", "/?token=wrong")} == {401}
    assert command(car, do="bookmark") == 401
    assert next_frame(car.url, cookies=httpx.get(f"{car.url}/?token={TOKEN}").cookies)["parked"]


def test_a_short_token_is_refused(tmp_path, monkeypatch):
    (tmp_path / "token").write_text("1234")
    with pytest.raises(UserError, match="at least 16"):
        Car(tmp_path, {"token_file": tmp_path / "token"}, monkeypatch)


def test_only_a_bookmark_is_taken_while_moving(car):
    assert command(car, do="bookmark") == 409
    car.hold(3, speed=10)
    assert (
        command(car, do="driver", name="driver-1") == command(car, do="switch", name="proving_ground", on=True) == 409
    )
    assert command(car, do="bookmark") == 202
    wait_for(lambda: any(event.kind == "bookmark" for event in car.trips()[0][1]))


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"[]",
        b"\xff",
        b"[" * 1500,
        b'{"do": "driver", "name": "driver-3"}',
        b'{"do": "driver", "name": []}',
        b" " * 3000,
    ],
)
def test_bad_commands_are_refused(car, body):
    assert httpx.post(car.url + "/command", content=body).status_code in (400, 413)
    assert car.agent.driver is None


def test_stuck_browsers_hold_up_neither_the_loop_nor_another_browser_nor_the_stop(car, caplog):
    car.health["GPS"] = "x" * 200_000  # frames so large that every buffer fills at once
    car.hold(3, speed=10)
    stuck = [stuck_browser(car) for _ in range(MAX_WATCHERS + 2)]
    turns = car.turns
    wait_for(lambda: car.turns > turns + 10)
    before = car.agent.trip.last_tick
    assert next_frame(car.url)["tick"]["number"] >= before
    car.display.stop()
    wait_for(lambda: not car.display._thread.is_alive())
    assert not [line for line in caplog.records if line.levelname == "ERROR"]
    for one in stuck:
        one.close()


def test_a_taken_port_costs_only_the_display_until_it_is_free(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("edge_agent.daemon.display.RETRY_S", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        car = Car(tmp_path, {"port": (port := taken.getsockname()[1])}, monkeypatch)
        car.hold(2, speed=10)
        wait_for(lambda: "trying again" in caplog.text)
        assert car.trips()

    def answers():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_for(answers)
    assert httpx.get(f"http://127.0.0.1:{port}", timeout=30).status_code == 200
    car.display.stop()
