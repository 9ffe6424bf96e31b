"""CAN messages and the bit fields in them, which a DBC calls signals."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_agent.records import Flags, Floats, Ints
from edge_agent.vehicles.units import scaled

Payloads = NDArray[np.uint8]  # a frame per row, at least 8 bytes wide

EXTENDED = 1 << 31  # marks a 29-bit id in an address, as in DBC files
MAX_STANDARD_ID = 0x7FF
MAX_EXTENDED_ID = 0x1FFF_FFFF
MAX_FRAME_BYTES = 64
OBD_REPLY = 0x7E8

_NO_VALUE = re.compile(
    r"\b(sna|n/?a|not ?avail\w*|unavail\w*|in ?valid|not ?valid|fault\w*|error|err|fail\w*|unknown|undefined"
    r"|no ?data\w*|init\w*|fehler\w*|ungueltig|nicht verfuegbar)\b"
)


class Pattern(NamedTuple):
    """The addresses that equal `address` in the bits of `mask`."""

    address: int
    mask: int = 0xFFFF_FFFF

    def matches(self, addresses: Any) -> Any:
        if self.mask == 0xFFFF_FFFF:
            return addresses == self.address
        return addresses & self.mask == self.address & self.mask


# Any of the eight 11-bit responders, or any 29-bit one (ISO 15765-4).
OBD_REPLIES = (Pattern(OBD_REPLY, 0xFFFF_FFF8), Pattern(EXTENDED | 0x18DA_F100, 0xFFFF_FF00))


class Words(dict[tuple[int, bool], Ints]):
    """Eight bytes of each frame as an integer, by first byte and whether little-endian. Fields share them."""

    def __init__(self, payloads: Payloads) -> None:
        self.payloads = payloads

    def __missing__(self, key: tuple[int, bool]) -> Ints:
        first, little_endian = key
        words = self.payloads[:, first : first + 8].view("<i8" if little_endian else ">i8")[:, 0].astype(np.int64)
        self[key] = words
        return words


class Branch(NamedTuple):
    """A field is present only while this multiplexer is in one of these inclusive ranges."""

    multiplexer: "Field"
    ranges: list[tuple[int, int]]


@dataclass(eq=False)
class Message:
    name: str
    address: int
    length: int  # bytes
    fields: list["Field"] = field(default_factory=list, repr=False)
    protocol: str | None = None  # "j1939" or "obd2", where more ids than one carry the message

    @property
    def is_j1939(self) -> bool:
        return self.protocol == "j1939" and bool(self.address & EXTENDED)

    @cached_property
    def patterns(self) -> tuple[Pattern, ...]:
        if self.is_j1939:
            addressed = (self.address >> 16) & 0xFF < 240  # such a PGN's low byte is a destination
            return (Pattern(self.address, EXTENDED | (0x03FF_0000 if addressed else 0x03FF_FF00)),)
        if self.protocol == "obd2" and self.address == OBD_REPLY:
            return OBD_REPLIES
        return (Pattern(self.address),)


@dataclass(eq=False)
class Field:
    message: Message
    name: str
    start: int  # the DBC's start bit: least significant if little-endian, else most significant
    bits: int
    little_endian: bool
    signed: bool
    factor: float = 1.0
    offset: float = 0.0
    minimum: float = 0.0
    maximum: float = 0.0
    unit: str = ""
    is_float: bool = False
    labels: dict[int, str] = field(default_factory=dict)
    branch: Branch | None = None
    flaw: str = ""  # why it cannot be decoded

    def __str__(self) -> str:
        return f"{self.message.name}.{self.name}"

    @cached_property
    def end(self) -> int:
        """How many bytes a frame needs to hold the field."""
        return (self._first_bit + self.bits + 7) // 8

    @cached_property
    def _first_bit(self) -> int:
        """Counted in the direction in which the field runs through the frame."""
        return self.start if self.little_endian else self.start ^ 7

    @cached_property
    def _place(self) -> tuple[tuple[int, bool], int, int]:
        """The word that ends with the field's last byte, or the frame's first; the bits above and below it there."""
        first = max(self.end - 8, 0)
        before = self._first_bit - 8 * first  # negative if the field is spread over nine bytes
        after = 64 - before - self.bits
        return (first, self.little_endian), *((after, before) if self.little_endian else (before, after))

    @cached_property
    def _operands(self) -> tuple[Ints, ...]:
        """For `raw`, as arrays: NumPy takes as long to convert a Python number as to shift a live tick's words."""
        _, above, below = self._place
        if above < 0 or below < 0:  # see _with_ninth_byte
            above, below = 64 - self.bits, 0
        return tuple(map(np.array, (above, 64 - self.bits, below, (1 << min(self.bits, 63)) - 1)))

    def raw(self, words: Words, rows: Ints) -> NDArray[Any]:
        """The field's integer, or IEEE float, in some frames."""
        key, above, below = self._place
        word: NDArray[Any] = words[key][rows]
        if above < 0 or below < 0:
            word = self._with_ninth_byte(word, words.payloads[rows, key[0] - 1])
        to_top, from_top, to_bottom, mask = self._operands
        if self.signed and not self.is_float:
            return np.asarray(word << to_top >> from_top)  # the second shift extends the sign
        word = word.view(np.uint64) if self.bits == 64 else word >> to_bottom & mask
        return word.astype(f"u{self.bits // 8}").view(f"f{self.bits // 8}") if self.is_float else word

    def _with_ninth_byte(self, word: Ints, first_byte: Payloads) -> Ints:
        """Moves the field to the low end of the word, with the bits that its first byte holds."""
        below, rest, extra = self._place[2], word.view(np.uint64), first_byte.astype(np.uint64)
        whole = rest << -below | extra >> (8 + below) if self.little_endian else rest >> below | extra << (64 - below)
        return whole.view(np.int64)

    def physical(self, raw: NDArray[Any]) -> Floats:
        if not self.is_float:
            return scaled(raw.astype(np.float64), self.factor, self.offset)
        with np.errstate(all="ignore"):  # any bit pattern may arrive
            values = raw.astype(np.float64) * self.factor + self.offset
        return np.where(np.abs(values) < 1e100, values, np.nan)

    def selected(self, words: Words, rows: Ints) -> Flags:
        """Those of some frames whose multiplexers say that they carry this field."""
        if self.branch is None:
            return np.ones(len(rows), bool)
        multiplexer, ranges = self.branch
        codes = multiplexer.raw(words, rows)
        inside = np.logical_or.reduce([(codes >= low) & (codes <= high) for low, high in ranges])
        return np.asarray(inside & multiplexer.selected(words, rows))

    @property
    def branches(self) -> list[Branch]:
        """Outermost first."""
        return [*self.branch.multiplexer.branches, self.branch] if self.branch else []

    @property
    def raw_limits(self) -> tuple[int, int]:
        return (-(1 << self.bits - 1), (1 << self.bits - 1) - 1) if self.signed else (0, (1 << self.bits) - 1)

    def encode(self, value: float) -> int:
        """The bits to set in a frame, as a little-endian integer of the message's length."""
        low, high = self.raw_limits
        code = min(max(round((value - self.offset) / self.factor), low), high) & ((1 << self.bits) - 1)
        if self.little_endian:
            return code << self.start
        return int.from_bytes((code << 8 * self.end - self._first_bit - self.bits).to_bytes(self.end, "big"), "little")

    def unavailable(self, measurement: bool) -> tuple[float, list[int]]:
        """The raw values that mean "not available": all above the first result, and those in the second.

        Declared ranges are too often wrong to enforce, so they only count at the very ends of the raw range.
        A `measurement` is known to be a physical quantity, not a state or a counter.
        """
        if self.is_float:
            return np.inf, []
        low, high = self.raw_limits
        if self.message.is_j1939 and not self.signed and (self.bits >= 8 or (measurement and self.bits == 2)):
            return (0xFB << self.bits - 8) - 1 if self.bits >= 8 else 1, []
        codes = set()
        if measurement or self.bits >= 8:
            spoken = {code: label.lower().replace("_", " ") for code, label in self.labels.items()}
            codes = {code for code, label in spoken.items() if low <= code <= high and _NO_VALUE.search(label)}
            if self.bits >= 8:
                codes.discard(0)  # often labelled "init", and also what a car at rest sends
        if self.bits < 8 or not self.factor:
            return np.inf, sorted(codes)
        ceiling = np.inf
        extremes = (low, high) if self.signed else (high,)
        if self.minimum < self.maximum:
            first, last = sorted((limit - self.offset) / self.factor for limit in (self.minimum, self.maximum))
            codes.update(code for code in extremes if not first - 0.5 <= code <= last + 0.5)
            if 0.97 * high <= last < high - 0.5:
                ceiling = last + 0.5
        if measurement and self.bits >= 10 and not 99 <= high * self.factor + self.offset <= 101:
            codes.update(extremes)
        return ceiling, sorted(code for code in codes if code <= ceiling)
