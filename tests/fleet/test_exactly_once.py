import itertools
import sqlite3
from contextlib import closing, suppress

import pytest

from edge_agent.fleet.backup import back_up, restore_from
from edge_agent.fleet.database import open_database
from edge_agent.fleet.library import Library
from edge_agent.records import Event
from edge_agent.store import Store
from edge_agent.sync import batches, sync_now, uploader
from edge_agent.sync.client import ServerError
from tests.fleet.proxy import FAULTS, Proxy
from tests.fleet.support import Fleet, Vehicle, assert_holds


def found(fleet):
    return {hit["trip"] for hit in fleet.get("search", query="intention=left_turn", top=1000)}


def change_something(car, number):
    """One random step in a vehicle's life."""
    trips = car.store.trips()
    trip = trips[car.random.integers(len(trips))] if trips else None
    action = car.random.choice(["start", "grow", "grow", "hindsight", "retime", "remove"]) if trip else "start"
    count, closed = int(car.random.integers(1, 150)), bool(car.random.random() < 0.3)
    if action == "start":
        car.drive(f"trip-{number:03}", count, closed, driver="driver-1")
    elif action == "grow" and trip.closed:
        car.relabel(trip.id)
    elif action == "grow":
        car.drive(trip.id, count, closed, events=["harsh_braking"])
    elif action == "hindsight":
        car.store.append(trip, events=[Event(0, "unusual", detail=str(number))])
    elif action == "retime":
        car.store.retime(trip, trip.start + 3.7, "gps")
    else:
        car.remove(trip.id)


def test_a_growing_trip_sends_only_what_is_new(fleet, car):
    for _ in range(20):  # enough for the server to merge its pieces
        car.drive("live", 61, closed=False, events=["tailgating"])
        assert car.sync(fleet).ticks == 61
    assert_holds(fleet, car.store)
    car.drive("live", 0, events=[Event(5, "unusual")])
    assert car.sync(fleet).ticks == 0
    assert_holds(fleet, car.store)
    change = Library(fleet.engine).latest_change()
    assert not car.sync(fleet).trips
    assert Library(fleet.engine).latest_change() == change


def test_revisions_replace_and_removals_remove(fleet, car):
    for name in "abc":
        car.drive(name, events=["unusual"])
    car.sync(fleet)
    assert found(fleet) == {"a", "b", "c"}
    car.relabel("a")
    car.store.retime(car.store.trip("b"), 12.5, "gps")
    car.remove("c")
    assert car.sync(fleet).trips == {"a", "b"}
    assert_holds(fleet, car.store)
    assert found(fleet) == {"a", "b"}
    car.drive("c", 90)
    car.sync(fleet)
    assert_holds(fleet, car.store)


def test_a_fresh_database_replaces_a_trip_although_its_revision_starts_again(fleet, car, tmp_path):
    car.drive("same", models={"colors": "old"})
    car.relabel("same")
    car.sync(fleet)
    with Vehicle(tmp_path / "fresh.db", seed=1) as fresh:
        fresh.drive("same", models={"colors": "new"})
        fresh.sync(fleet)
        assert_holds(fleet, fresh.store)
        car.sync(fleet)  # has nothing new, so it must not bring the old labels back
        assert_holds(fleet, fresh.store)


def test_a_trip_replaced_by_another_database_is_never_extended(sqlite_fleet, car, tmp_path):
    car.drive("same", closed=False)
    car.sync(sqlite_fleet)
    with Vehicle(tmp_path / "other.db", seed=1) as other:
        other.drive("same")
        other.sync(sqlite_fleet)
    car.drive("same")
    car.sync(sqlite_fleet)
    assert_holds(sqlite_fleet, car.store)


def test_a_vehicle_cannot_touch_the_trips_of_another(sqlite_fleet, car, tmp_path):
    car.drive("same")
    car.sync(sqlite_fleet)
    with Vehicle(tmp_path / "other.db", seed=1) as other:
        other.drive("same", 90)
        other.sync(sqlite_fleet, "van")
        assert "car" in sqlite_fleet.http.get("/api/v1/trips/same").json()["detail"]
        other.remove("same")
        other.sync(sqlite_fleet, "van")
    assert_holds(sqlite_fleet, car.store)


def test_one_database_can_take_turns_between_two_servers(sqlite_fleet, car, tmp_path):
    with Fleet(tmp_path / "second") as second:
        for number, server in enumerate([sqlite_fleet, second] * 3):
            for step in range(4):
                change_something(car, 4 * number + step)
            car.sync(server)
            assert_holds(server, car.store)
        car.sync(sqlite_fleet)
        assert not car.sync(second).trips


def test_a_restored_server_gets_exactly_what_it_lacks(fleet, car, tmp_path, new_database):
    for name in ("kept", "relabelled", "gone"):
        car.drive(name, events=["unusual"])
    car.drive("open", closed=False)
    car.sync(fleet)
    assert back_up(fleet.engine, tmp_path / "backup.db") == 4
    car.relabel("relabelled")
    car.remove("gone")
    car.drive("open", 100)
    car.drive("new", 50)
    car.sync(fleet)
    url = new_database()
    restore_from(tmp_path / "backup.db", open_database(tmp_path / "restored", url))
    with Fleet(tmp_path / "restored", url) as restored:
        assert found(restored) == {"kept", "relabelled", "gone", "open"}
        report = car.sync(fleet, server=restored.url)  # with the token from before
        assert (report.trips, report.ticks, report.removed) == ({"relabelled", "open", "new"}, 350, 1)
        assert_holds(restored, car.store)


def test_a_running_index_follows_a_database_that_was_set_back(fleet, car):
    car.drive("a")
    car.sync(fleet)
    assert found(fleet) == {"a"}
    with fleet.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE change_counter SET latest = 0")
    car.drive("b")
    car.sync(fleet)
    assert found(fleet) == {"a", "b"}


def test_a_vehicle_database_that_was_rolled_back_falls_into_step(sqlite_fleet, car, tmp_path):
    car.drive("a", closed=False)
    car.sync(sqlite_fleet)
    with closing(sqlite3.connect(tmp_path / "copy.db")) as copy:
        car.store.db.conn.backup(copy)
    car.drive("a")
    car.sync(sqlite_fleet)
    sync_now(tmp_path / "copy.db", sqlite_fleet.config())
    with Store(tmp_path / "copy.db") as store:
        assert_holds(sqlite_fleet, store)


def test_a_long_trip_goes_in_parts(sqlite_fleet, car, monkeypatch):
    monkeypatch.setattr(batches, "PART_TICKS", 333)
    car.drive("long", 1500, events=[Event(10, "a"), Event(700, "b"), Event(1499, "c")])
    assert car.sync(sqlite_fleet).batches == 5
    assert_holds(sqlite_fleet, car.store)


def test_nothing_is_lost_or_doubled_through_a_faulty_proxy(fleet, car, monkeypatch):
    monkeypatch.setattr(uploader, "ATTEMPTS_BY_HAND", 1)  # so that the vehicle also changes while a batch is pending
    monkeypatch.setattr(batches, "BATCH_TICKS", 100)
    mix = [*FAULTS, *[None] * 6]
    faults = itertools.chain.from_iterable(car.random.permutation(len(mix)) for _ in itertools.count())
    with Proxy(fleet.url, lambda _: mix[next(faults)]) as proxy:
        for number in range(70):
            change_something(car, number)
            with suppress(ServerError):
                car.sync(fleet, server=proxy.url)
                assert_holds(fleet, car.store)
        car.sync(fleet)
        proxy.deliver_held()
    assert all(proxy.faults[fault] >= 3 for fault in FAULTS)
    assert_holds(fleet, car.store)


@pytest.mark.parametrize("answer", [401, 403, 404, 415, 500, 307, 204, "captive_portal"])
def test_only_an_acknowledgement_marks_a_batch_as_sent(sqlite_fleet, car, monkeypatch, answer):
    monkeypatch.setattr(uploader, "ATTEMPTS_BY_HAND", 1)
    car.drive("a")
    with Proxy(sqlite_fleet.url, lambda _: answer) as proxy, pytest.raises(ServerError):
        car.sync(sqlite_fleet, server=proxy.url)
    assert proxy.faults.total() == 1  # a redirect is not followed
    assert car.sync(sqlite_fleet).trips == {"a"}
