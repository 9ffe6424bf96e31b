"""Puts the daemon's parts together, and turns them once a tick."""

import time
from contextlib import ExitStack
from datetime import datetime, timezone
from typing import TYPE_CHECKING, cast

from edge_agent import __version__
from edge_agent.config import Config
from edge_agent.daemon.agent import Agent
from edge_agent.daemon.backlog import Entry
from edge_agent.daemon.display import Display, Notice
from edge_agent.daemon.health import Health
from edge_agent.daemon.orders import StandingOrders
from edge_agent.daemon.parking import Parking
from edge_agent.daemon.privacy import Privacy
from edge_agent.daemon.readers import Inbox, reading
from edge_agent.daemon.rollouts import Rollouts
from edge_agent.daemon.sample import Sampler
from edge_agent.daemon.shedding import Shedding
from edge_agent.daemon.sight import Sight
from edge_agent.daemon.switching import Switching
from edge_agent.daemon.writer import Writer
from edge_agent.errors import UserError
from edge_agent.sources.inputs import can_name, inputs_of
from edge_agent.status import Report
from edge_agent.store import Store
from edge_agent.store.privacy import zones_of
from edge_agent.vocabulary import TICK_HZ

if TYPE_CHECKING:
    from edge_agent.sources.can.bus import CanDevice
    from edge_agent.sync import Uploader

PARKED_TURN_S = 0.5  # nothing is lost: a trip starts with all that arrived since the turn before
STUCK_S = 5.0
UNSET_CLOCK = "not set, so trips have no date until GPS or NTP gives one"
NOTHING = Entry()
NOTICES = {
    "heat": Notice("Computer too hot", while_moving=True),
    "database": Notice("Not saving: disk problem", tone="bad", while_moving=True),
}


class Loop:
    def __init__(self, config: Config, running: ExitStack) -> None:
        """Starts every part. `running` stops them in reverse: the trip is closed, then stored, then uploaded."""
        if not (inputs := inputs_of(config)):
            raise UserError("nothing to record: the configuration needs a [[can]], [gps] or [imu] section")
        self.uploader: Uploader | None = None
        running.callback(lambda: self.uploader.stop() if self.uploader else None)
        self.writer = Writer(config, self._sync)
        self.writer.start()
        running.callback(self.writer.stop)
        self.orders = StandingOrders(config.database)
        self._rollouts = Rollouts(config)
        self._rollouts.start()
        running.push(self._rollouts.stop)
        setup = self._rollouts.setup
        self._inbox, self._sampler = Inbox(list(inputs)), Sampler()
        self._readers = readers = running.enter_context(reading(inputs, setup.profile, self._inbox))
        self._buses = [readers[can_name(bus)] for bus in config.can]
        self.sight = Sight(config, running)
        calibration = self.writer.storage.calibration
        self.agent = Agent(setup.config, setup.profile, setup.models, calibration, self.sight.detector)
        self._switching = Switching(self._rollouts, self.agent, [cast("CanDevice", bus.device) for bus in self._buses])
        self.display = Display(config, self.agent, self.writer.put)
        running.callback(self.display.stop)
        self._privacy = Privacy(config, self.agent, self.display, self.sight, self.orders, self.writer.put)
        running.callback(self._close_trip)
        self._shedding = Shedding(config.heat, has_camera=bool(self.sight.camera))
        self._parking = Parking(config.parking, self._wind_down, self._is_settled)
        self.health = Health(self.agent, self._inbox, readers)
        self._watch(config)
        self._started_at = self._turned_at = time.monotonic()
        self.health.update(self._started_at)
        self._start_uploader(config)

    @property
    def period(self) -> float:
        return 1 / TICK_HZ if self.agent.recording else PARKED_TURN_S

    @property
    def states(self) -> dict[str, str]:
        return self.health.states | ({"sync": self.uploader.problem or "ok"} if self.uploader else {})

    def turn(self, due: float) -> None:
        self.orders.update()
        agent, seen = self.agent, self.sight.take()
        now, packets = self._inbox.take()
        agent.note_late_turn(now, packets)
        if (entry := agent.step(now, datetime.now(timezone.utc).timestamp(), packets, seen)) != NOTHING:
            self.writer.put(entry)
        self._switching.update(now, packets)
        if self._privacy.update(entry.progress) and self.uploader:
            self._sampler.add(now, packets, agent.awake_at)
        else:
            self._sampler.forget()
        filmed = [] if agent.private else entry.progress  # the display may switch it either way
        self.display.update(now, entry.progress, self.states)
        self.sight.update(
            now, [] if agent.private else filmed, agent.origin, self._shedding.camera_rate if agent.recording else 0
        )
        if agent.moving:
            for bus in self._buses:
                cast("CanDevice", bus.device).notice_movement()
        ignition_off = agent.bus_woke and not any(bus.problem for bus in self._buses)
        self._parking.update(now, max(agent.awake_at, self._started_at), ignition_off)
        self.health.update(now)
        self.display.notice("heat", NOTICES["heat"] if self._shedding.heat_problem else None)
        self.display.notice("database", NOTICES["database"] if self.writer.storage.problem else None)
        self._turned_at = time.monotonic()
        self._shedding.update(now, late=self._turned_at - due)

    def summary(self) -> str:
        problems = [f"{name}: {state}" for name, state in self.states.items() if state != "ok"]
        return ". ".join(["Recording" if self.agent.recording else "Parked", *problems])

    def report(self) -> Report:
        """For any thread."""
        trip, quota = self.agent.trip, self.writer.storage.quota
        stuck = {"agent": "its loop has stopped turning"} if time.monotonic() - self._turned_at > STUCK_S else {}
        return {
            "state": "recording" if self.agent.recording else "parked",
            "version": __version__,
            "trip": trip and {"id": trip.id, "duration": trip.duration, "distance": round(trip.distance, 1)},
            "parts": stuck | self.states,
            "inputs": self.health.inputs,
            "disk": {"used": quota.used, "quota": quota.quota, "free": quota.free},
            "temperature": self._shedding.temperature,
            "clock": self.agent.clock.dating.source if self.agent.clock.is_set else None,
        }

    def _watch(self, config: Config) -> None:
        watch, agent = self.health.watch, self.agent
        if config.camera:
            watch("camera", lambda: self.sight.problem, logs_itself=not self.sight.camera)
            watch("load", lambda: self._shedding.load_problem, logs_itself=False)
        watch("models", lambda: self._switching.setup.models.problem)
        watch("database", lambda: self.writer.problem)
        watch("disk", lambda: self.writer.storage.quota.problem, logs_itself=False)
        watch("clock", lambda: UNSET_CLOCK if agent.recording and not agent.clock.is_set else None, logs_itself=False)
        watch("heat", lambda: self._shedding.heat_problem, logs_itself=False)
        if config.parking.power_off_after:
            watch("power", lambda: self._parking.problem, logs_itself=False)

    def _start_uploader(self, config: Config) -> None:
        if config.sync:
            from edge_agent.daemon.errands import Errands
            from edge_agent.sync import Uploader

            self.uploader = Uploader(config.database, config.sync, self.health.for_the_fleet)
            self.uploader.on_damage = self.writer.storage.verify
            self.uploader.on_orders = self.orders.receive
            self.uploader.errands = Errands(self._rollouts, self._bundle)
            self._rollouts.on_progress = self.uploader.wake
            self.uploader.start()

    def _bundle(self, store: Store) -> bytes:
        """In the uploader's thread."""
        from edge_agent.daemon.bundle import make_bundle

        setup, agent = self._switching.setup, self.agent
        header = {"utc_offset": agent.clock.dating.offset, "calibration": agent.calibration}
        turns = self._sampler.turns() if self._privacy.has_heeded(zones_of(store)) else []
        return make_bundle(setup.config, setup.profile, self._readers, turns, self.report(), header)

    def _close_trip(self) -> None:
        self.writer.put(self.agent.finish())

    def _sync(self) -> None:
        if self.uploader:
            self.uploader.wake()

    def _wind_down(self) -> None:
        self._close_trip()
        self._sync()

    def _is_settled(self) -> bool:
        return self.writer.is_idle and (not self.uploader or self.uploader.is_idle)
