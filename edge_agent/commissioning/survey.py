"""A recording's samples on a common 10 Hz grid, unfused, so that every signal can be judged as it was measured."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from edge_agent.records import Floats, Ints, Samples, tick_at_or_after
from edge_agent.sources.files import RecordingFile
from edge_agent.sources.overlap import Spans
from edge_agent.vocabulary import TICK_HZ

MAX_TICKS = 3600 * TICK_HZ  # of each file; an hour is plenty of evidence
BRIDGED_TICKS = 25  # gaps up to this are interpolated


class Survey:
    """A GPS receiver's speed is kept apart from the car's, as gps_speed."""

    def __init__(self, streams: Iterable[Iterable[Samples]]) -> None:
        self.counts: Counter[str] = Counter()
        means: dict[str, list[tuple[Ints, Floats]]] = defaultdict(list)
        for stream in streams:
            held: Counter[str] = Counter()
            for samples in stream:
                for source, signal, times, values in samples.series:
                    name = "gps_speed" if (source, signal) == ("gps", "speed") else signal
                    ticks, first, rows = np.unique(tick_at_or_after(times), return_index=True, return_inverse=True)
                    mean = values[first] if name == "heading" else np.bincount(rows, values) / np.bincount(rows)
                    means[name].append((ticks, mean))
                    self.counts[name] += len(times)
                    held[name] += len(ticks)
                if max(held.values(), default=0) >= MAX_TICKS:
                    break
        self._grid = _grid([ticks for parts in means.values() for ticks, _ in parts])
        self.signals = {name: self._resample(name, parts) for name, parts in means.items()}

    def __len__(self) -> int:
        return len(self._grid)

    def rate(self, name: str) -> float:
        """Samples a second, from the signal's first to its last."""
        known = np.flatnonzero(np.isfinite(self.signals[name]))
        return self.counts[name] * TICK_HZ / (int(np.ptp(known)) + 1 if len(known) else 1)

    def _resample(self, name: str, parts: Sequence[tuple[Ints, Floats]]) -> Floats:
        ticks, first = np.unique(np.concatenate([ticks for ticks, _ in parts]), return_index=True)
        if not len(ticks):
            return np.full(len(self), np.nan)
        values = np.concatenate([values for _, values in parts])[first]
        values = np.interp(self._grid, ticks, np.unwrap(values, period=360) if name == "heading" else values)
        after = np.append(ticks, np.inf)[np.searchsorted(ticks, self._grid)]
        before = np.append(-np.inf, ticks)[np.searchsorted(ticks, self._grid, side="right")]
        return np.where(after - before <= BRIDGED_TICKS, values % 360 if name == "heading" else values, np.nan)


def survey_files(streams: Mapping[RecordingFile, Iterable[Samples]]) -> Survey:
    spans = Spans()
    survey = Survey(map(partial(spans.note, file), stream) for file, stream in streams.items())
    for file, other, _ in spans.apart():
        file.warn(
            f"shares no time with {other}, so neither can confirm the other. They must be on the same clock, and only "
            "the first hour of each is read"
        )
    return survey


def _grid(parts: list[Ints]) -> Ints:
    """Every tick from first to last, with long gaps shortened."""
    if not parts:
        return np.empty(0, np.int64)
    ticks = np.unique(np.concatenate(parts))
    steps = np.minimum(np.append(np.diff(ticks), 1), BRIDGED_TICKS + 1)
    return np.asarray(np.repeat(ticks - (np.cumsum(steps) - steps), steps) + np.arange(steps.sum()))
