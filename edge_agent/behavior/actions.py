"""The nine driving actions: smoothed yaw rate and forward acceleration, each split three ways (DBUS, 5.1)."""

import numpy as np

from edge_agent.arrays import all_true, any_true
from edge_agent.records import Flags, Floats, Ints, Ticks
from edge_agent.vocabulary import ACTIONS, MISSING

# The causal half of a Hamming window: this tick weighs most, and the one 1.9 s earlier least.
WINDOW = np.hamming(39)[19:]
TURNING = 4.0  # deg/s
ACCELERATING = 0.5  # m/s²
RELEASE = 0.6  # a class ends at this share of the threshold that began it, so that it does not flicker
STANDSTILL = 0.1  # m/s; a parked car on a slope is not accelerating

_OLDEST_FIRST = WINDOW[::-1].copy()
_WEIGHT = float(WINDOW.sum())
_THRESHOLDS = np.array([[TURNING], [ACCELERATING]] * 2)  # for turning left, accelerating, turning right and braking
_RELEASES = _THRESHOLDS * RELEASE
_CRUISING, _STEPS = ACTIONS.index("straight_cruise"), np.array([-3, -1, 3, 1])  # how each of the four moves the code


class ActionStage:
    """Labels consecutive ticks. The wheel and the pedal are two rows of one table, which halves a live tick's cost."""

    def __init__(self) -> None:
        self._recent: Floats = np.full((2, len(WINDOW) - 1), np.nan)
        self._on: Flags = np.zeros(_THRESHOLDS.shape, bool)

    def process(self, ticks: Ticks) -> Ints:
        measured = ticks.table(("yaw_rate", "accel_long"))
        if any_true(backwards := ticks.signal("reverse") == 1):
            measured[1, backwards] *= -1
        if any_true(standing := np.abs(ticks.signal("speed")) < STANDSTILL):
            measured[:, standing] = 0
        smooth = self._smooth(measured)
        actions: Ints = _CRUISING + _STEPS.dot(self._trigger(np.concatenate([smooth, -smooth])))
        if any_true(unknown := np.isnan(smooth)):
            actions[unknown.any(axis=0)] = MISSING
        return actions

    def _smooth(self, values: Floats) -> Floats:
        """The weighted mean of the known values; NaN where the window has none."""
        history = np.concatenate([self._recent, values], axis=1)
        self._recent = history[:, values.shape[1] :]
        weights: Floats | float = _WEIGHT
        if not all_true(known := history == history):
            history, weights = np.where(known, history, 0), _weighted_sums(known.astype(float))
            weights[weights == 0] = np.nan
        # Rounded, so that a value exactly on the threshold falls the same way in any block.
        return np.asarray(np.rint(_weighted_sums(history) / weights * 1e9) / 1e9)

    def _trigger(self, values: Floats) -> Flags:
        """On above a threshold, and off again only well below it."""
        on: Flags = values > _THRESHOLDS
        if not all_true(decisive := on == (values > _RELEASES)):
            latest = np.maximum.accumulate(decisive * np.arange(1, values.shape[1] + 1), axis=1)
            on = np.concatenate([self._on, on], axis=1)[np.arange(len(on))[:, None], latest]
        self._on = on[:, -1:]
        return on


def _weighted_sums(rows: Floats) -> Floats:
    return np.array([np.correlate(row, _OLDEST_FIRST) for row in rows])
