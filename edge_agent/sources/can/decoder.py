"""Turns CAN frames into samples of a profile's signals, a block at a time."""

from collections.abc import Sequence
from functools import reduce
from math import inf, nan

import numpy as np

from edge_agent.arrays import all_true, any_true
from edge_agent.records import Flags, Floats, Ints, Packet, Series
from edge_agent.sources.can.frames import Frames
from edge_agent.sources.can.steering import SteeringZero
from edge_agent.vehicles import Profile
from edge_agent.vehicles.mapping import among
from edge_agent.vehicles.messages import Field, Message, Words
from edge_agent.vehicles.profile import CanSignal
from edge_agent.vehicles.units import SIGNAL_UNITS

_ZERO_WITNESSES = (("speed", "wheel_speed"), ("yaw_rate",))
COMBINE_S = 1.5  # how old a value from another message may be, to be averaged, added or used as a validity flag
FALLBACK_S = 15.0  # how long a preferred mapping is silent before the next is used; OBD-II may be polled at 0.1 Hz

Readings = tuple[Ints, Floats, Floats]  # rows in the block of frames, times, and values with NaN for "not available"
Block = dict[Field | CanSignal, Readings]


class MessageReader:
    """Reads some fields of one message."""

    def __init__(self, message: Message, measurements: dict[Field, bool]) -> None:
        self.rejected = 0
        self._message = message
        self._unavailable = {field: field.unavailable(measured) for field, measured in measurements.items()}
        self._multiplexers = {field.branches[0].multiplexer for field in measurements if field.branch}
        # A frame only has to hold the fields in use, since public DBCs get lengths wrong.
        self._length = max(field.end for field in {*measurements, *self._multiplexers} if field.branch is None)
        self._ends = {f: max([f.end, *(branch.multiplexer.end for branch in f.branches)]) for f in measurements}

    def read(self, frames: Frames, words: Words, shortest: int, readings: Block) -> None:
        """Adds to `readings`."""
        rows = frames.carrying(self._message).nonzero()[0]
        if shortest < self._length and any_true(short := frames.lengths[rows] < self._length):
            self.rejected += int(short.sum())
            rows = rows[~short]
        if not len(rows):
            return
        if self._multiplexers and self._message.protocol != "obd2":  # other testers ask for other PIDs
            self.rejected += self._count_unknown_branches(words, rows)
        times = frames.times[rows]
        for field, end in self._ends.items():
            if field.branch is None:
                readings[field] = rows, times, self._values(field, words, rows)
            elif end <= frames.payloads.shape[1]:
                selected, whole = field.selected(words, rows), frames.lengths[rows] >= end
                self.rejected += int((selected & ~whole).sum())
                if (present := selected & whole).any():
                    readings[field] = rows[present], times[present], self._values(field, words, rows[present])

    def _values(self, field: Field, words: Words, rows: Ints) -> Floats:
        raw = field.raw(words, rows)
        values = field.physical(raw)
        ceiling, codes = self._unavailable[field]
        if ceiling < inf:
            values[raw > ceiling] = nan
        for code in codes:
            values[raw == code] = nan
        return values

    def _count_unknown_branches(self, words: Words, rows: Ints) -> int:
        branches = [f.branch for f in self._message.fields if f.branch and f.branch.multiplexer in self._multiplexers]
        unknown = 0
        for multiplexer in self._multiplexers:
            ranges = {limits for branch in branches if branch.multiplexer is multiplexer for limits in branch.ranges}
            for code, count in zip(*np.unique(multiplexer.raw(words, rows), return_counts=True), strict=True):
                unknown += 0 if any(low <= code <= high for low, high in ranges) else int(count)
        return unknown


def _message_readers(measurements: dict[Field, bool]) -> list[MessageReader]:
    by_message: dict[Message, dict[Field, bool]] = {}
    for field, measured in measurements.items():
        by_message.setdefault(field.message, {})[field] = measured
    return [MessageReader(message, fields) for message, fields in by_message.items()]


class FrameDecoder:
    """A signal gets a sample from each frame that carries its first input."""

    def __init__(self, signals: Sequence[CanSignal]) -> None:
        self._signals = sorted(signals, key=lambda signal: signal.name == "steering_angle")  # it may need the others
        self._zeros = {signal: SteeringZero() for signal in signals if signal.mapping.relative}
        measured = {field for signal in signals if signal.name in SIGNAL_UNITS for field in signal.inputs}
        self._readers = _message_readers({field: field in measured for signal in signals for field in signal.fields})
        self._preferred = {
            signal: [one for one in self._signals[:place] if (one.source, one.name) == (signal.source, signal.name)]
            for place, signal in enumerate(self._signals)
        }
        self._has_alternatives = any(self._preferred.values())
        self._earlier: Block = {}  # from the latest block that had each

    @property
    def rejected(self) -> int:
        return sum(reader.rejected for reader in self._readers)

    def decode_frames(self, frames: Frames) -> list[Series]:
        readings: Block = {}
        words, shortest = Words(frames.payloads), min(frames.lengths.tolist(), default=0)
        for reader in self._readers:
            reader.read(frames, words, shortest, readings)
        series = []
        for signal, preferred in self._preferred.items():
            if signal.inputs[0] in readings and len((found := self._combine(signal, readings))[0]):
                readings[signal] = found
                for other in preferred:
                    found = _only(np.isnan(self._held(other, found, readings, FALLBACK_S)), found)
                _, times, values = found
                if len(times):
                    series.append(Series(signal.source, signal.name, times, values))
        self._earlier.update(readings)
        return _merged(series) if self._has_alternatives else series

    def _combine(self, signal: CanSignal, readings: Block) -> Readings:
        rows, times, values = first = readings[signal.inputs[0]]
        mapping = signal.mapping
        if len(signal.inputs) > 1 or mapping.unavailable:
            inputs = np.array([self._held(field, first, readings) for field in signal.inputs])
            if mapping.unavailable:
                inputs[among(inputs, mapping.unavailable)] = nan
            values = _mean_of_known(inputs)  # three wheels still give a speed
        for field in signal.added:
            values = values + self._held(field, first, readings)
        if signal.sign_bit:
            values = values * (1 - 2 * np.sign(np.abs(self._held(signal.sign_bit, first, readings)))) + 0.0  # not -0
        for field, accepted in signal.conditions:
            flags = self._held(field, first, readings)
            values = np.where(among(flags, accepted) if accepted else np.abs(flags) > 0, values, nan)
        values = mapping.convert(signal.name, values, signal.factor)
        if signal in self._zeros:
            speed, yaw_rate = (self._best(names, first, readings) for names in _ZERO_WITNESSES)
            values = self._zeros[signal].remove(times, values, speed, yaw_rate)
        return _only(np.isfinite(values), (rows, times, values))

    def _best(self, names: tuple[str, ...], at: Readings, readings: Block) -> Floats:
        held = [self._held(signal, at, readings) for signal in self._signals if signal.name in names]
        return reduce(lambda first, second: np.where(np.isnan(first), second, first), held)

    def _held(self, key: Field | CanSignal, at: Readings, readings: Block, lifetime: float = COMBINE_S) -> Floats:
        """The latest value at each of the other readings, or NaN if that is stale."""
        rows, times, _ = at
        own_rows, own_times, values = readings.get(key) or (rows[:0], times[:0], times[:0])
        if own_rows is rows:
            return values
        time, value = (column[-1] for column in self._earlier[key][1:]) if key in self._earlier else (-inf, nan)
        latest = np.searchsorted(own_rows, rows, side="right")
        return np.where(times - np.append(time, own_times)[latest] <= lifetime, np.append(value, values)[latest], nan)


def _only(kept: Flags, readings: Readings) -> Readings:
    rows, times, values = readings
    return readings if all_true(kept) else (rows[kept], times[kept], values[kept])


def _mean_of_known(inputs: Floats) -> Floats:
    known = np.isfinite(inputs)
    counts: Floats | int = len(inputs)
    if not all_true(known):
        counts = np.where(known.any(axis=0), known.sum(axis=0), nan)
        inputs = np.where(known, inputs, 0)
    return np.asarray(np.add.reduce(inputs) / counts)


def _merged(series: list[Series]) -> list[Series]:
    """One Series for each signal and source, although a block may hold a change between alternatives."""
    merged: dict[tuple[str, str], Series] = {}
    for part in series:
        if earlier := merged.get((part.source, part.signal)):
            times, values = np.append(earlier.times, part.times), np.append(earlier.values, part.values)
            order = np.argsort(times, kind="stable")
            part = part._replace(times=times[order], values=values[order])
        merged[part.source, part.signal] = part
    return list(merged.values())


class CanDecoder:
    """Decodes the packets of one live bus."""

    def __init__(self, profile: Profile, bus: str | None = None) -> None:
        self._decoder = FrameDecoder(profile.on_bus(bus))

    @property
    def rejected(self) -> int:
        return self._decoder.rejected

    def decode(self, packets: Sequence[Packet]) -> list[Series]:
        if not packets:
            return []
        times, data, addresses = zip(*packets, strict=True)
        return self._decoder.decode_frames(Frames.of(times, addresses, data))
