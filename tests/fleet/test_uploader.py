import socket

import pytest

from edge_agent.config.sync import SyncConfig
from edge_agent.fleet import server
from edge_agent.protocol.batch import Batch
from edge_agent.protocol.envelope import unpack
from edge_agent.store.outbox import Outbox
from edge_agent.sync import Uploader, client
from edge_agent.sync.exchange import OUT_OF_TOUCH_S, BudgetError
from edge_agent.sync.schedule import Schedule
from edge_agent.sync.uploader import LONGEST_RETRY_S, backoff
from tests.fleet.proxy import Proxy
from tests.fleet.support import assert_holds
from tests.waiting import wait_for


def test_backoff_doubles_with_jitter_up_to_a_ceiling():
    for failures, longest in [(1, 5), (2, 10), (5, 80), (9, LONGEST_RETRY_S), (100_000, LONGEST_RETRY_S)]:
        waits = {backoff(failures, 5) for _ in range(50)}
        assert len(waits) == 50
        assert longest / 2 <= min(waits) < max(waits) <= longest
    assert backoff(1, 5, at_least=60) > 60


def test_the_daemons_uploader_rides_out_an_outage_and_reports_health(sqlite_fleet, car):
    devices, link = {"gps": "ok", "imu": "ok"}, {"fault": 503}
    car.drive("live", closed=False, models={"colors": "v1"}, vehicle="toyota_rav4")
    with Proxy(sqlite_fleet.url, lambda _: link["fault"]) as proxy:
        uploader = Uploader(car.path, sqlite_fleet.config(server=proxy.url, interval=0.1), lambda: dict(devices))
        uploader.start()
        wait_for(lambda: proxy.faults[503] >= 2)
        assert "503" in uploader.problem
        link["fault"], devices["imu"] = None, "silent\0"
        wait_for(lambda: sqlite_fleet.items("vehicles")[0]["failing"] and uploader.problem is None)
        car.drive("live")
        wait_for(lambda: sqlite_fleet.get("trips/live")["closed"])
        uploader.stop()
    assert_holds(sqlite_fleet, car.store)
    car.sync(sqlite_fleet)  # by hand, which knows nothing of the devices
    (health,) = sqlite_fleet.items("vehicles")
    assert (health["devices"], health["failing"]) == ({"gps": "ok", "imu": "silent"}, ["imu"])
    assert (health["profile"], health["models"], health["backlog_trips"]) == ("toyota_rav4", {"colors": "v1"}, 0)
    assert health["last_seen"]
    assert health["agent"]


def test_waking_and_stopping_upload_without_waiting_for_the_interval(sqlite_fleet, car):
    uploader = Uploader(car.path, sqlite_fleet.config(interval=3600), dict)
    uploader.start()
    wait_for(lambda: sqlite_fleet.items("vehicles")[0]["last_seen"])
    for count, trigger in enumerate([uploader.wake, uploader.stop], 1):
        car.drive(f"trip-{count}")
        trigger()
        wait_for(lambda count=count: len(sqlite_fleet.items("trips")) == count)


def test_a_wake_just_after_the_uploader_has_looked_for_one_is_not_lost(sqlite_fleet, car, monkeypatch):
    monkeypatch.setattr(Schedule, "pause", 0.01)
    uploader = Uploader(car.path, sqlite_fleet.config(interval=3600), dict)
    uploader.start()
    wait_for(lambda: uploader.is_idle)
    car.drive("a")

    def wake_right_after():
        del uploader._woken.is_set
        uploader.wake()
        return False

    uploader._woken.is_set = wake_right_after
    wait_for(lambda: sqlite_fleet.items("trips"))
    uploader.stop()


def test_by_default_a_driving_vehicle_is_heard_within_five_minutes_and_a_parked_one_within_eleven():
    interval, now = SyncConfig(server="https://fleet.example.org").interval, [0.0]
    schedule = Schedule(interval, lambda: now[0])
    assert schedule.is_overdue
    for _ in range(50):
        schedule.restart()
        began = now[0]
        for state, earliest, latest in (("is_due", 200, 270), ("is_overdue", 540, 660)):
            while not getattr(schedule, state):
                assert 0 < schedule.pause <= 60
                now[0] += schedule.pause + 0.001
            assert earliest <= now[0] - began <= latest + 0.1
    assert 1.1 * interval < client.KEEP_ALIVE_S < server.KEEP_ALIVE_S
    assert 1.1 * interval < OUT_OF_TOUCH_S


def test_a_failing_sensor_does_not_wait_for_the_interval_but_an_open_trip_does(sqlite_fleet, car, monkeypatch):
    monkeypatch.setattr(Schedule, "pause", 0.01)
    devices, looks = {"gps": "ok"}, []
    uploader = Uploader(car.path, sqlite_fleet.config(), lambda: looks.append(1) or dict(devices))
    uploader.start()
    wait_for(lambda: len(looks) > 1)
    car.drive("live", closed=False)
    looks.clear()
    wait_for(lambda: len(looks) > 3)
    assert not sqlite_fleet.items("trips")
    devices["gps"] = "silent"
    wait_for(lambda: sqlite_fleet.items("vehicles")[0]["failing"])
    uploader.stop()


def test_a_kept_connection_that_has_died_is_given_up_soon(sqlite_fleet):
    with client.Client(sqlite_fleet.config()) as one:
        connection = one.request("GET", "/health").extensions["network_stream"].get_extra_info("socket")
        assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT) == 20_000


def test_stop_returns_while_the_server_says_nothing(car, monkeypatch):
    monkeypatch.setenv("EDGE_AGENT_TOKEN", "any")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        uploader = Uploader(car.path, SyncConfig(server=f"http://127.0.0.1:{listener.getsockname()[1]}"), dict)
        uploader.start()
        with listener.accept()[0]:
            uploader.stop()
            assert uploader.problem is None  # the request has neither timed out nor failed


@pytest.mark.parametrize("status", [400, 413, 422])
def test_a_rejected_trip_is_kept_and_reported_and_blocks_nothing(sqlite_fleet, car, status):
    for name in "abcde":
        car.drive(name, 60)

    def reject_b(body):
        return status if any(part.trip == "b" for part in unpack(body, Batch).parts) else None

    with Proxy(sqlite_fleet.url, reject_b) as proxy:
        report = car.sync(sqlite_fleet, server=proxy.url)
    assert (report.trips, list(report.rejected)) == (set("acde"), ["b"])
    (kept,) = car.store.db.execute("SELECT batch FROM sync_rejected").fetchone()
    assert unpack(kept, Batch).parts[0].trip == "b"
    (health,) = sqlite_fleet.items("vehicles")
    assert (health["rejected"], health["backlog_trips"], health["backlog_seconds"]) == (1, 1, 6)
    assert not car.sync(sqlite_fleet).rejected
    assert_holds(sqlite_fleet, car.store)
    assert sqlite_fleet.items("vehicles")[0]["rejected"] == 0


def test_a_trip_beyond_the_format_fails_the_command_but_not_the_others(sqlite_fleet, car, cli):
    car.drive("bad", driver="x" * 201)
    car.drive("good")
    token = {"EDGE_AGENT_TOKEN": sqlite_fleet.token("car")}
    result = cli("sync", "--db", car.path, "--server", sqlite_fleet.url, env=token, ok=False)
    assert "bad: driver: String should have at most 200" in result.stderr
    assert [trip["id"] for trip in sqlite_fleet.items("trips")] == ["good"]
    car.remove("bad")
    assert not car.sync(sqlite_fleet).rejected


def test_a_pending_batch_damaged_on_disk_is_made_anew(sqlite_fleet, car):
    car.drive("a")
    Outbox(car.store).set_pending(b"not what was written")
    assert car.sync(sqlite_fleet).trips == {"a"}


def test_the_monthly_budget_holds_and_the_rest_goes_next_month(sqlite_fleet, car):
    for number in range(12):
        car.drive(f"trip-{number:02}", 3000)
    for _ in range(2):
        with pytest.raises(BudgetError, match="next month"):
            car.sync(sqlite_fleet, monthly_budget_mb=0.012)
        assert 8000 < Outbox(car.store).month_bytes() <= 12_000
    (health,) = sqlite_fleet.items("vehicles")
    assert 0 < health["backlog_trips"] == 12 - len(sqlite_fleet.items("trips")) < 12
    assert health["budget_bytes"] == 12_000
    car.store.db.execute("UPDATE sync_usage SET month = '2001-01'")
    car.sync(sqlite_fleet, monthly_budget_mb=0.012)
    assert_holds(sqlite_fleet, car.store)


def test_weeks_offline_go_up_in_one_sync(sqlite_fleet, car):
    with car.store.transaction():
        for number in range(210):
            car.drive(f"trip-{number:03}", 10, start=1.7e9 + number * 4 * 3600)
    assert car.sync(sqlite_fleet).batches == 2
    assert len(sqlite_fleet.items("trips")) == 210
