"""The values that pass between the parts: packets, samples, ticks, segments, events and trips."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_agent.arrays import unknown
from edge_agent.vocabulary import MISSING, TICK_HZ, Source

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Objects = NDArray[np.void]

# Boxes are fractions of the image from its top left. `category` indexes CATEGORIES. Unknown floats are NaN.
OBJECT = np.dtype(
    [("tick", "i8"), ("track", "i8"), ("category", "i8")]
    + [(name, "f8") for name in ("x1", "y1", "x2", "y2", "score", "distance", "attention")]
)
_NO_OBJECTS = np.empty(0, OBJECT)


def no_objects() -> Objects:
    return _NO_OBJECTS


def join_objects(parts: Sequence[Objects]) -> Objects:
    """Leaves out empty parts, since NumPy compares the fields of each in Python."""
    filled = [part for part in parts if len(part)]
    return np.concatenate(filled) if filled else no_objects()


def tick_at_or_after(times: Floats | float) -> Ints:
    """The first tick that may use a sample. Tick n is at n / 10 s on the samples' own time axis."""
    # Whole microseconds, so that a sample at 0.3 s belongs to tick 3 however the float was rounded.
    return np.asarray(np.ceil(np.rint(times * 1e6) / (1e6 / TICK_HZ)), np.int64)


class Packet(NamedTuple):
    """Raw input: one CAN frame, or whatever bytes a serial port had."""

    time: float
    data: bytes
    address: int = 0  # a CAN id, with bit 31 set if it is extended


class Series(NamedTuple):
    """Samples of one signal in its vocabulary unit, in order of time. Any other name is a profile's extra signal."""

    source: Source
    signal: str
    times: Floats
    values: Floats


class Sighting(NamedTuple):
    """What the camera saw in one frame, which may be nothing. The objects' `tick` is not set yet."""

    time: float
    objects: Objects


class Samples(NamedTuple):
    """One block of a stream. No later block holds a sample from before `until`."""

    until: float
    series: Sequence[Series]
    sightings: Sequence[Sighting] = ()


@dataclass(frozen=True)
class Ticks:
    """A block of 10 Hz ticks, column by column. Ticks without any data are left out."""

    numbers: Ints
    signals: dict[str, Floats] = field(default_factory=dict)  # NaN is missing
    labels: dict[str, Ints] = field(default_factory=dict)  # the kinds in LABELS, and "color" as 0xRRGGBB
    objects: Objects = field(default_factory=no_objects)  # at 5 Hz steps, in order of tick

    def __len__(self) -> int:
        return len(self.numbers)

    def signal(self, name: str) -> Floats:
        return self.signals[name] if name in self.signals else unknown(len(self.numbers))

    def table(self, names: Sequence[str]) -> Floats:
        """A row for each of these signals."""
        return np.concatenate(list(map(self.signal, names)), dtype=float).reshape(len(names), len(self.numbers))

    def label(self, kind: str) -> Ints:
        return self.labels[kind] if kind in self.labels else np.full(len(self), MISSING)

    def __getitem__(self, rows: slice) -> "Ticks":
        numbers = self.numbers[rows]
        first, last = np.searchsorted(self.objects["tick"], (numbers[0], numbers[-1] + 1)) if len(numbers) else (0, 0)
        return Ticks(
            numbers,
            {name: values[rows] for name, values in self.signals.items()},
            {kind: codes[rows] for kind, codes in self.labels.items()},
            self.objects[first:last],
        )

    def runs(self) -> Iterator["Ticks"]:
        """The stretches of consecutive ticks."""
        if len(self) == 0:
            return
        if self.numbers[-1] - self.numbers[0] < len(self):
            yield self
            return
        edges = (np.flatnonzero(np.diff(self.numbers) != 1) + 1).tolist()
        for start, stop in pairwise([0, *edges, len(self)]):
            yield self[start:stop]

    @staticmethod
    def join(blocks: Sequence["Ticks"]) -> "Ticks":
        blocks = [block for block in blocks if len(block.numbers)] or blocks[:1]
        if len(blocks) <= 1:
            return blocks[0] if blocks else Ticks(np.empty(0, np.int64))
        names = dict.fromkeys(chain.from_iterable(block.signals for block in blocks))
        kinds = dict.fromkeys(chain.from_iterable(block.labels for block in blocks))
        return Ticks(
            np.concatenate([block.numbers for block in blocks]),
            {name: np.concatenate([block.signal(name) for block in blocks]) for name in names},
            {kind: np.concatenate([block.label(kind) for block in blocks]) for kind in kinds},
            join_objects([block.objects for block in blocks]),
        )


@dataclass(frozen=True)
class Timeline:
    """A trip's labels at 5 Hz. Step n is tick 2n; MISSING fills gaps."""

    action: NDArray[np.int8]
    intention: NDArray[np.int8]
    attention: NDArray[np.int8]


@dataclass(frozen=True)
class Segment:
    """A stretch of like behaviour. The colour is its mean and each label its most frequent."""

    first_tick: int
    last_tick: int
    color: int
    action: int
    intention: int
    attention: int
    speed: float | None  # m/s, mean
    distance: float  # m
    path: tuple[tuple[float, float], ...]  # simplified; starts where the previous segment ends
    geographic: bool  # the path is (longitude, latitude); otherwise (east, north) in m


@dataclass(frozen=True)
class Event:
    tick: int
    kind: str
    duration: float = 0.0  # s
    value: float | None = None  # how strong, in a unit that the kind defines
    latitude: float | None = None
    longitude: float | None = None
    detail: str = ""


@dataclass(frozen=True)
class Trip:
    id: str  # globally unique
    start: float  # the time of tick 0: Unix time, or the recording's own axis
    clock: Literal["recording", "system", "gps"] = "recording"  # what `start` comes from
    revision: int = 1  # rises whenever stored ticks, labels or times are replaced
    vehicle: str | None = None  # the profile's name
    driver: str | None = None
    models: dict[str, str] = field(default_factory=dict)  # kind -> version
    calibration: dict[str, Any] = field(default_factory=dict)  # as it was at the start
    last_tick: int = -1
    distance: float = 0.0  # m
    closed: bool = False
    proving_ground: bool = False  # its events raise no alert, and it gets no score

    def but(self, **changes: Any) -> "Trip":
        """`dataclasses.replace` without its checks, for what happens at every tick."""
        trip = object.__new__(Trip)
        vars(trip).update(vars(self), **changes)
        return trip

    @property
    def duration(self) -> float:
        return (self.last_tick + 1) / TICK_HZ

    def time(self, tick: int) -> float:
        return round(self.start + tick / TICK_HZ, 3)
