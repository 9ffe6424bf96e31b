"""Export, erasure and expiry, on the server and in vehicles."""

import io
import json
import sqlite3
import zipfile

import pytest
from sqlalchemy import func, select

from edge_agent.config import Config, Inputs
from edge_agent.fleet import schema
from edge_agent.fleet.database import reading
from edge_agent.fleet.tokens import revoke_tokens
from edge_agent.records import Trip
from edge_agent.sources.raw import Header
from edge_agent.store import Store
from edge_agent.store.clips import clip_file
from edge_agent.store.damage import mark_rescued
from edge_agent.store.privacy import remember_settings
from edge_agent.sync import sync_now
from edge_agent.sync.client import ServerError
from tests.fleet.support import MONDAY, Vehicle, bearer
from tests.fleet.test_commands import run

NAME = "Früh Shiftworker"
DAY = 86_400


def ids(fleet):
    return {trip["id"] for trip in fleet.items("trips")}


def local_ids(car):
    return {trip.id for trip in car.store.trips()}


def files_of(car, trip, driver):
    folder = car.path.parent / "raw"
    remember_settings(car.store, Config.model_validate({"raw": {"folder": folder}}), own=True)
    clip, raw = clip_file(car.path, trip, 0, 99, "impact"), folder / f"00000001-{trip}.raw"
    header = Header(trip=trip, part=1, utc_offset=0, vehicle=None, driver=driver, calibration={}, inputs=Inputs())
    for file in (clip, raw):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(header.encode())
    return clip, raw


def test_an_export_has_all_of_one_driver_and_nothing_of_another(desk, car, tmp_path):
    fleet = desk.fleet
    car.drive("a", driver=NAME, events=["impact"])
    car.drive("b", driver="driver-2")
    car.sync(fleet)
    desk.call("POST", "requests", {"moments": [{"trip": "a"}]})
    car.sync(fleet)
    run("fleet", "export-driver", NAME.upper(), *fleet.options, "--output", tmp_path / "out.zip")
    with zipfile.ZipFile(tmp_path / "out.zip") as archive:
        trip = json.loads(archive.read("trips/00001/trip.json"))
        (table,) = (archive.read(name) for name in archive.namelist() if name.endswith("ticks.csv"))
        assert len(archive.namelist()) == 4
    assert (trip["id"], trip["events"][0]["kind"], table.count(b"\n")) == ("a", "impact", 201)
    assert trip["segments"][0]["path"]
    own, path = bearer(fleet.token(user="driver-2", role="driver")), "/api/v1/drivers/export"
    with zipfile.ZipFile(io.BytesIO(fleet.http.get(path, params={"name": "driver-2"}, headers=own).content)) as archive:
        assert json.loads(archive.read("trips/00001/trip.json"))["id"] == "b"
    assert fleet.http.get(path, params={"name": NAME}, headers=own).status_code == 403
    assert fleet.http.get(path, params={"name": NAME}).status_code == 403
    assert len(desk.audited("export.driver")) == 2


def test_nothing_deleted_lingers_in_the_vehicles_file_whatever_sqlite_defaults_to(tmp_path, monkeypatch):
    connect = sqlite3.connect

    def as_outside_debian(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA secure_delete = OFF")
        return connection

    monkeypatch.setattr(sqlite3, "connect", as_outside_debian)
    with Vehicle(tmp_path / "car.db") as car:
        car.drive("a", driver=NAME)
        car.store.db.execute("DELETE FROM trips")
    assert not [file for file in tmp_path.glob("car.db*") if b"Shift" in file.read_bytes()]


def test_erasure_reaches_search_the_vehicles_and_late_uploads(desk, car, tmp_path):
    fleet = desk.fleet
    car.drive("a", driver=NAME, events=["impact"])
    kept = car.drive("b", driver="driver-2")
    car.drive("open", driver=NAME, closed=False)
    files, others = [*files_of(car, "a", NAME), files_of(car, "pruned", NAME)[1]], files_of(car, "b", "driver-2")
    car.sync(fleet)
    desk.call("PUT", "roster", {"drivers": [NAME, "driver-2"]})
    desk.call("POST", "requests", {"moments": [{"trip": "a"}]})
    desk.call("PUT", "trips/a/tags", {"tags": ["x"]})
    car.sync(fleet)
    car.drive("unsent", driver=NAME.lower())
    assert "knows no driver" in run("fleet", "erase-driver", "Fruh", "--yes", *fleet.options, ok=False)
    assert "Trips deleted: 2" in run("fleet", "erase-driver", NAME, "--yes", *fleet.options)

    assert {hit["trip"] for hit in fleet.get("search", query="action=left,right,straight", top=100)} == {"b"}
    assert (fleet.items("requests"), fleet.items("alerts"), fleet.get("roster")) == ([], [], {"drivers": ["driver-2"]})
    # From a device that takes no orders: a trip that the server has never seen, and an erased one without its name.
    for late in (Trip("late", MONDAY, driver=NAME, last_tick=199), Trip("a", MONDAY, last_tick=199)):
        fleet.upload("car", late, car.store.timeline(kept))
    car.sync(fleet)
    assert (ids(fleet), local_ids(car)) == ({"b"}, {"b", "open"})
    assert desk.call("GET", "privacy")["erasures"][0]["waiting"] == ["car"]
    car.drive("open")
    car.sync(fleet)
    assert (ids(fleet), local_ids(car)) == ({"b"}, {"b"})
    assert desk.call("GET", "privacy")["erasures"][0]["waiting"] == []
    assert [file.exists() for file in (*files, *others)] == [False, False, False, True, True]
    with reading(fleet.engine) as connection:
        assert connection.execute(select(func.count()).select_from(schema.deliveries)).scalar() == 0
        assert not any("Shift" in str(connection.execute(select(one)).all()) for one in schema.metadata.sorted_tables)
    for file in (*tmp_path.glob("car.db"), *tmp_path.glob("car.db-wal"), *fleet.folder.glob("fleet.db*")):
        assert b"Shift" not in file.read_bytes(), file

    car.drive("returned", driver=NAME, start=schema.now() + 60, clock="gps")
    car.sync(fleet)
    assert ids(fleet) == {"b", "returned"}


def test_data_expires_only_once_an_age_is_set(desk, car):
    fleet, now = desk.fleet, schema.now()
    for name, days in {"old": 40, "young": 20}.items():
        car.drive(name, start=now - days * DAY, clock="gps")
    car.drive("unset-clock", start=100.0, clock="system")
    files = files_of(car, "old", None)
    car.sync(fleet)
    assert len(ids(fleet)) == 3
    car.drive("old-unsent", start=now - 50 * DAY, clock="gps")
    desk.call("PATCH", "privacy", {"keep_days": 30})
    assert ids(fleet) == {"young", "unset-clock"}
    fleet.upload("car", Trip("late", now - 35 * DAY, last_tick=199), car.store.timeline(car.store.trip("young")))
    car.sync(fleet)
    assert ids(fleet) == local_ids(car) == {"young", "unset-clock"}
    assert not any(file.exists() for file in files)
    assert desk.call("PATCH", "privacy", {"scores": False})["keep_days"] == 30


def test_a_vehicle_that_the_server_refuses_goes_by_gps_dates_but_not_by_one_alone(sqlite_desk, car):
    fleet, now = sqlite_desk.fleet, schema.now()
    sqlite_desk.call("PATCH", "privacy", {"keep_days": 30})
    car.drive("a", start=now - 20 * DAY, clock="gps")
    car.sync(fleet)
    (config := fleet.config()).token_file.write_text("revoked")
    for name, left in (("b", {"a", "b"}), ("c", {"b", "c"})):
        car.drive(name, start=now + 15 * DAY, clock="gps")
        with pytest.raises(ServerError):
            sync_now(car.path, config)
        assert local_ids(car) == left


def test_an_erasure_during_a_rescue_waits_for_the_damaged_file(desk, car):
    car.drive("hers", driver=NAME)
    car.sync(desk.fleet)
    (damaged := car.path.with_name(f"{car.path.name}.damaged-001")).write_text(NAME)
    desk.call("POST", "erasures", {"driver": NAME})
    car.sync(desk.fleet)
    assert desk.call("GET", "privacy")["erasures"][0]["waiting"] == ["car"]
    rescued = mark_rescued(damaged)
    car.sync(desk.fleet)
    assert not rescued.exists()
    assert desk.call("GET", "privacy")["erasures"][0]["waiting"] == []


def test_a_reassigned_trip_stays_erased_whichever_vehicle_sends_a_copy(desk, car, tmp_path):
    fleet = desk.fleet
    car.drive("a", driver="driver-2")
    car.drive("b", driver="driver-2")
    for name in ("early", "late"):
        car.store.db.execute("VACUUM INTO ?", [str(tmp_path / f"{name}.db")])
    car.sync(fleet)
    desk.call("PUT", "trips/a/driver", {"driver": NAME})
    sync_now(tmp_path / "early.db", fleet.config("early"))
    desk.call("POST", "erasures", {"driver": NAME})
    assert ids(fleet) == {"b"}
    for name in ("early", "late"):
        sync_now(tmp_path / f"{name}.db", fleet.config(name))
        with Store(tmp_path / f"{name}.db") as copy:
            assert [trip.id for trip in copy.trips()] == ["b"]
    assert [trip["id"] for trip in fleet.items("trips")] == ["b"] * 3


def test_erasure_takes_the_name_out_of_the_audit_log_and_leaves_the_entries(desk, car):
    fleet = desk.fleet
    car.drive("a", driver=NAME)
    kept = car.drive("b", driver="driver-2")
    car.sync(fleet)
    for name, trip in ((NAME, "a"), ("driver-2", "b")):
        own = bearer(fleet.token(user=name, role="driver"))
        fleet.http.get("/api/v1/drivers/export", params={"name": name}, headers=own).raise_for_status()
        made = fleet.http.post("/api/v1/requests", json={"moments": [{"trip": trip}]}, headers=own).json()
        desk.call("DELETE", f"requests/{made['id']}")
        revoke_tokens(fleet.engine, role="driver", name=name)
    desk.call("POST", "videos", {"trip": "b", "time": kept.start + 1, "reason": f"{NAME.upper()}'s complaint"})

    def log():
        with reading(fleet.engine) as connection:
            return connection.execute(select(schema.audit_log).order_by("id")).all()

    before = log()
    desk.call("POST", "erasures", {"driver": NAME.lower()})
    *after, last = log()
    assert sum("shiftw" in str(entry).lower() for entry in before) == 6
    assert [(one.id, one.time, one.token, one.action) for one in after] == [
        (one.id, one.time, one.token, one.action) for one in before
    ]
    assert [one for one in before if "shiftw" not in str(one).lower()] == [one for one in after if one in before]
    assert (last.action, after[-1].detail["reason"]) == ("driver.erase", "(erased)'s complaint")
    assert "shiftw" not in str(after).lower()
    for file in fleet.folder.glob("fleet.db*"):
        assert b"shiftw" not in file.read_bytes().lower(), file
