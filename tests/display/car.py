"""The real agent, display, server and database, with a loop that the test turns. Signals go in without devices."""

import logging
import re
import threading
import time
from collections import deque
from contextlib import contextmanager
from functools import cache

import numpy as np

from edge_agent.config import Config, ModelsConfig
from edge_agent.daemon.agent import Agent
from edge_agent.daemon.display import Display
from edge_agent.pipeline import Models
from edge_agent.recorder import record
from edge_agent.records import Series
from edge_agent.store import Store
from tests.waiting import wait_for

TURN_S = 0.1
HEALTHY = {"CAN": "ok", "GPS": "ok", "IMU": "ok", "database": "ok", "sync": "ok"}


@cache
def models():
    return Models(ModelsConfig())


class Car:
    """Its clock moves only with its turns and drives, so a stall of the machine changes no trip."""

    def __init__(self, folder, display, monkeypatch):
        self.config = Config.model_validate({"database": folder / "agent.db", "display": {"port": 0} | display})
        Store(self.config.database, create=True).db.close()
        self.agent = Agent(self.config, None, models(), {}, None)
        self.display = Display(self.config, self.agent, self.store)
        self.signals, self.health = {}, dict(HEALTHY)
        self.turning = threading.Lock()  # hold it to hang the loop
        self.turns, self.now = 0, 1000.05
        self._series = deque()
        monkeypatch.setattr("edge_agent.daemon.agent.all_series", lambda _: self._series[0])
        # A browser judges a frame's delay in real time.
        publish = self.display._feed.publish
        self.display._feed.publish = lambda frame: publish(frame | {"at": frame["at"] - self.now + time.monotonic()})

    def store(self, entry):
        if entry.progress:
            with Store(self.config.database) as store:
                store.db.execute("PRAGMA synchronous = OFF")
                for progress in entry.progress:
                    record(store, progress)

    def trips(self):
        with Store(self.config.database) as store:
            return [(trip, store.events(trip)) for trip in store.trips()]

    def turn(self, series=None):
        if series is None:
            self.now += TURN_S
        now = self.now
        held = [Series("can", name, np.array([now]), np.array([value], float)) for name, value in self.signals.items()]
        self._series = deque([held if series is None else series])
        entry = self.agent.step(now, 1.8e9 + now, {}, None)
        self.display.update(now, entry.progress, self.health)
        self.store(entry)
        self.turns += 1

    def drive(self, times, **signals):
        """A stretch of driving in one go, after which the last values stay."""
        with self.turning:
            start, self.now = self.now, self.now + float(times[-1])
            series = [Series("can", name, start + times, np.zeros(len(times)) + one) for name, one in signals.items()]
            self.signals = {one.signal: one.values[-1] for one in series}
            self.turn(series)

    def hold(self, seconds, **signals):
        self.drive(np.arange(1, seconds * 10 + 1) / 10, **signals)

    def park(self):
        self.hold(3, speed=0, brake=0)
        self.hold(10, speed=0, brake=0)


@contextmanager
def running(car):
    """Turns the loop ten times a second, and sets `car.url`."""
    lines, stopping = [], threading.Event()
    handler, log = logging.Handler(), logging.getLogger("edge_agent.web.display.app")
    handler.emit = lambda line: lines.append(line.getMessage())
    log.addHandler(handler)
    log.setLevel(logging.INFO)

    def loop():
        while not stopping.wait(TURN_S):
            with car.turning:
                car.turn()

    thread = threading.Thread(target=loop)
    thread.start()
    try:
        wait_for(lambda: lines)
        car.url = re.search(r"http\S+", lines[0])[0]
        yield car
    finally:
        stopping.set()
        thread.join()
        car.display.stop()
        log.removeHandler(handler)
