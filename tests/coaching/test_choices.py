"""The driver, the proving ground and bookmarks, from the agent to the database, a raw recording and the fleet."""

from dataclasses import replace

import pytest

from edge_agent.config import Config
from edge_agent.daemon.agent import Agent
from edge_agent.daemon.raw_log import RawLog
from edge_agent.fleet.database import open_database
from edge_agent.fleet.ingest import accept
from edge_agent.fleet.library import find_trip, trip_record
from edge_agent.fleet.profiles import read_profile
from edge_agent.fleet.tokens import create_token
from edge_agent.protocol.batch import Batch
from edge_agent.protocol.envelope import pack
from edge_agent.recorder import record
from edge_agent.records import Packet
from edge_agent.replay import Recording
from edge_agent.simulation.serial import nmea_sentences
from edge_agent.store import Store
from tests.display.car import models
from tests.fleet.parts import whole_trip


class Driving:
    def __init__(self, folder, store):
        settings = {"gps": {"port": "unused"}, "driver": "Assumed", "raw": {"folder": folder / "raw"}}
        config = Config.model_validate(settings | {"coaching": {"vehicle_class": "bus"}})
        self.agent, self.store, self.raw = Agent(config, None, models(), {}, None), store, RawLog(config.raw)
        self.now, self.latitude = 1000, 49.0

    def keep(self, entry):
        for progress in entry.progress:
            record(self.store, progress)
        if entry.raw:
            self.raw.write([entry.raw], has_room=True)

    def drive(self, seconds, speed=10, step=1):
        for _ in range(seconds // step):
            self.now, self.latitude = self.now + step, self.latitude + speed / 111_195
            fix = Packet(self.now - 0.05, nmea_sentences(1.8e9 + self.now, self.latitude, 8.4, speed, 0))
            self.keep(self.agent.step(self.now, 1.8e9 + self.now, {"GPS": [fix]}, None))

    def choose(self, driver, proving_ground=False, afresh=False):
        self.keep(self.agent.choose(driver, proving_ground, afresh))

    def trips(self):
        return [(trip.driver, trip.proving_ground) for trip in self.store.trips()]


@pytest.fixture
def car(tmp_path):
    with Store(tmp_path / "agent.db", create=True) as store:
        yield Driving(tmp_path, store)


def test_a_choice_lasts_one_trip_and_the_configured_driver_is_never_assumed(car):
    car.drive(2, speed=0)
    car.choose("driver-1", proving_ground=True)
    car.drive(5)
    car.drive(320, speed=0, step=20)
    car.drive(5)
    assert car.trips() == [("driver-1", True), (None, False)]


def test_a_driver_who_never_drove_off_is_forgotten(car):
    car.drive(2, speed=0)
    car.choose("driver-1")
    car.drive(700, speed=0, step=20)
    car.drive(5)
    assert car.trips() == [(None, False)]


def test_a_pick_is_stored_at_once_and_a_handover_starts_a_new_trip(car):
    car.drive(5)
    car.choose("driver-1")
    assert car.trips() == [("driver-1", False)]
    car.choose("driver-2", afresh=True)
    car.drive(5)
    assert car.trips() == [("driver-1", False), ("driver-2", False)]


def test_a_raw_recording_keeps_the_choices_the_limits_and_the_bookmarks(car, tmp_path):
    car.drive(1, speed=0)
    car.choose("driver-1", proving_ground=True)
    car.drive(5, speed=20)
    car.agent.bookmark()
    for speed in (20, 20, 17, 14, 11, 11, 11, 11, 11, 11):  # 0.31 g: harsh only for a bus
        car.drive(1, speed)
    car.keep(car.agent.finish())
    again = list(Recording(list((tmp_path / "raw").iterdir()), Config()).label(models()))
    assert (again[-1].trip.driver, again[-1].trip.proving_ground) == ("driver-1", True)
    live = [event for event in car.store.events(car.store.trips()[0]) if event.kind in ("bookmark", "harsh_braking")]
    assert len(live) == 2
    assert set(live) <= {event for progress in again for event in progress.events}


def test_the_fleet_knows_a_proving_ground_trip_and_leaves_it_out_of_profiles(car, tmp_path):
    car.drive(5)
    trip, engine = replace(car.store.trips()[0], proving_ground=True), open_database(tmp_path / "fleet")
    create_token(engine, "vehicle", "van")
    accept(engine, "van", pack(Batch(source="a", parts=[whole_trip(trip, car.store.timeline(trip), [])])))
    with engine.connect() as connection:
        assert trip_record(find_trip(connection, trip.id)).proving_ground
        assert read_profile(connection, "vehicle", "van").trips == 0
    engine.dispose()
