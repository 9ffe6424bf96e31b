"""A query as sums and differences of a block's rows.

A query is made of runs of one label. How many steps of a run a clip matches is the difference of two running totals
of that label, however long the run is. Where a block keeps no total at a run's end, it takes the nearest and makes
up the difference step by step. More totals are quicker, and each takes a byte for every label and second.
"""

from functools import cache
from typing import Final, NamedTuple

from edge_agent.search.query import CLIP_STEPS, KINDS, Query
from edge_agent.vocabulary import LABELS, STEP_HZ

Phases = tuple[int, ...]  # the steps of a second before which totals are kept; the first is 0


class Layout:
    """Which totals a block keeps of each kind of label. A total is in row `first_rows[kind][phase] + label`."""

    def __init__(self, **phases: Phases) -> None:
        self.rows = 0
        self.first_rows: list[dict[int, int]] = [{} for _ in KINDS]
        for kind, kept in phases.items():
            for phase in kept:
                self.first_rows[KINDS.index(kind)][phase] = self.rows
                self.rows += len(LABELS[kind])


NO_TOTALS: Final = Layout()
COMPACT: Final = Layout(action=(0, 2), intention=(0,), attention=(0,))  # actions change most often
EVERY_STEP: Final = Layout(**dict.fromkeys(KINDS, tuple(range(STEP_HZ))))


class Plan(NamedTuple):
    totals: list[tuple[int, int, int]]  # row of totals, shift in seconds, sign; the first is added
    steps: dict[tuple[int, int], list[tuple[int, int]]]  # (row of steps, label) -> shifts and signs


def plan(query: Query, layout: Layout) -> Plan:
    totals: dict[tuple[int, int], int] = {}
    steps: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for kind, label, start, stop in query.runs:
        ends, single = _split(layout, kind, start, stop)
        for row, shift, sign in ends:
            key = (row + label, shift)
            totals[key] = totals.get(key, 0) + sign
        for row, shift, sign in single:
            steps.setdefault((row, label), []).append((shift, sign))
    terms = [(row, shift, sign) for (row, shift), sign in totals.items() if sign]
    return Plan(sorted(terms, key=lambda term: -term[2]), steps)


@cache
def _split(layout: Layout, kind: int, start: int, stop: int) -> tuple[list[tuple[int, int, int]], ...]:
    """The totals at a run's ends, and the single steps to add to them or take from them: rows, shifts and signs."""
    rows = layout.first_rows[kind]
    kept = [step for step in range(CLIP_STEPS + 1) if step % STEP_HZ in rows]
    first, last = (min(kept, key=lambda step: abs(step - end), default=0) for end in (start, stop))
    wanted, covered = set(range(start, stop)), set(range(first, last))
    if len(wanted) <= len(wanted ^ covered) + 1:
        covered = set()
    ends = [(rows[step % STEP_HZ], step // STEP_HZ, sign) for step, sign in ((last, 1), (first, -1)) if covered]
    odd = sorted(wanted ^ covered)
    return ends, [(kind * STEP_HZ + step % STEP_HZ, step // STEP_HZ, 1 if step in wanted else -1) for step in odd]
