"""One long drive at accelerated speed: memory, descriptors, the write-ahead log, and the bytes stored and written.

    python tools/soak.py FOLDER [--hours 24] [--objects 15] [--quota-mb 40]

CAN frames and serial bytes go through the daemon's own decoders, models, storage and sync, with a commit for each
second and an upload for each minute of the drive. Only the clock is simulated, and the loop turns once a second.
"""

import argparse
import itertools
import math
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_agent.config import Config
from edge_agent.daemon.agent import Agent
from edge_agent.daemon.models import GuardedModels
from edge_agent.daemon.storage import Storage
from edge_agent.records import Objects, Packet, Samples, Series, Sighting
from edge_agent.simulation import town
from edge_agent.simulation.can import CanEncoder
from edge_agent.simulation.serial import nmea_sentences, witmotion_frames
from edge_agent.simulation.traffic.camera import BICYCLE, CAR, LIGHT, PERSON, TRUCK, Surroundings, VirtualCamera
from edge_agent.store import Store
from edge_agent.sync.client import Client
from edge_agent.sync.exchange import Exchange
from edge_agent.vehicles import load_profile
from edge_agent.vocabulary import GRAVITY, STEP_HZ, TICKS_PER_STEP

UTC = 1.8e9  # at monotonic time 0
PULLING_AWAY_S = 10
TRACK_STEPS = 10  # how long the tracker follows an object, on average
DEVICES = {"vehicle": "toyota_rav4", "can": [{}], "gps": {"port": "unused"}}
DEVICES["imu"] = {"port": "unused", "protocol": "witmotion"}


class Car:
    """Drives the same lap again and again."""

    def __init__(self, lap_seconds: int) -> None:
        table = town.drive(PULLING_AWAY_S + lap_seconds, seed=1)
        rows = [dict(zip(table, map(float, row), strict=True)) for row in zip(*table.values(), strict=True)]
        encoder, self._rows = CanEncoder(load_profile("toyota_rav4")), rows[-lap_seconds * town.RATE_HZ :]
        self._frames = [encoder.encode(row) for row in self._rows]
        self._imu = [
            witmotion_frames((r["accel_long"], r["accel_lat"], GRAVITY), (0, 0, r["yaw_rate"])) for r in self._rows
        ]

    def packets(self, second: int) -> dict[str, list[Packet]]:
        """What arrives in the second before this one."""
        can, gps, imu = [], [], []
        for step in range(town.RATE_HZ):
            time, index = second - 0.99 + step / town.RATE_HZ, (second * town.RATE_HZ + step) % len(self._rows)
            can += [Packet(time, data, address) for address, data in self._frames[index]]
            imu.append(Packet(time, self._imu[index]))
            if step % 10 == 0:
                fix = [self._rows[index][name] for name in ("latitude", "longitude", "wheel_speed", "heading")]
                gps.append(Packet(time, nmea_sentences(UTC + time, *fix)))
        return {"CAN can0": can, "GPS": gps, "IMU": imu}


def traffic(steps: int, count: int, random: np.random.Generator) -> Iterator[Objects]:
    """Step by step, `count` road users that come and go, through the simulation's noisy detector."""
    places = 2 * count + 4  # some are out of view, or missed
    is_new = random.random((places, steps)) < 1 / TRACK_STEPS
    is_new[:, 0] = True
    track, step = np.cumsum(is_new) - 1, np.tile(np.arange(steps), places)
    age = (step - step[is_new.ravel()][track]) / STEP_HZ

    def for_each_track(low: float, high: float) -> np.ndarray:
        return random.uniform(low, high, track[-1] + 1)[track]

    ahead, left = (
        for_each_track(8, 60) + age * for_each_track(-10, 2),
        for_each_track(-12, 12) + age * for_each_track(-1, 1),
    )
    category = random.choice([CAR, CAR, CAR, TRUCK, PERSON, PERSON, BICYCLE, LIGHT], track[-1] + 1)[track]
    number = np.argsort(np.argsort(step[is_new.ravel()], kind="stable"))[track]  # in order of appearance
    around = Surroundings(step, number, category, ahead, left, for_each_track(-0.3, 0.3), 0 * age)
    seen = VirtualCamera().see(around, random)
    for objects in np.split(seen, np.searchsorted(seen["tick"], np.arange(1, steps) * TICKS_PER_STEP)):
        yield objects[:count][np.argsort(-objects["score"][:count])]


def camera_results(count: int) -> Iterator[Samples]:
    """For each second of the drive."""
    random = np.random.default_rng(1)
    steps = (objects for _ in itertools.count() for objects in traffic(60 * STEP_HZ, count, random))
    for second in itertools.count(1):
        times = second - 0.95 + np.arange(STEP_HZ) / STEP_HZ
        signals = {"lane_offset": random.normal(0, 0.2, STEP_HZ), "lead_distance": random.normal(60, 1, STEP_HZ)}
        series = [Series("camera", name, times, values) for name, values in signals.items()]
        yield Samples(second, series, [Sighting(time, next(steps)) for time in times])


class Reading(NamedTuple):
    hours: float
    resident_mb: float
    descriptors: int
    wal_mb: float
    stored_mb: float
    written_mb: float  # whole pages of the file system, as the kernel charges them to this process


def read(seconds: int, store: Store) -> Reading:
    def field(file: str, name: str) -> int:
        return int(Path("/proc/self", file).read_text().split(f"\n{name}:")[1].split()[0])

    (stored,) = store.db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()
    wal, descriptors = Path(f"{store.path}-wal").stat().st_size, len(list(Path("/proc/self/fd").iterdir()))
    resident, written = field("status", "VmRSS") * 1024, field("io", "write_bytes")
    return Reading(seconds / 3600, resident / 1e6, descriptors, wal / 1e6, stored / 1e6, written / 1e6)


def soak(config: Config, car: Car, seconds: int, every: int, objects: int = 0) -> Iterator[Reading]:
    agent = Agent(config, load_profile("toyota_rav4"), GuardedModels(config.models), {}, None)
    camera = camera_results(objects)
    with closing(Storage(config, lambda: None)) as storage, ExitStack() as running:
        storage.flush([], 0)
        store = running.enter_context(Store(config.database))
        exchange = config.sync and Exchange(store, running.enter_context(Client(config.sync)), config.sync)
        yield read(0, store)
        for second in range(1, seconds + 1):
            seen = next(camera) if objects else None
            storage.flush([agent.step(second, UTC + second, car.packets(second), seen)], second)
            assert not storage.problem, storage.problem
            if exchange and second % 60 == 0:
                exchange.run({})
            if second % every == 0:
                yield read(second, store)
        storage.flush([agent.finish()], math.inf)


def main() -> None:
    from bench_server import sync_section  # only here, since the tests import this file from outside its folder

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="a new folder, on the disk to be measured")
    parser.add_argument("--hours", type=int, default=24)
    parser.add_argument("--objects", type=int, default=0, help="in view of a simulated camera, at all times")
    parser.add_argument("--quota-mb", type=float, default=8000)
    options = parser.parse_args()
    with sync_section(options.folder / "fleet") as sync:
        settings = {"database": options.folder / "agent.db", "storage": {"quota_mb": options.quota_mb}, "sync": sync}
        print(*(f"{name:>12}" for name in Reading._fields))
        config = Config.model_validate(DEVICES | settings)
        for reading in soak(config, Car(600), options.hours * 3600, 3600, options.objects):
            print(*(f"{value:12.2f}" for value in reading), flush=True)


if __name__ == "__main__":
    main()
