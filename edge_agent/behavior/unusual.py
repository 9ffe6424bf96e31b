"""Unusual moments: driving that the colour model reconstructs badly."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Final

import numpy as np

from edge_agent.behavior.colors_input import INPUTS, SPEED, WHEEL_SPEED, WINDOW, YAW_RATE, ColorManifest
from edge_agent.behavior.events_episodes import event_at
from edge_agent.records import Event, Singles, Ticks
from edge_agent.vocabulary import TICK_HZ

KIND: Final = "unusual"
QUIET_TICKS: Final = 30  # this long within the limits ends a moment
UNDER_WAY: Final = 8.0  # m/s
LEAST_TICKS: Final = 3  # beyond the limits, for a moment to count


def reconstruction_errors(stacked: Singles, reconstruction: Singles) -> Singles:
    """(tick, signal): how far off the reconstruction is, in the signal's unit. NaN where the signal is missing."""
    residuals = stacked[:, : len(INPUTS)] - reconstruction
    # A colour says little about speed in a turn, so a speed is judged by how it changes.
    speeds = residuals[:, SPEED : WHEEL_SPEED + 1]
    speeds -= speeds[..., -1:].copy()
    # The median, so that neither one faulty sample nor vibration is enough.
    residuals.sort(axis=2)
    errors: Singles = np.abs(residuals[..., WINDOW // 2 - 1] + residuals[..., WINDOW // 2])
    errors /= 2
    # At rest and when parking, turns may be tight, and the wheel and the pedals anywhere.
    errors[:, YAW_RATE:] *= np.minimum(stacked[:, SPEED, -1:] / UNDER_WAY, 1)
    return errors


class UnusualDriving:
    """Gives an event once its moment is over. The value is the worst error, as a multiple of its limit."""

    def __init__(self, manifest: ColorManifest) -> None:
        self._limits = np.array([each.error_limit or np.inf for each in manifest.inputs], np.float32)
        self._open: Event | None = None
        self._last = self._count = 0

    def process(self, blocks: Sequence[Ticks], stacked: Singles, reconstruction: Singles) -> list[Event]:
        excess = np.fmax(reconstruction_errors(stacked, reconstruction) / self._limits, 0)
        events, rows = [], np.flatnonzero(excess.max(axis=1) > 1).tolist()
        ticks = Ticks.join(blocks if rows else [])
        for row in rows:
            detail = f"{INPUTS[excess[row].argmax()]} does not fit ordinary driving"
            now = replace(event_at(ticks, row, KIND), value=round(float(excess[row].max()), 2), detail=detail)
            if now.tick - self._last > QUIET_TICKS:
                events += self.finish()
            self._open = self._open or now
            if (now.value or 0) > (self._open.value or 0):
                self._open = replace(self._open, value=now.value, detail=detail)
            self._last, self._count = now.tick, self._count + 1
        if blocks[-1].numbers[-1] - self._last >= QUIET_TICKS:
            events += self.finish()
        return events

    def finish(self) -> list[Event]:
        moment, count = self._open, self._count
        self._open, self._count = None, 0
        if moment is None or count < LEAST_TICKS:
            return []
        return [replace(moment, duration=(self._last - moment.tick + 1) / TICK_HZ)]
