"""The daemon's agent and storage on a simulated clock, and ways to break a disk."""

import subprocess
from contextlib import suppress

from edge_agent.config import Config
from edge_agent.daemon.agent import Agent
from edge_agent.daemon.models import GuardedModels
from edge_agent.daemon.storage import Storage
from edge_agent.store import Store
from edge_agent.vehicles import load_profile
from tools.soak import DEVICES, UTC, Car

__all__ = ["UTC", "Car"]

CAN = "CAN can0"
EVERYTHING = (CAN, "GPS", "IMU")


def configuration(database, **sections):
    return Config.model_validate(DEVICES | {"database": database} | sections)


class Recorder:
    def __init__(self, database, lap, now=1000, **sections):
        self.config, self.lap, self.now = configuration(database, **sections), lap, now
        self.system_offset = UTC
        self.storage = Storage(self.config, lambda: None)
        self.storage.flush([], now)
        self.models = GuardedModels(self.config.models)
        self.agent = Agent(self.config, load_profile("toyota_rav4"), self.models, self.storage.calibration, None)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.storage.close()

    def drive(self, seconds, devices=EVERYTHING, **instead):
        for _ in range(seconds):
            self.now += 1
            packets = {name: batch for name, batch in self.lap.packets(self.now).items() if name in devices}
            packets |= {name: make(self.now) for name, make in instead.items()}
            self.storage.flush([self.agent.step(self.now, self.now + self.system_offset, packets, None)], self.now)

    def park(self):
        self.drive(305, devices=())

    def finish(self):
        self.storage.flush([self.agent.finish()], self.now)

    def trips(self):
        with Store(self.config.database) as store:
            return store.trips()

    def last_trip(self):
        with Store(self.config.database) as store:
            trip = store.trips()[-1]
            return trip, store.ticks(trip), store.events(trip)


def assert_whole(database, seconds):
    """The newest trip has every tick, and segments that cover them."""
    with Store(database) as store:
        trip = store.trips()[-1]
        assert trip.closed
        assert len(store.ticks(trip)) == trip.last_tick + 1 >= seconds * 10 - 3
        assert sum(one.last_tick + 1 - one.first_tick for one in store.segments(trip)) == trip.last_tick + 1
        assert store.db.execute("PRAGMA integrity_check").fetchone() == ("ok",)


class Disk:
    def __init__(self, folder):
        self.folder, self.database = folder, folder / "agent.db"

    def fill(self):
        with (self.folder / "ballast").open("ab", buffering=0) as ballast, suppress(OSError):
            while True:
                ballast.write(bytes(1 << 20))

    def empty(self):
        (self.folder / "ballast").unlink()

    def remount(self, mode):
        subprocess.run(["mount", "-o", f"remount,{mode}", self.folder], check=True)
