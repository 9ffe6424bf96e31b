"""The trips that the demo's vehicles have already made. They are simulated, and go through the real pipeline."""

import json
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from edge_agent.pipeline import Models, Pipeline
from edge_agent.recorder import record
from edge_agent.records import Samples, Trip
from edge_agent.simulation import outings
from edge_agent.store import Store
from edge_agent.vocabulary import DAY_S

MARK = {"simulation": "demo"}  # among a trip's models; the pages show it as a badge
DRIVERS = ("Simulated driver A", "Simulated driver B", "Simulated driver C")
HOME_ROUTE = 1  # the seed of the streets that the live car drives too
LIVE_CAR, CAMERA_CAR = "simulated-car", "simulated-camera-car"


class Outing(NamedTuple):
    days_ago: float
    driver: str
    simulate: Callable[[], Samples]


def _town(days_ago: float, driver: int, route: int, pace: float, seconds: float = 420) -> Outing:
    return Outing(days_ago, DRIVERS[driver], lambda: outings.in_town(seconds, route, pace))


def _traffic(days_ago: float, driver: int, seed: int) -> Outing:
    return Outing(days_ago, DRIVERS[driver], lambda: outings.in_traffic(seed))


HISTORY = {
    LIVE_CAR: [_town(8.1, 0, HOME_ROUTE, 0.84), _traffic(1.1, 0, 1)],
    CAMERA_CAR: [_traffic(9.3, 2, 2), _traffic(0.2, 2, 3)],
    "simulated-taxi": [_town(21.2, 1, HOME_ROUTE, 1.04), _town(14.3, 1, 4, 1.0), _town(0.9, 1, HOME_ROUTE, 0.94)],
    "simulated-van": [_town(15.2, 0, 7, 0.86), _town(3.4, 2, 12, 0.9)],
}


def record_outings(database: Path, made: Sequence[Outing], models: Models, now: float) -> None:
    with Store(database, create=True) as store, store.transaction():
        for outing in made:
            _record(store, outing, models, start=round(now - outing.days_ago * DAY_S))


def mark_new_trips(database: Path) -> None:
    """The daemon cannot know that its car is simulated. A trigger marks each trip before anything can upload it."""
    with Store(database) as store:
        store.db.execute(
            f"""CREATE TRIGGER mark_simulated AFTER INSERT ON trips BEGIN
            UPDATE trips SET models = json_patch(coalesce(models, '{{}}'), '{json.dumps(MARK)}') WHERE key = new.key;
            END"""
        )


def _record(store: Store, outing: Outing, models: Models, start: float) -> None:
    trip = Trip(str(uuid.uuid4()), start, "system", driver=outing.driver, models=MARK)
    for progress in Pipeline(models, lambda _: trip).run([outing.simulate()]):
        record(store, progress)
