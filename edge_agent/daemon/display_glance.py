"""What the driver sees at a glance, and whether the car counts as parked. It is handed time and does no I/O."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any

from edge_agent.pipeline import Progress
from edge_agent.records import Event, Ticks, Trip
from edge_agent.vocabulary import MISSING, TICK_HZ

TRAIL_TICKS = 30 * TICK_HZ
FRESH_S = 0.25
DRIVING, STANDING = 1.0, 0.3  # m/s
# How long a car must stand to count as parked. With a foot on the brake it is probably at a red light.
PARKED_S, PARKED_BRAKE_UNKNOWN_S, PARKED_BRAKE_HELD_S = 5, 20, 120
BLIND_S = 60  # without a speed, a car that was moving is taken to keep moving for this long
BRAKE_HELD = 3.0  # %

ALERTS = ("impact", "tailgating", "swerving", "harsh_braking", "harsh_cornering", "harsh_acceleration")  # worst first
ALERT_S, IMPACT_ALERT_S = 3, 10  # after the event
SOUND_INTERVAL_S = 30

DUSK, DAWN = -3.0, -1.0  # the sun's height in degrees
SUN_INTERVAL = 10 * TICK_HZ


def sun_height(unix_time: float, latitude: float, longitude: float) -> float:
    """In degrees, to within about 5: the orbit is taken for a circle."""
    days = unix_time / 86_400
    declination = math.radians(-23.44) * math.cos(math.tau * (days + 10) / 365.2422)
    hour_angle, north = math.tau * (days - 0.5) + math.radians(longitude), math.radians(latitude)
    sine = math.sin(north) * math.sin(declination) + math.cos(north) * math.cos(declination) * math.cos(hour_angle)
    return math.degrees(math.asin(round(sine, 9)))


class Parking:
    def __init__(self) -> None:
        self.parked = True
        self._moved_at = -math.inf
        self._standing = True
        self._has_brake_signal = False

    def update(self, now: float, tick: Ticks | None, sensed_moving: bool) -> None:
        """`tick` is the newest, if it is fresh. `sensed_moving` stands in for a speed that is unknown."""
        speed = abs(float(tick.signal("speed")[0])) if tick else math.nan
        braking = _is_braking(tick) if tick else None
        self._has_brake_signal |= braking is not None
        if not math.isnan(speed):
            self._standing = speed < (DRIVING if self.parked else STANDING)
        elif sensed_moving:
            self._standing = False
        if not self._standing and (sensed_moving or not math.isnan(speed)):
            self._moved_at, self.parked = now, False
        elif not self.parked:
            self.parked = now - self._moved_at >= (self._wait(tick, braking) if self._standing else BLIND_S)

    def _wait(self, tick: Ticks | None, braking: bool | None) -> float:
        """A brake signal that has stopped means ignition-off, though GPS keeps the ticks coming."""
        if tick and not self._has_brake_signal:
            return PARKED_BRAKE_UNKNOWN_S
        return PARKED_BRAKE_HELD_S if braking else PARKED_S


def _is_braking(tick: Ticks) -> bool | None:
    pressed, pedal = tick.signal("brake_pressed")[0], tick.signal("brake")[0]
    return None if math.isnan(pressed) and math.isnan(pedal) else bool(pressed == 1 or pedal > BRAKE_HELD)


class Alerts:
    """At most one at a time. `sounds` counts up whenever one should be heard."""

    def __init__(self) -> None:
        self.sounds = 0
        self._until: dict[str, float] = {}
        self._started: dict[str, int] = {}
        self._sounded_at = -math.inf

    def update(self, now: float, progress: Progress) -> None:
        if progress.trip.proving_ground or progress.trip.closed:
            self._until, self._started = {}, {}
            return
        for event in progress.events:
            if self._started.get(event.kind) != event.tick:
                self._raise(now, event)
        for event in progress.ongoing:
            self._raise(now, event)

    def showing(self, now: float) -> str | None:
        return next((kind for kind in ALERTS if now < self._until.get(kind, -math.inf)), None)

    def _raise(self, now: float, event: Event) -> None:
        if event.kind not in ALERTS:
            return
        if self._started.get(event.kind) != event.tick and now - self._sounded_at >= SOUND_INTERVAL_S:
            self.sounds, self._sounded_at = self.sounds + 1, now
        self._started[event.kind] = event.tick
        self._until[event.kind] = now + (IMPACT_ALERT_S if event.kind == "impact" else ALERT_S)


class Glance:
    def __init__(self) -> None:
        self.parking, self._alerts = Parking(), Alerts()
        self._trail = deque([MISSING] * TRAIL_TICKS, TRAIL_TICKS)
        self._tick: Ticks | None = None
        self._ticked_at = -math.inf
        self._bookmarks = 0
        self._dark: bool | None = None

    def update(self, now: float, gained: Sequence[Progress], sensed_moving: bool) -> dict[str, Any]:
        for progress in gained:
            self._alerts.update(now, progress)
            self._bookmarks += sum(event.kind == "bookmark" for event in progress.events)
            if progress.ticks:
                if now - self._ticked_at > FRESH_S:
                    missed = min((now - self._ticked_at) * TICK_HZ - len(progress.ticks), TRAIL_TICKS)
                    self._trail.extend([MISSING] * round(missed))
                self._trail.extend(progress.ticks.label("color").tolist())
                self._tick = progress.ticks[-1:] if len(progress.ticks) > 1 else progress.ticks
                self._ticked_at = now
                if self._dark is None or progress.trip.last_tick % SUN_INTERVAL == 0:
                    self._look_at_sun(progress.trip, self._tick)
        tick = self._tick if now - self._ticked_at <= FRESH_S else None
        self.parking.update(now, tick, sensed_moving)
        return {
            "parked": self.parking.parked,
            "tick": tick and self._describe(tick),
            "trail": [] if self.parking.parked else list(self._trail),
            "alert": self._alerts.showing(now),
            "dark": self._dark,
            "sounds": self._alerts.sounds,
            "bookmarks": self._bookmarks,
        }

    @staticmethod
    def _describe(tick: Ticks) -> dict[str, Any]:
        labels = {kind: int(codes[0]) for kind, codes in tick.labels.items()}
        speed = float(tick.signal("speed")[0])
        backwards = bool(tick.signal("reverse")[0] == 1 or speed < 0)
        return {"number": int(tick.numbers[0]), "speed": speed, "backwards": backwards, **labels}

    def _look_at_sun(self, trip: Trip, tick: Ticks) -> None:
        """A board's own clock and time zone cannot be trusted."""
        height = sun_height(trip.time(trip.last_tick), tick.signal("latitude")[0], tick.signal("longitude")[0])
        if trip.clock == "gps" and not math.isnan(height):
            self._dark = height < (DAWN if self._dark else DUSK)
