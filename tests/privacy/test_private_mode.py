"""Private mode and the display's notice, from the switch to the disk."""

from types import SimpleNamespace

import numpy as np
import pytest

from edge_agent.config import Config
from edge_agent.config.zones import Zone
from edge_agent.daemon.display import Display
from edge_agent.daemon.orders import StandingOrders
from edge_agent.daemon.privacy import Privacy
from edge_agent.protocol.veil import PLACELESS
from edge_agent.store import Store
from tests.coaching.test_choices import Driving


class Cabin(Driving):
    def __init__(self, folder, store, zones=()):
        super().__init__(folder, store)
        config = Config.model_validate({"database": store.path, "gps": {"port": "unused"}, "zones": zones})
        self.display, self.orders, self.forgotten = (
            Display(config, self.agent, self.keep),
            StandingOrders(store.path),
            [],
        )
        sight = SimpleNamespace(camera=True, clips=SimpleNamespace(forget=lambda: self.forgotten.append(self.now)))
        self.privacy = Privacy(config, self.agent, self.display, sight, self.orders, self.keep)

    def keep(self, entry):
        super().keep(entry)
        self.shareable = self.privacy.update(entry.progress)

    @property
    def notice(self):
        return self.display._notices["recording"].text


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "car.db", create=True) as opened:
        yield opened


def test_a_private_trip_stores_no_position_driver_or_raw_data(tmp_path, store):
    car = Cabin(tmp_path, store)
    car.drive(2, speed=0)
    car.choose("driver-1")
    car.drive(10)
    assert (car.notice, car.shareable) == ("Recording driving, position, video, driver", True)
    car.display.controls["private"].turn(True)
    car.choose("driver-1")
    car.drive(5)
    car.agent.bookmark()
    car.drive(5)
    assert (car.notice, car.shareable, car.agent.driver) == ("Recording driving only", False, None)
    assert Cabin(tmp_path, store).agent.private  # after a restart
    car.display.controls["private"].turn(False)
    car.drive(5)
    before, private, after = store.trips()
    assert [trip.driver for trip in (before, private, after)] == ["driver-1", None, None]
    known = {name for name, values in store.ticks(private).signals.items() if not np.isnan(values).all()}
    assert {"speed"} <= known <= set(PLACELESS)
    assert {one.path for one in store.segments(private)} == {()}
    assert {event.latitude for event in store.events(private)} == {None}
    assert {file.stem[9:] for file in (tmp_path / "raw").iterdir()} == {before.id, after.id}
    assert store.ticks(after).signal("latitude")[-1] > 49
    assert (len(car.forgotten), Cabin(tmp_path, store).agent.private) == (2, False)


def test_a_bundles_sample_is_kept_only_well_outside_zones(tmp_path, store):
    car = Cabin(tmp_path, store, [Zone(latitude=49, longitude=8.4, radius=100)])
    car.drive(5)
    assert (car.notice, car.shareable) == ("Private zone: position stays in the car", False)
    car.drive(10)
    assert (car.notice, car.shareable) == ("Recording driving, position, video", False)
    car.drive(10)
    assert car.shareable


def test_the_roster_reaches_the_display_and_outlasts_a_restart(sqlite_desk, car, tmp_path):
    sqlite_desk.call("PUT", "roster", {"drivers": ["driver-1", "DRIVER-1 "]}, status=400)
    sqlite_desk.call("PUT", "roster", {"drivers": [" driver-1", "driver-2"]})
    car.sync(sqlite_desk.fleet)
    assert Cabin(tmp_path, car.store).display.drivers == ["driver-1", "driver-2"]
