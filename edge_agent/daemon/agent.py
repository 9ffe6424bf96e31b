"""The daemon's logic: when a trip starts and ends, and what its times are. It is handed time and does no I/O."""

import logging
import uuid
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from edge_agent.behavior.events_bookmarks import BOOKMARK
from edge_agent.config import Config, Inputs
from edge_agent.daemon.backlog import Entry
from edge_agent.daemon.clock import Clock
from edge_agent.daemon.gaps import STALL_S, Gaps
from edge_agent.daemon.private_mode import without_whereabouts
from edge_agent.errors import UserError
from edge_agent.fusion import Fusion
from edge_agent.pipeline import Models, Pipeline, Progress
from edge_agent.records import Packet, Samples, Series, Trip, tick_at_or_after
from edge_agent.sources import raw
from edge_agent.sources.inputs import Decoders, all_series, inputs_of
from edge_agent.vehicles import Profile
from edge_agent.vocabulary import IMU_GYRO, SIGNALS, TRIP_GAP_S

MOVING = 1.5  # m/s; above what a parked receiver reports
TURNING = 10.0  # deg/s; above any gyro's bias
CALIBRATION_INTERVAL_S = 60
CAMERA = "camera"
CHOICE_LASTS_S = 600  # a driver picked in a sleeping car is forgotten unless a trip starts within this

log = logging.getLogger(__name__)


def _bus_is_awake(series: Iterable[Series]) -> bool:
    return any(one.source == "can" and one.signal in SIGNALS and len(one.values) for one in series)


def _is_moving(series: Iterable[Series]) -> bool:
    """By the sensors that do not depend on the car. A receiver that keeps talking in a parked car is not movement."""
    return any(
        (one.source == "gps" and one.signal == "speed" and np.any(one.values > MOVING))
        or (one.signal in IMU_GYRO and abs(one.values.sum()) > TURNING * len(one.values))
        for one in series
    )


def _not_before(time: float, seen: Samples) -> Samples:
    """A frame's results count from when they are ready, so that its raw recording replays to the same ticks."""
    series = [one._replace(times=np.maximum(one.times, time)) for one in seen.series]
    return Samples(seen.until, series, [one._replace(time=max(one.time, time)) for one in seen.sightings])


def _usable(calibration: dict[str, Any]) -> dict[str, Any]:
    try:
        Fusion(calibration)
    except UserError as error:
        log.warning("learning the sensors afresh: %s", error)
        return {}
    return calibration


class Agent:
    def __init__(
        self, config: Config, profile: Profile | None, models: Models, calibration: dict[str, Any], detector: str | None
    ) -> None:
        self.heard: dict[str, float] = {}  # when each input last gave a sample
        self.samples: Counter[tuple[str, str]] = Counter()  # by input and signal
        self.moving = False
        self.awake_at = 0.0  # when the car last showed life
        self.bus_woke = False  # whether that was on its bus, so that the silence since means ignition-off
        self.clock = Clock()
        self.trip: Trip | None = None  # the open one, as it stands
        self.origin = 0.0  # the monotonic time of its tick 0
        self.driver: str | None = None  # never assumed, so never kept from one trip to the next
        self.proving_ground = config.coaching.proving_ground
        self.private = False
        self._chosen_at = 0.0
        self._bookmarked = False
        self._config, self._profile, self._models = config, profile, models
        self._calibration = _usable(calibration)
        self._detector = {"detector": detector} if detector else {}
        self._inputs = inputs_of(config)
        self._decoders = Decoders(self._inputs, profile)
        self._gaps = Gaps((), 0)
        self._pipeline: Pipeline | None = None
        self._header: raw.Header | None = None
        self._trip_id = ""
        self._now = self._calibrated_at = 0.0
        self._mounting_shown = -1  # %

    @property
    def recording(self) -> bool:
        return self._pipeline is not None

    @property
    def calibration(self) -> dict[str, Any]:
        """As it was when the open trip began, or the last one ended."""
        return self._calibration

    def rejected(self, name: str) -> int:
        """How many of this input's messages were corrupt or short, since the latest trip began."""
        return self._decoders.by_input[name].rejected

    def step(self, now: float, unix_time: float, packets: Mapping[str, list[Packet]], seen: Samples | None) -> Entry:
        """Takes everything that arrived up to `now`, on the monotonic clock."""
        seen, self._now = _not_before(self._now, seen) if seen else None, now
        series = self._hear(now, packets)
        dating = self.clock.update(now, unix_time, series, self.recording)
        self.moving, bus_is_awake = _is_moving(series), _bus_is_awake(series)
        if not self._pipeline and now - self._chosen_at > CHOICE_LASTS_S:
            self._forget_choice()
        if self.moving or bus_is_awake:
            if not self._pipeline:
                series = self._wake(now, packets)
            self.awake_at, self.bus_woke = now, bus_is_awake
        entry = self.finish() if now - self.awake_at >= TRIP_GAP_S else self._record(now, series, packets, seen)
        return replace(entry, dating=dating) if dating else entry

    def note_late_turn(self, now: float, packets: Mapping[str, list[Packet]]) -> None:
        """For a loop that turns every tick, before its step."""
        if self.recording and now - self._now >= STALL_S:
            self._gaps.note_late_turn(self._now, now, (one.time for batch in packets.values() for one in batch))

    def _hear(self, now: float, packets: Mapping[str, list[Packet]]) -> list[Series]:
        decoded = self._decoders.decode(packets)
        for name, series in decoded.items():
            if series:
                self.heard[name] = now
            for _, signal, times, _ in series:
                self.samples[name, signal] += len(times)
        return all_series(decoded)

    def _record(
        self, now: float, series: list[Series], packets: Mapping[str, list[Packet]], seen: Samples | None
    ) -> Entry:
        if not self._pipeline:
            return Entry()
        seen = self._with_bookmark(now, seen)
        if seen and seen.sightings:
            self.heard[CAMERA] = now
        self._gaps.hear([name for name, time in self.heard.items() if time == now], now)
        self._pipeline.add(Samples(now, [*series, *(seen.series if seen else ())], seen.sightings if seen else ()))
        progress = self._dated(self._pipeline.advance(int(tick_at_or_after(now)) - 1))
        self._show_mounting(self._pipeline.fusion.progress)
        calibration = None
        if now - self._calibrated_at >= CALIBRATION_INTERVAL_S:
            self._calibrated_at, calibration = now, self._pipeline.fusion.calibration
        return Entry(progress, self._raw(now, packets, seen), calibration)

    def finish(self) -> Entry:
        """Closes the open trip."""
        if not self._pipeline:
            return Entry()
        pipeline, self._pipeline = self._pipeline, None
        self._calibration = pipeline.fusion.calibration
        self._gaps.finish(self.awake_at)
        progress = self._dated(pipeline.finish())
        for closed in progress:
            log.info(
                "trip %s ended after %.0f s and %.0f m", closed.trip.id, closed.trip.duration, closed.trip.distance
            )
        self.trip = None
        self._forget_choice()
        return Entry(progress, calibration=self._calibration)

    def choose(self, driver: str | None, proving_ground: bool, afresh: bool) -> Entry:
        """For the open trip, or the next. `afresh` first closes the open trip as it is."""
        closing, driver = self.finish() if afresh else Entry(), None if self.private else driver
        self.driver, self.proving_ground, self._chosen_at = driver, proving_ground, self._now
        if not self.trip:
            return closing
        self.trip = replace(self.trip, driver=driver, proving_ground=proving_ground)
        return Entry([Progress(self.trip)])

    def switch(self, config: Config, profile: Profile | None, models: Models) -> None:
        """Between trips. What was learnt about the sensors does not carry over to another profile."""
        if config.vehicle != self._config.vehicle:
            self._decoders, self._calibration = Decoders(self._inputs, profile), {}
        self._config, self._profile, self._models = config, profile, models

    def set_private(self, private: bool) -> Entry:
        """Closes the open trip, so that each trip is private throughout or not at all."""
        closing = self.finish()
        self.private, self.driver = private, None
        return closing

    def bookmark(self) -> None:
        self._bookmarked = self.recording

    def _forget_choice(self) -> None:
        self.driver, self.proving_ground = None, self._config.coaching.proving_ground

    def _with_bookmark(self, now: float, seen: Samples | None) -> Samples | None:
        """It goes with the camera's samples, which a raw recording keeps as they are."""
        if not self._bookmarked:
            return seen
        self._bookmarked, seen = False, seen or Samples(now, [])
        return seen._replace(series=[*seen.series, Series("camera", BOOKMARK, np.array([now]), np.ones(1))])

    def _wake(self, now: float, packets: Mapping[str, list[Packet]]) -> list[Series]:
        self._trip_id, self._calibrated_at = str(uuid.uuid4()), now
        self._pipeline = Pipeline(self._models, self._new_trip, self._calibration, self._config.coaching.limits)
        self._gaps = Gaps([*self._inputs, *([CAMERA] if self._detector else [])], now)
        self._header = raw.Header(
            format=1,
            trip=self._trip_id,
            part=0,
            utc_offset=0,
            vehicle=self._config.vehicle,
            driver=self.driver,
            calibration=self._calibration,
            inputs=Inputs(can=self._config.can, gps=self._config.gps, imu=self._config.imu),
        )
        # The decoders start afresh with the trip, as they will when its raw recording is replayed.
        self._decoders = Decoders(self._inputs, self._profile)
        return all_series(self._decoders.decode(packets))

    def _new_trip(self, start: float) -> Trip:
        trip_id, self._trip_id = self._trip_id, str(uuid.uuid4())
        log.info("trip %s started", trip_id)
        vehicle = self._profile.name if self._profile else None
        self.origin = start
        return Trip(trip_id, start, vehicle=vehicle, models=self._detector)

    def _dated(self, progress: Iterable[Progress]) -> list[Progress]:
        clock, offset = self.clock.dating
        known: dict[str, Any] = {"clock": clock, "driver": self.driver, "proving_ground": self.proving_ground}
        dated = [one.of(one.trip.but(start=round(one.trip.start + offset, 1), **known)) for one in progress]
        if dated:
            self.trip = dated[-1].trip
            dated[-1].events.extend(self._gaps.take(self.origin, self.trip.last_tick))
        return list(map(without_whereabouts, dated)) if self.private else dated

    def _raw(
        self, now: float, packets: Mapping[str, list[Packet]], seen: Samples | None
    ) -> tuple[raw.Header, bytes] | None:
        if self.private or not (self._config.raw and self._header):
            return None
        names: Sequence[str] = list(self._inputs)
        coaching = self._config.coaching.model_copy(update={"proving_ground": self.proving_ground})
        latest = {"utc_offset": self.clock.dating.offset, "driver": self.driver, "coaching": coaching}
        header = self._header.model_copy(update=latest)
        return header, raw.encode_records(names, packets, seen, now)

    def _show_mounting(self, progress: float | None) -> None:
        if progress is None:
            return
        percent = 25 * int(progress * 4)
        if percent > self._mounting_shown or self._mounting_shown == 100 > percent:
            self._mounting_shown = percent
            log.info("IMU: %d%% of its mounting is learnt", percent)
