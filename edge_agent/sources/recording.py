"""The files of one recording as one stream of samples."""

import hashlib
import heapq
import importlib
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, pairwise, product
from typing import TYPE_CHECKING

import numpy as np

from edge_agent.errors import UserError
from edge_agent.records import Floats, Samples
from edge_agent.sources.files import RecordingFile

if TYPE_CHECKING:
    from edge_agent.vehicles import Profile

MAX_FILES = 500  # in one recording
MAX_WAITING_FILES = 4  # of more files, each is closed again until its turn comes
MAX_TIME_S = 1e11  # beyond this, times are not seconds
SLOWEST_PERIOD_S = 15  # a file covers the time between samples that are this close
# In the order they are asked, and imported only then. Each has `recognizes(file)` and `read(file, profile)`.
READERS = ("gps.gpx", "gps.rtklib", "gps.logs", "can.logs", "tables.objects", "tables.drive")


def read_file(file: RecordingFile, profile: "Profile | None") -> Iterator[Samples]:
    if not file.head.strip():
        raise UserError(f"{file}: the file is empty")
    for name in READERS:
        reader = importlib.import_module(f"edge_agent.sources.{name}")
        if reader.recognizes(file):
            samples: Iterator[Samples] = reader.read(file, profile)
            return samples
    raise UserError(f"{file}: not a CAN log, GPS log, GPX track, table or video that edge-agent knows")


def digest(file: RecordingFile) -> str:
    """Of the content, so that neither a new name nor compression makes a new recording."""
    content = hashlib.sha256()
    with file.open() as stream:
        while block := stream.read(1 << 20):
            content.update(block)
    file.position = 0
    return content.hexdigest()


def shifted(stream: Iterator[Samples], seconds: float) -> Iterator[Samples]:
    for until, series, sightings in stream:
        yield Samples(
            until + seconds,
            [one._replace(times=one.times + seconds) for one in series],
            [one._replace(time=one.time + seconds) for one in sightings],
        )


class _Place(Samples):
    """Holds a postponed stream's place in the merge."""


def postponed(file: RecordingFile, open_stream: Callable[[], Iterator[Samples]]) -> Iterator[Samples]:
    """Finds where a stream starts and lets go of it, since each open reader holds megabytes."""
    start = next((min(start_of(one), one.until) for one in open_stream() if _signals(one)), None)
    if start is not None:
        file.position = 0
        yield _Place(start, [])
        yield from open_stream()


def start_of(samples: Samples) -> float:
    return min((float(times[0]) for _, times in _signals(samples)), default=math.inf)


def merge(streams: Mapping[RecordingFile, Iterator[Samples]]) -> Iterator[Samples]:
    """Holds one block of each file, and passes on the one that starts first."""
    files, watch, spans = list(streams), _OverlapWatch(), Spans()
    waiting: list[tuple[float, int, Samples]] = []

    def refill(index: int) -> bool:
        for samples in streams[files[index]]:
            if isinstance(samples, _Place):
                heapq.heappush(waiting, (samples.until, index, samples))
                return True
            if (start := start_of(samples)) < math.inf:
                if max(abs(start), *(abs(times[-1]) for _, times in _signals(samples))) > MAX_TIME_S:
                    raise UserError(f"{files[index]}: times near {start:.6g} are too large to be seconds")
                heapq.heappush(waiting, (min(start, samples.until), index, samples))
                return True
        return False

    if empty := [file for index, file in enumerate(files) if not refill(index)]:
        if not waiting:
            raise UserError(f"{empty[0]}: holds no usable measurement")
        for file in empty:
            file.warn("holds no usable measurement")
    while waiting:
        start, index, samples = heapq.heappop(waiting)
        if len(files) > 1:
            watch.check(files[index], start, spans.note(files[index], samples))
        refill(index)
        if not isinstance(samples, _Place):
            yield samples._replace(until=waiting[0][0] if waiting else math.inf)
    _suggest_offsets(spans)


def _suggest_offsets(spans: "Spans") -> None:
    for file, other, gap in spans.apart():
        file.warn(
            f"shares no time with {other}. If their clocks differ, say by how much: "
            f"--offset {file.path.name}={gap:.1f} makes them start together"
        )


def _signals(samples: Samples) -> Sequence[tuple[tuple[str, str], Floats]]:
    """A receiver's speed backs up the car's, so they count as different signals. A table speaks for the car."""
    named = [(("can" if one.source == "table" else one.source, one.signal), one.times) for one in samples.series]
    named.append((("camera", "objects"), np.array([sighting.time for sighting in samples.sightings])))
    return [(name, times) for name, times in named if len(times)]


def _seconds_covered(times: Floats) -> Iterator[int]:
    seconds = np.unique(np.floor(times)).astype(np.int64).tolist()
    for second, following in pairwise([*seconds, seconds[-1] + 1]):
        yield from range(second, following if following - second <= SLOWEST_PERIOD_S else second + 1)


class _OverlapWatch:
    """Notices files that cannot be parts of one recording."""

    def __init__(self) -> None:
        self._owners: dict[tuple[str, str], dict[float, RecordingFile]] = defaultdict(dict)  # by second
        self._shared: Counter[object] = Counter()

    def check(self, file: RecordingFile, start: float, samples: Samples) -> None:
        for name, times in _signals(samples):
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
        for name, times in _signals(samples):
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
