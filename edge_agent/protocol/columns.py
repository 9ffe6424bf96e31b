"""A part's segments and timeline as bits. Each column is sent as what cannot be guessed from those before it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from edge_agent.protocol.bits import BitReader, BitWriter, differences
from edge_agent.protocol.fields import require
from edge_agent.protocol.trips import Runs, TripPart, steps_before
from edge_agent.vocabulary import LABELS, MISSING, TICK_HZ

Columns = Mapping[str, Sequence[int]]

AS_THEY_ARE = ("gap", "distance")
AS_CHANGES = (*LABELS, "has_speed", "speed", "geographic")
RGB = ("red", "green", "blue")
USUAL_POINTS = 2
SPLITTING = ("action", "intention")  # a segment ends where one of these changes
FARTHEST_GUESS = 1 << 20


def write_columns(bits: BitWriter, part: TripPart) -> None:
    columns = dict(part.segments)
    bits.number(len(columns["length"]))
    bits.sizes([length - 1 for length in columns["length"]])
    for name in AS_THEY_ARE:
        bits.column(columns[name])
    for name in AS_CHANGES:
        bits.column(differences(columns[name]))
    red, green, blue = (differences(columns[name]) for name in RGB)
    for changes in (red, _plus_half(green, red, 1), _plus_half(blue, green, -1)):
        bits.column(changes)
    bits.column([count - USUAL_POINTS for count in columns["points"]])
    reaches = list(_reaches(columns))
    for axis in "xy":
        moves = list(zip(columns[axis], reaches, strict=True))
        bits.column([move for move, reach in moves if reach is None])
        course = _Course()
        bits.column([course.surprise(move, reach) for move, reach in moves if reach is not None])
    for kind in LABELS:
        bits.number(kind in part.timeline)
        if kind in part.timeline:
            codes, lengths = part.timeline[kind]
            runs = zip(accumulate([0, *lengths]), codes, lengths, strict=False)
            starts = {_change(kind, step, code) for step, code, length in runs if length}
            bits.rising(sorted(starts ^ _changes_in(columns, kind, part)))


def read_columns(bits: BitReader, bare: TripPart) -> TripPart:
    """`bare` is the part without them. Raises ValueError if they do not fit it."""
    count = bits.number()
    columns = {"length": [length + 1 for length in bits.sizes(count)]}
    columns |= {name: bits.column(count) for name in AS_THEY_ARE}
    columns |= {name: list(accumulate(bits.column(count))) for name in AS_CHANGES}
    red = bits.column(count)
    green = _plus_half(bits.column(count), red, -1)
    blue = _plus_half(bits.column(count), green, 1)
    columns |= {name: list(accumulate(changes)) for name, changes in zip(RGB, (red, green, blue), strict=True)}
    columns["points"] = points = [more + USUAL_POINTS for more in bits.column(count)]
    require(min(points, default=0) >= 0, "a path has fewer than no points")
    paths = count - points.count(0)
    for axis in "xy":
        joins, surprises, course = iter(bits.column(paths)), iter(bits.column(sum(points) - paths)), _Course()
        columns[axis] = [
            next(joins) if reach is None else course.move(next(surprises), reach) for reach in _reaches(columns)
        ]
    timeline = {}
    for kind, names in LABELS.items():
        if bits.number():
            found = {*bits.rising()} ^ _changes_in(columns, kind, bare)
            changes = [divmod(change, len(names) + 1) for change in sorted(found)]
            lengths = differences([*(step for step, _ in changes), bare.steps])[1:]
            timeline[kind] = Runs([code + MISSING for _, code in changes], lengths)
    return TripPart(**dict(bare) | {"segments": columns, "timeline": timeline})


def _plus_half(values: Sequence[int], others: Sequence[int], sign: int) -> list[int]:
    """In the palette, green tends to fall as red rises, and blue to follow green."""
    return [value + sign * (other // 2) for value, other in zip(values, others, strict=True)]


def _reaches(columns: Columns) -> Iterator[int | None]:
    """For each point, its share of its segment's distance. None for a path's first, where the last one mostly ended."""
    segments = zip(accumulate(columns["speed"]), columns["length"], columns["distance"], columns["points"], strict=True)
    for speed, length, beyond, points in segments:
        if points:
            yield None
            yield from [max(speed * length // TICK_HZ + beyond, 0) // max(points - 1, 1)] * (points - 1)


class _Course:
    """Expects a move along one axis to go the way of the last few. In integers, so that every machine agrees."""

    def __init__(self) -> None:
        self._moved = self._reached = 0

    def surprise(self, move: int, reach: int) -> int:
        guess = self._guess(reach)
        return self._follow(move, reach) - guess

    def move(self, surprise: int, reach: int) -> int:
        return self._follow(self._guess(reach) + surprise, reach)

    def _guess(self, reach: int) -> int:
        weight = self._reached + 160  # a metre more, so that creeping predicts little
        return max(-FARTHEST_GUESS, min((self._moved * reach + weight // 2) // weight, FARTHEST_GUESS))

    def _follow(self, move: int, reach: int) -> int:
        self._moved, self._reached = self._moved // 2 + 16 * move, self._reached // 2 + 16 * reach
        return move


def _change(kind: str, step: int, code: int) -> int:
    return step * (len(LABELS[kind]) + 1) + code - MISSING


def _changes_in(columns: Columns, kind: str, part: TripPart) -> set[int]:
    """Where the segments say that a label changes, in steps since the start of the part."""
    changes: set[int] = set()
    if kind in SPLITTING:
        tick, previous, first = 0, None, steps_before(part.first_tick)
        for gap, length, code in zip(columns["gap"], columns["length"], columns[kind], strict=True):
            if code != previous:
                changes.add(_change(kind, max(steps_before(tick + gap) - first, 0), code))
            tick, previous = tick + gap + length, code
    return changes
