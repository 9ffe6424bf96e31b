"""Whether some files cover time as the parts and streams of one recording would."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise, product

import numpy as np

from edge_agent.errors import UserError
from edge_agent.records import Floats, Samples
from edge_agent.sources.files import RecordingFile

SLOWEST_PERIOD_S = 15  # a file covers the time between samples that are this close


def signal_times(samples: Samples) -> Sequence[tuple[tuple[str, str], Floats]]:
    """A receiver's speed backs up the car's, so they count as different signals. A table speaks for the car."""
    named = [(("can" if one.source == "table" else one.source, one.signal), one.times) for one in samples.series]
    named.append((("camera", "objects"), np.array([sighting.time for sighting in samples.sightings])))
    return [(name, times) for name, times in named if len(times)]


def _seconds_covered(times: Floats) -> Iterator[int]:
    seconds = np.unique(np.floor(times)).astype(np.int64).tolist()
    for second, following in pairwise([*seconds, seconds[-1] + 1]):
        yield from range(second, following if following - second <= SLOWEST_PERIOD_S else second + 1)


class OverlapWatch:
    """Notices files that cannot be parts of one recording."""

    def __init__(self) -> None:
        self._owners: dict[tuple[str, str], dict[float, RecordingFile]] = defaultdict(dict)  # by second
        self._shared: Counter[object] = Counter()

    def check(self, file: RecordingFile, start: float, samples: Samples) -> None:
        for name, times in signal_times(samples):
            owners = {second: owner for second, owner in self._owners[name].items() if second >= start - 1}
            self._owners[name] = owners
            for second in _seconds_covered(times):
                if (other := owners.setdefault(second, file)) is not file:
                    self._shared[name, other, file] += 1
                    if self._shared[name, other, file] > 1:  # consecutive parts share the second of the cut
                        raise UserError(
                            f"{other} and {file} both have {name[1]} at {second:.0f} s, so they are not parts of one "
                            "recording; use --each to replay every file as its own"
                        )


class Spans:
    """Notices files that seem to be on another clock."""

    def __init__(self) -> None:
        self._spans: dict[RecordingFile, tuple[float, float]] = {}
        self._names: dict[RecordingFile, set[tuple[str, str]]] = defaultdict(set)

    def note(self, file: RecordingFile, samples: Samples) -> Samples:
        for name, times in signal_times(samples):
            first, last = self._spans.get(file, (math.inf, -math.inf))
            self._spans[file] = min(first, times[0]), max(last, times[-1])
            self._names[file].add(name)
        return samples

    def apart(self) -> Iterator[tuple[RecordingFile, RecordingFile, float]]:
        """The files of each stream that shares no time with any other; another's first, and how much later that is."""
        streams = self._streams()
        alone = [one for one in streams if not any(self._meet(one, other) for other in streams if other is not one)]
        reference = next((one for one in streams if one not in alone), streams[0] if streams else [])
        for stream in (one for one in alone if one is not reference):
            gap = self._spans[reference[0]][0] - self._spans[stream[0]][0]
            yield from ((file, reference[0], gap) for file in stream)

    def _streams(self) -> list[list[RecordingFile]]:
        """Files with a signal in common are parts of one stream. All are in order of time."""
        streams: list[list[RecordingFile]] = []
        for file, names in self._names.items():
            joined = [stream for stream in streams if any(names & self._names[part] for part in stream)]
            streams = [stream for stream in streams if stream not in joined]
            streams.append(sorted([file, *chain.from_iterable(joined)], key=self._spans.__getitem__))
        return sorted(streams, key=lambda stream: self._spans[stream[0]])

    def _meet(self, one: Sequence[RecordingFile], other: Sequence[RecordingFile]) -> bool:
        pairs = product(map(self._spans.__getitem__, one), map(self._spans.__getitem__, other))
        return any(max(first, start) <= min(last, end) for (first, last), (start, end) in pairs)
