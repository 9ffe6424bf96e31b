"""The loop's side of privacy: the private-mode switch, what the display says is recorded, and the roster."""

import logging
import os
from collections.abc import Callable, Sequence

from edge_agent.config import Config
from edge_agent.config.zones import Zone
from edge_agent.daemon.agent import Agent
from edge_agent.daemon.backlog import Entry
from edge_agent.daemon.display import Control, Display, Notice
from edge_agent.daemon.orders import StandingOrders
from edge_agent.daemon.sight import Sight
from edge_agent.disk import flush
from edge_agent.pipeline import Progress
from edge_agent.protocol.annotations import Roster
from edge_agent.protocol.privacy import Zones
from edge_agent.protocol.veil import SIGHT_M, tick_clearance

log = logging.getLogger(__name__)


class Privacy:
    """Private mode lasts until it is switched off, since a stop at a shop ends a trip and may cut the power."""

    def __init__(
        self,
        config: Config,
        agent: Agent,
        display: Display,
        sight: Sight,
        orders: StandingOrders,
        store: Callable[[Entry], None],
    ) -> None:
        self._config, self._agent, self._display, self._sight, self._store = config, agent, display, sight, store
        self._marker = config.database.with_name(config.database.name + ".private")
        self._zones: list[Zone] = []
        self._outside = self._in_zone = False  # both False while the position is unknown
        self._rezoned = False
        self._sampled_under: set[Zone] = set()
        agent.private = os.path.exists(self._marker)  # noqa: PTH110 - Path.exists raises for an unreadable folder
        hint = "Stores no position, video or driver until switched off. The trip so far is kept"
        display.controls["private"] = Control("Private mode", hint, "lock", lambda: agent.private, self._turn)
        orders.follow(Zones, self._take_zones)
        orders.follow(Roster, self._take_roster)

    def update(self, gained: Sequence[Progress]) -> bool:
        """Whether this turn's packets, and those kept from earlier ones, may go into a support bundle."""
        for ticks in (progress.ticks for progress in gained if self._zones and progress.ticks):
            room = tick_clearance(self._zones, ticks)
            self._outside, self._in_zone = bool((room > SIGHT_M).all()), bool(room[-1] <= 0)
        self._display.notice("recording", self._notice())
        rezoned, self._rezoned = self._rezoned, False
        if not rezoned:
            self._sampled_under = set(self._zones)
        return not (self._agent.private or rezoned) and (self._outside or not self._zones)

    def has_heeded(self, zones: Sequence[Zone]) -> bool:
        """For the uploader's thread, which may hear of a zone and of a bundle at once, and before the loop does."""
        return self._sampled_under.issuperset(zones)

    def _notice(self) -> Notice:
        if self._agent.private:
            return Notice("Recording driving only", "info", "info", while_moving=True)
        placed = self._config.gps or any(signal == "latitude" for _, signal in self._agent.samples)
        parts = ["driving", *["position"] * bool(placed), *["video"] * bool(self._sight.camera)]
        what = ", ".join(parts + ["driver"] * bool(self._agent.driver))
        if self._in_zone and self._zones:
            return Notice("Private zone: position stays in the car", "lock", "info", while_moving=True)
        verb = "Recording" if self._agent.recording else "Will record"
        return Notice(f"{verb} {what}", "camera" if self._sight.camera else "gps", "info", while_moving=True)

    def _turn(self, on: bool) -> None:
        self._store(self._agent.set_private(on))
        if self._sight.clips:
            self._sight.clips.forget()
        try:
            if on:
                self._marker.touch()
            else:
                self._marker.unlink(missing_ok=True)
            flush(self._marker.parent)
            self._display.notice("private", None)
        except OSError as error:
            log.warning("private mode will not outlast a restart: %s", error)
            self._display.notice("private", Notice("Private mode: not saved for the next start"))

    def _take_zones(self, orders: list[Zones]) -> None:
        self._zones = [*self._config.zones, *(zone for order in orders for zone in order.zones)]
        self._outside, self._in_zone, self._rezoned = False, False, True

    def _take_roster(self, orders: list[Roster]) -> None:
        own = self._config.display.drivers if self._config.display else ()
        self._display.drivers = orders[0].drivers if orders else own
