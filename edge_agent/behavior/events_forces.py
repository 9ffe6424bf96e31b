"""How hard each tick brakes, accelerates, corners, swerves or is struck, and whether that can be believed."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_agent.arrays import all_true, any_true
from edge_agent.behavior.events_episodes import Level
from edge_agent.config.coaching import Limits
from edge_agent.records import Floats, Ticks
from edge_agent.vocabulary import GRAVITY, TICK_HZ

RELEASE = 0.7  # of the limit
ROLLING = 1.0  # m/s; slower than this, what the sensor feels is not driving
UNDER_WAY = 8.3  # m/s; slower than this, close following is queueing and a quick left and right is manoeuvring

MEDIAN_TICKS = 5  # a jolt of one or two ticks leaves no trace in the median
HELD_TICKS = 10  # longer than vibration lasts, even when it is sampled slowly
SPEED_AGREES = 0.6  # of the limit, as the change of speed over the last second
ABRUPT_TICKS, ABRUPT_FROM = 15, 0.55  # a bend is entered abruptly if the level was this low this recently
STEADY_BEND = 1.4  # times the limit; from here a bend is harsh however smoothly it was entered
SIDE_TICKS = 4  # a swerve holds each side this long
SWERVE_TICKS = 15  # and goes from one side to the other within this
HISTORY = MEDIAN_TICKS + SIDE_TICKS + max(SWERVE_TICKS, ABRUPT_TICKS)

FORWARD, LEFTWARD, TURNING, SPEED = range(4)  # in g, g, g and m/s

_least, _most = np.minimum.reduce, np.maximum.reduce


class Forces:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._calm = RELEASE * min(limit for kind, limit in limits._asdict().items() if kind != "tailgating")
        self._recent: Floats = np.zeros((4, HISTORY))
        self._recent[TURNING:] = np.nan

    def process(self, ticks: Ticks) -> dict[str, Level]:
        """Takes consecutive ticks. Gives nothing if all are calm, as most in the car are."""
        table = ticks.table(("accel_long", "accel_lat", "yaw_rate", "speed", "reverse"))
        if any_true(backwards := (table[-1] == 1) | (table[SPEED] < 0)):
            table[FORWARD, backwards] *= -1
        table[TURNING] = table[SPEED] * np.radians(table[TURNING])
        table[SPEED] = np.abs(table[SPEED])
        table[:SPEED] /= GRAVITY
        table[:TURNING][np.isnan(table[:TURNING])] = 0
        history = np.concatenate([self._recent, table[:-1]], axis=1)
        self._recent = history[:, len(ticks) :]
        if all_true(np.abs(history[:TURNING]) < self._calm):
            return {}
        levels = self._levels(history)
        return {kind: Level(level[-len(ticks) :], sure[-len(ticks) :]) for kind, (level, sure) in levels.items()}

    def _levels(self, history: Floats) -> dict[str, Level]:
        """Every array ends at the newest tick. A signal that is unknown rules nothing out."""
        limits, speed = self._limits, history[SPEED]
        smooth = _rolling(_median, history[:SPEED], MEDIAN_TICKS)
        forward, leftward, turning = np.where(speed < ROLLING, 0, smooth)
        same_side = leftward * _earlier(leftward, 1) >= 0  # washboard is not one long bend
        gain = (speed - _earlier(speed, TICK_HZ)) / GRAVITY
        sides = _rolling(_most, _rolling(_least, np.array([leftward, -leftward]), SIDE_TICKS), SWERVE_TICKS)
        swerve = np.where(speed < UNDER_WAY, 0, np.minimum(*sides)) / limits.swerving
        # A pothole throws the car one way and straight back, which cancels in the mean.
        impact = np.hypot(*_rolling(np.add.reduce, history[:TURNING], 2) / 2) / limits.impact
        return {
            "harsh_braking": _along(-forward / limits.harsh_braking, -gain / limits.harsh_braking),
            "harsh_acceleration": _along(forward / limits.harsh_acceleration, gain / limits.harsh_acceleration),
            "harsh_cornering": _across(*np.abs([leftward * same_side, turning]) / limits.harsh_cornering),
            "swerving": Level(swerve, swerve >= 1),
            "impact": Level(impact, impact >= 1),
        }


def _along(level: Floats, by_speed: Floats) -> Level:
    held = (_rolling(_least, level, HELD_TICKS) >= RELEASE) & (_rolling(_most, level, HELD_TICKS) >= 1)
    return Level(level, held | ((level >= 1) & ~(by_speed < SPEED_AGREES)))


def _across(level: Floats, by_yaw_rate: Floats) -> Level:
    abrupt = (level >= 1) & ~(by_yaw_rate < 1) & (_rolling(_least, level, ABRUPT_TICKS) < ABRUPT_FROM)
    return Level(level, abrupt | (_rolling(_least, level, HELD_TICKS) >= STEADY_BEND))


def _rolling(reduce: Callable[..., NDArray[Any]], values: Floats, width: int) -> Floats:
    """Over each tick and those before it. The first `width` - 1 results wrap around, and are never used."""
    return reduce(values[..., np.arange(values.shape[-1]) - np.arange(width)[:, None]], axis=-2)


def _earlier(values: Floats, ticks: int) -> Floats:
    """This too wraps around."""
    return np.concatenate([values[-ticks:], values[:-ticks]])


def _median(windows: Floats, axis: int) -> Floats:
    """Several times quicker than NumPy's on a single tick."""
    return np.asarray(np.sort(windows, axis=axis).take(windows.shape[axis] // 2, axis=axis))
