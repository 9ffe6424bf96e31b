"""The files of one recording as one stream of samples."""

import hashlib
import heapq
import importlib
import math
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING

from edge_agent.errors import UserError
from edge_agent.records import Samples
from edge_agent.sources.files import RecordingFile
from edge_agent.sources.overlap import OverlapWatch, Spans, signal_times

if TYPE_CHECKING:
    from edge_agent.vehicles import Profile

MAX_FILES = 500  # in one recording
MAX_WAITING_FILES = 4  # of more files, each is closed again until its turn comes
MAX_TIME_S = 1e11  # beyond this, times are not seconds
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
    start = next((min(start_of(one), one.until) for one in open_stream() if signal_times(one)), None)
    if start is not None:
        file.position = 0
        yield _Place(start, [])
        yield from open_stream()


def start_of(samples: Samples) -> float:
    return min((float(times[0]) for _, times in signal_times(samples)), default=math.inf)


def merge(streams: Mapping[RecordingFile, Iterator[Samples]]) -> Iterator[Samples]:
    """Holds one block of each file, and passes on the one that starts first."""
    files, watch, spans = list(streams), OverlapWatch(), Spans()
    waiting: list[tuple[float, int, Samples]] = []

    def refill(index: int) -> bool:
        for samples in streams[files[index]]:
            if isinstance(samples, _Place):
                heapq.heappush(waiting, (samples.until, index, samples))
                return True
            if (start := start_of(samples)) < math.inf:
                if max(abs(start), *(abs(times[-1]) for _, times in signal_times(samples))) > MAX_TIME_S:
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


def _suggest_offsets(spans: Spans) -> None:
    for file, other, gap in spans.apart():
        file.warn(
            f"shares no time with {other}. If their clocks differ, say by how much: "
            f"--offset {file.path.name}={gap:.1f} makes them start together"
        )
