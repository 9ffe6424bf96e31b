"""Harsh manoeuvres, tailgating and possible impacts."""

from bisect import bisect_left

import numpy as np

from edge_agent.behavior.events_episodes import Episodes, Level, Timing
from edge_agent.behavior.events_forces import RELEASE, SWERVE_TICKS, UNDER_WAY, Forces
from edge_agent.config.coaching import Limits
from edge_agent.records import Event, Ticks
from edge_agent.vocabulary import TICK_HZ

TIMINGS = {
    "harsh_braking": Timing(RELEASE, least=7, quiet=20),
    "harsh_acceleration": Timing(RELEASE, least=7, quiet=20),
    "harsh_cornering": Timing(RELEASE, least=7, quiet=30),
    "swerving": Timing(RELEASE, least=1, quiet=20),
    "tailgating": Timing(0.85, least=30, quiet=50),
    "impact": Timing(RELEASE, least=1, quiet=5),
}


class EventStage:
    """Takes consecutive ticks, and gives each event once it is over."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._episodes = {
            kind: Episodes(kind, limit, TIMINGS[kind], below=kind == "tailgating")
            for kind, limit in limits._asdict().items()
        }
        self._forces = Forces(limits)
        self._swerves: list[int] = []  # the ticks beyond the swerving limit
        self._under_way = False

    @property
    def ongoing(self) -> list[Event]:
        """The events that are certain and still going on, as they stand."""
        if not self._under_way:
            return []
        return self._without_swerves([event for one in self._episodes.values() if (event := one.ongoing)])

    def process(self, ticks: Ticks) -> list[Event]:
        levels = self._forces.process(ticks)
        if "lead_distance" in ticks.signals:
            levels["tailgating"] = self._closeness(ticks)
        if "swerving" in levels:
            self._swerves += ticks.numbers[levels["swerving"].sure].tolist()
        if not levels and not self._under_way:
            return []
        ended = [event for kind, one in self._episodes.items() for event in one.process(ticks, levels.get(kind))]
        self._under_way = any(one.under_way for one in self._episodes.values())
        return self._without_swerves(ended)

    def finish(self) -> list[Event]:
        return self._without_swerves([event for one in self._episodes.values() for event in one.finish()])

    def _closeness(self, ticks: Ticks) -> Level:
        speed, gap = ticks.signal("speed"), ticks.signal("lead_distance")
        following = (speed >= UNDER_WAY) & (gap > 0)  # some radars say 0 m when nothing is ahead
        level = np.where(following, speed * self._limits.tailgating / np.maximum(gap, 0.1), 0)
        return Level(level, level > 1)

    def _without_swerves(self, events: list[Event]) -> list[Event]:
        """The two sides of a swerve are not also corners."""
        return [event for event in events if event.kind != "harsh_cornering" or not self._swerved_during(event)]

    def _swerved_during(self, corner: Event) -> bool:
        index = bisect_left(self._swerves, corner.tick)
        end = corner.tick + round(corner.duration * TICK_HZ) + SWERVE_TICKS
        return index < len(self._swerves) and self._swerves[index] < end
