"""Columns of small integers as exponential Golomb codes, which need no table and so suit a few minutes of driving."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from edge_agent.protocol.fields import require

ORDERS = np.arange(12)
WIDEST = 48  # bits of one number
SPARSE_BELOW = 0.3  # the share of values other than zero under which it pays to list their places
ZEROS, DENSE, SPARSE = range(3)


class BitWriter:
    def __init__(self) -> None:
        self._codes: list[str] = []

    def number(self, value: int) -> None:
        self._put([value], 0)

    def sizes(self, values: Sequence[int]) -> None:
        """None may be negative. The reader has to know how many there are."""
        if values:
            widths = np.frexp((np.array(values)[:, None] >> ORDERS) + 1)[1]
            order = int((2 * widths + ORDERS).sum(axis=0).argmin())
            self.number(order)
            self._put(values, order)

    def column(self, values: Sequence[int]) -> None:
        """Of either sign, and cheap if nearly all are zero."""
        folded = [2 * value if value >= 0 else -2 * value - 1 for value in values]
        places = [place for place, value in enumerate(folded) if value]
        layout = ZEROS if not places else SPARSE if len(places) < SPARSE_BELOW * len(folded) else DENSE
        self.number(layout)
        if layout == DENSE:
            self.sizes(folded)
        elif layout == SPARSE:
            self.rising(places)
            self.sizes([folded[place] - 1 for place in places])

    def rising(self, values: Sequence[int]) -> None:
        """With their count. Each is above the one before, and none is negative."""
        self.number(len(values))
        self.sizes([step - 1 for step in differences(values, -1)])

    def to_bytes(self) -> bytes:
        bits = "".join(self._codes)
        return (int(bits or "0", 2) << -len(bits) % 8).to_bytes(-(-len(bits) // 8), "big")

    def _put(self, values: Sequence[int], order: int) -> None:
        offset = 1 << order
        codes = {value: f"{value + offset:b}" for value in set(values)}
        codes = {value: code.zfill(2 * len(code) - order - 1) for value, code in codes.items()}
        self._codes.append("".join([codes[value] for value in values]))


class BitReader:
    """Raises ValueError if the bits run out, or hold more than `most` values."""

    def __init__(self, data: bytes, most: int) -> None:
        self._bits, self._at, self._room = f"{int.from_bytes(data, 'big'):0{8 * len(data)}b}", 0, most

    def number(self) -> int:
        return self._take(1, 0)[0]

    def sizes(self, count: int) -> list[int]:
        return self._take(count, self.number()) if count else []

    def column(self, count: int) -> list[int]:
        layout = self.number()
        if layout == DENSE:
            return [value >> 1 ^ -(value & 1) for value in self.sizes(count)]
        self._spend(count)
        values = [0] * count
        if layout != ZEROS:
            places = self.rising()
            require(layout == SPARSE and max(places, default=0) < count, "a column is malformed")
            for place, value in zip(places, self.sizes(len(places)), strict=True):
                values[place] = (value + 1) >> 1 ^ -((value + 1) & 1)
        return values

    def rising(self) -> list[int]:
        return [total - 1 for total in accumulate(step + 1 for step in self.sizes(self.number()))]

    def _spend(self, count: int) -> None:
        self._room -= count
        require(self._room >= 0, "the columns hold too many values")

    def _take(self, count: int, order: int) -> list[int]:
        self._spend(count)
        require(order < len(ORDERS), "a column is malformed")
        bits, at, offset, values = self._bits, self._at, 1 << order, []
        for _ in range(count):
            start = bits.find("1", at, at + WIDEST - order)
            if start < 0:
                raise ValueError("the columns are cut short, or a number is too large")
            at = 2 * start - at + order + 1
            values.append(int(bits[start:at], 2) - offset)
        require(at <= len(bits), "the columns are cut short")
        self._at = at
        return values


def differences(values: Sequence[int], before: int = 0) -> list[int]:
    return [value - previous for previous, value in zip([before, *values], values, strict=False)]
