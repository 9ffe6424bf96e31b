"""The way from samples to ticks, block by block and trip by trip."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edge_agent.arrays import all_true
from edge_agent.fusion.backlog import Backlog
from edge_agent.fusion.calibration import dump_calibration, load_calibration
from edge_agent.fusion.motion import OUTPUTS, Motion
from edge_agent.fusion.resample import NEVER, Resampler
from edge_agent.records import Series, Ticks
from edge_agent.vocabulary import IMU_ACCEL, IMU_GYRO, TRIP_GAP_TICKS, UNBIASED

IMU = frozenset((*IMU_ACCEL, *IMU_GYRO))
USED_UP = IMU | {UNBIASED}


class Fusion:
    """Causal, and blind to how samples and ticks are cut into blocks."""

    def __init__(self, calibration: dict[str, Any] | None = None) -> None:
        self._learnt = load_calibration(calibration or {})
        self._backlog = Backlog()
        self._resampler = Resampler()
        self._motion = Motion(self._learnt)
        self._next = NEVER
        self._has_imu = False

    @property
    def calibration(self) -> dict[str, Any]:
        """What has been learnt so far, as JSON."""
        return dump_calibration(self._learnt)

    @property
    def progress(self) -> float | None:
        """How much of the IMU's mounting is known, from 0 to 1; None without IMU samples."""
        return self._motion.imu.progress if self._has_imu else None

    def add(self, series: Sequence[Series]) -> None:
        """Samples may run ahead of the ticks. One whose tick has been given counts for the next."""
        self._backlog.add(series)

    def advance(self, last: int) -> Ticks:
        """Every tick with data up to and including `last` that has not been given yet."""
        last = int(last)
        blocks = []
        while (first := self.next_with_data()) is not None and first <= last:
            if first - self._resampler.live_until >= TRIP_GAP_TICKS:
                self._resampler, self._motion = Resampler(), Motion(self._learnt)
            self._next = min(last + 1, first + TRIP_GAP_TICKS)  # so that no block has room for a gap between trips
            blocks.append(self._fuse(first, self._next))
        self._next = max(self._next, last + 1)
        return blocks[0] if len(blocks) == 1 else Ticks.join(blocks)

    def next_with_data(self) -> int | None:
        """The first tick that may have data and has not been given yet."""
        first = self._backlog.first_tick()
        if self._resampler.live_until >= self._next > NEVER:
            return self._next
        return None if first is None else max(first, self._next)

    def _fuse(self, first: int, stop: int) -> Ticks:
        batch = self._backlog.take(stop - 1)
        numbers, held = self._resampler.resample(self._backlog.channels, batch, np.arange(first, stop))
        if len(numbers) == 0:
            return Ticks(numbers)
        rows = self._resampler.rows
        table = np.concatenate([held.values, self._motion.process(numbers, held, rows)])
        rows = rows | dict(zip(OUTPUTS, range(len(rows), len(table)), strict=True))
        known = table == table
        if not all_true(known[rows["speed"]]):
            kept = known[list(rows.values())].any(axis=0)  # a tick may have had nothing but rejected fixes
            numbers, table = numbers[kept], table[:, kept]
        present = np.logical_or.reduce(known, axis=1).tolist()
        self._has_imu = self._has_imu or any(present[rows[name]] for name in IMU.intersection(rows))
        return Ticks(numbers, {name: table[row] for name, row in rows.items() if present[row] and name not in USED_UP})
