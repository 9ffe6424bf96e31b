"""Samples in, labelled trips out. Live driving and replay both run this; it is handed time and does no I/O."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from edge_agent.behavior.actions import ActionStage
from edge_agent.behavior.colors import ColorModel, ColorStage
from edge_agent.behavior.events import EventStage
from edge_agent.behavior.events_bookmarks import BOOKMARK, Bookmarks
from edge_agent.behavior.infer import InferModel, InferStage
from edge_agent.behavior.segments import Segmenter
from edge_agent.config import ModelsConfig
from edge_agent.config.coaching import CLASSES, Limits
from edge_agent.fusion import Fusion
from edge_agent.records import (
    Event,
    Flags,
    Samples,
    Segment,
    Series,
    Sighting,
    Ticks,
    Trip,
    join_objects,
    tick_at_or_after,
)
from edge_agent.vocabulary import TICK_HZ, TICKS_PER_STEP, TRIP_GAP_TICKS

SIGHTING = "sighting number"  # goes through fusion as a signal, so that frames go stale by the same rule
OLDEST_SIGHTING_S = 1.0
SEGMENTED_TOGETHER = TICK_HZ  # ticks; segments are only stored, which happens once a second


class Models:
    def __init__(self, config: ModelsConfig) -> None:
        self.colors = ColorModel(config.colors, config.runtime)
        self.infer = InferModel(config.infer, config.runtime)
        self.versions = {"colors": self.colors.version, "infer": self.infer.version}

    def color_stage(self) -> ColorStage:
        return ColorStage(self.colors)

    def infer_stage(self) -> InferStage:
        return InferStage(self.infer)


@dataclass(frozen=True)
class Progress:
    """What a trip gained, and how it now stands."""

    trip: Trip
    ticks: Ticks = field(default_factory=lambda: Ticks.join([]))
    segments: list[Segment] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    ongoing: list[Event] = field(default_factory=list)  # not over yet, so for alerts and not for storing

    def of(self, trip: Trip) -> "Progress":
        return Progress(trip, self.ticks, self.segments, self.events, self.ongoing)


class Labeller:
    """Labels one trip's ticks. The models start afresh after each gap."""

    def __init__(self, trip: Trip, models: Models, limits: Limits) -> None:
        self.trip = trip
        self._models, self._limits = models, limits
        self._segmenter = Segmenter()
        self._unsegmented: list[Ticks] = []
        self._reset()

    def _reset(self) -> None:
        self._actions = ActionStage()
        self._colors = self._models.color_stage()
        self._infer = self._models.infer_stage()
        self._events = EventStage(self._limits)

    def process(self, ticks: Ticks, watched: Flags) -> Progress:
        """Takes consecutive ticks, numbered from the trip's start, and fills in their labels."""
        events = []
        if ticks.numbers[0] != self.trip.last_tick + 1:
            events += self._colors.finish() + self._events.finish()
            self._reset()
        ticks.labels["action"] = self._actions.process(ticks)
        colors, unusual = self._colors.process(ticks)
        inference = self._infer.process(ticks, watched)
        ticks.labels.update(color=colors, intention=inference.intention, attention=inference.attention)
        if len(ticks.objects):
            ticks.objects["attention"] = inference.object_attention
        travelled = sum([abs(speed) for speed in ticks.signal("speed").tolist() if speed == speed]) / TICK_HZ
        self.trip = self.trip.but(last_tick=int(ticks.numbers[-1]), distance=self.trip.distance + travelled)
        events += unusual + self._events.process(ticks)
        self._unsegmented.append(ticks)
        segments = self._segment() if sum(map(len, self._unsegmented)) >= SEGMENTED_TOGETHER else []
        return Progress(self.trip, ticks, segments, events, self._events.ongoing)

    def finish(self) -> Progress:
        segments, events = self._segment() + self._segmenter.finish(), self._colors.finish() + self._events.finish()
        return Progress(replace(self.trip, closed=True), segments=segments, events=events)

    def _segment(self) -> list[Segment]:
        waiting, self._unsegmented = self._unsegmented, []
        return self._segmenter.process(Ticks.join(waiting)) if waiting else []


class Pipeline:
    def __init__(
        self,
        models: Models,
        new_trip: Callable[[float], Trip],
        calibration: dict[str, Any] | None = None,
        limits: Limits = CLASSES["car"],
    ) -> None:
        """`new_trip` names the trip that starts at a time on the samples' axis."""
        self.fusion = Fusion(calibration)
        self._models, self._limits = models, limits
        self._bookmarks = Bookmarks()
        self._new_trip = new_trip
        self._labeller: Labeller | None = None
        self._origin = 0  # the trip's tick 0 on the samples' axis
        self._sightings: dict[int, Sighting] = {}
        self._sightings_added = 0

    def add(self, samples: Samples) -> None:
        series = []
        for one in samples.series:
            if one.signal == BOOKMARK:
                self._bookmarks.add(one)
            else:
                series.append(one)
        if samples.sightings:
            numbers = range(self._sightings_added, self._sightings_added + len(samples.sightings))
            self._sightings.update(zip(numbers, samples.sightings, strict=True))
            self._sightings_added = numbers.stop
            times = np.array([sighting.time for sighting in samples.sightings])
            series.append(Series("camera", SIGHTING, times, np.array(numbers, float)))
        self.fusion.add(series)

    def advance(self, last: int) -> Iterator[Progress]:
        """Makes the ticks up to and including `last`, on the samples' axis."""
        end = None
        while end != last:
            # So few at a time that memory is bounded, and no call spans the end of one trip and the start of the next.
            first = self.fusion.next_with_data()
            end = last if first is None else min(last, first + TRIP_GAP_TICKS - 1)
            calibration = self.fusion.calibration if self._is_new_trip(end) else {}
            for run in self.fusion.advance(end).runs():
                if self._is_new_trip(int(run.numbers[0])):
                    yield from self.finish()
                    self._origin = int(run.numbers[0])
                    trip = self._new_trip(self._origin / TICK_HZ)
                    trip = replace(trip, models=self._models.versions | trip.models, calibration=calibration)
                    self._labeller = Labeller(trip, self._models, self._limits)
                assert self._labeller
                progress = self._labeller.process(*self._with_objects(run))
                progress.events.extend(self._bookmarks.take(progress.ticks, self._origin))
                yield progress

    def finish(self) -> Iterator[Progress]:
        """Closes the open trip."""
        if self._labeller:
            labeller, self._labeller = self._labeller, None
            yield labeller.finish()

    def run(self, stream: Iterable[Samples]) -> Iterator[Progress]:
        """A whole recording."""
        latest = -math.inf
        for samples in stream:
            self.add(samples)
            measured = (one.times.max() for one in samples.series if len(one.times) and one.signal != BOOKMARK)
            latest = max([latest, *measured, *(sighting.time for sighting in samples.sightings)])
            if math.isfinite(samples.until):
                yield from self.advance(int(tick_at_or_after(samples.until)) - 1)
        if math.isfinite(latest):
            yield from self.advance(int(tick_at_or_after(latest)))
        yield from self.finish()

    def _is_new_trip(self, tick: int) -> bool:
        return not self._labeller or tick - self._origin - self._labeller.trip.last_tick >= TRIP_GAP_TICKS

    def _with_objects(self, run: Ticks) -> tuple[Ticks, Flags]:
        """Numbers the ticks from the trip's start, and gives each step the objects of its newest frame."""
        newest = run.signals.pop(SIGHTING, None)
        watched = np.zeros(len(run), bool)
        seen = []
        for row, number in enumerate(() if newest is None else newest.tolist()):
            tick, sighting = int(run.numbers[row]), None if math.isnan(number) else self._sightings.get(int(number))
            if sighting and tick / TICK_HZ - sighting.time <= OLDEST_SIGHTING_S:
                watched[row] = True
                if (tick - self._origin) % TICKS_PER_STEP == 0:
                    seen.append(sighting.objects.copy())
                    seen[-1]["tick"] = tick - self._origin
        if self._sightings:
            oldest = run.numbers[-1] / TICK_HZ - OLDEST_SIGHTING_S
            self._sightings = {number: one for number, one in self._sightings.items() if one.time >= oldest}
        return Ticks(run.numbers - self._origin, run.signals, objects=join_objects(seen)), watched
