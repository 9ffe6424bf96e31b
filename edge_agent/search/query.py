"""Queries: which label each step of a clip should have, from a description or from an example."""

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Final, NamedTuple

from edge_agent.errors import UserError
from edge_agent.search.words import WORDS, nearest_term, rephrase
from edge_agent.vocabulary import LABELS, MISSING, STEP_HZ

CLIP_SECONDS: Final = 5
CLIP_STEPS: Final = CLIP_SECONDS * STEP_HZ
KINDS: Final = tuple(LABELS)
MARKS: Final = ("event", "tag")  # terms that marks.py reads


class Run(NamedTuple):
    """Steps `start` up to `stop` of a clip match if they have this label."""

    kind: int  # indexes KINDS
    label: int
    start: int
    stop: int


class Query(NamedTuple):
    runs: tuple[Run, ...]
    cells: int  # how many (kind, step) pairs are asked about, and so the greatest distance


@dataclass
class _Phase:
    labels: dict[str, set[int]] = field(default_factory=dict)
    steps: int | None = None


def from_example(labels: Iterable[Sequence[int]]) -> Query:
    """The query for a clip's labels, given kind by kind. What the example lacks matches anything."""
    runs = []
    for kind, codes in enumerate(labels):
        start = 0
        for label, same in groupby(codes):
            stop = start + len(list(same))
            if label != MISSING:
                runs.append(Run(kind, label, start, stop))
            start = stop
    if not runs:
        raise UserError("the example has no labels at that moment; choose a moment at which the car has data")
    return Query(tuple(runs), sum(run.stop - run.start for run in runs))


def terms_of(description: str) -> list[str]:
    return re.sub(r" ?([=,]) ?", r"\1", " ".join(description.lower().split())).split()


def parse(description: str) -> Query:
    """Reads, for example, `action=brake for=2s then intention=left_turn attention=person`."""
    phases = [_Phase()]
    for term in (terms := terms_of(description)):
        if term == "then":
            phases.append(_Phase())
        elif term != "and" and term.partition("=")[0] not in MARKS:
            _add_term(phases[-1], term, terms)
    if not any(phase.labels for phase in phases):
        if any(term.startswith("event=") for term in terms):
            return Query((), 0)
        raise UserError("the query asks for nothing; give terms such as intention=left_turn attention=person")
    if not all(phase.labels or phase.steps for phase in phases):
        if any(term.startswith("event=") for term in terms) and "then" in rephrase(terms)[0].split():
            raise UserError(f"each side of 'then' needs a label or a time, and an event is neither{_suggest(terms)}")
        raise UserError("'then' needs a term on each side, as in: action=brake then intention=left_turn")
    runs: list[Run] = []
    start = cells = 0
    for phase, steps in zip(phases, _lengths(phases), strict=True):
        for kind, codes in phase.labels.items():
            runs += [Run(KINDS.index(kind), code, start, start + steps) for code in sorted(codes)]
            cells += steps
        start += steps
    return Query(tuple(runs), cells)


def _add_term(phase: _Phase, term: str, terms: list[str]) -> None:
    kind, equals, value = term.partition("=")
    if not equals:
        raise UserError(
            f"'{term}' is not a term such as intention=left_turn{_suggest(terms, nearest_term(term, None))}"
        )
    if kind == "for":
        phase.steps = _steps(value)
        return
    if kind not in WORDS:
        close = difflib.get_close_matches(kind, KINDS + MARKS, 1)
        hint = f"did you mean {close[0]}?" if close else f"the kinds are {', '.join(KINDS)}"
        raise UserError(f"unknown kind of label '{kind}'; {hint}")
    if kind in phase.labels:
        raise UserError(f"{kind} is given twice; write {kind}=A,B for either, or {kind}=A then {kind}=B for a sequence")
    words = value.replace("-", "_").strip(",").split(",")
    if words == ["*"]:
        return
    for word in words:
        if word not in WORDS[kind]:
            hint = _suggest(terms, nearest_term(word, kind)) or "."
            raise UserError(f"unknown {kind} '{word}'{hint} Known: {', '.join(WORDS[kind])}")
    phase.labels[kind] = {code for word in words for code in WORDS[kind][word]}


def _suggest(terms: list[str], nearest: str | None = None) -> str:
    """The whole description, or else the term that is `nearest` to a misspelt one."""
    whole, left_out = rephrase(terms)
    if not whole or any("=" in word for word in left_out):
        return f"; did you mean {nearest}?" if nearest else ""
    return f"; did you mean {whole}?" + (f" That leaves out '{' '.join(left_out)}'." if left_out else "")


def _steps(duration: str) -> int:
    number = re.fullmatch(r"([0-9]{0,3}\.?[0-9]{1,3})s?", duration)
    steps = round(float(number[1]) * STEP_HZ) if number else 0
    if not 1 <= steps <= CLIP_STEPS:
        raise UserError(f"for={duration}: give a time from {1 / STEP_HZ}s to {CLIP_SECONDS}s, such as for=2s")
    return steps


def _lengths(phases: list[_Phase]) -> list[int]:
    """Phases without a `for` share the rest of the clip evenly; the later ones take the odd steps."""
    rest = CLIP_STEPS - sum(phase.steps or 0 for phase in phases)
    sharing = sum(phase.steps is None for phase in phases)
    if rest < sharing:
        raise UserError(f"the sequence does not fit into a clip of {CLIP_SECONDS} s")
    shares = iter((rest + place) // sharing for place in range(sharing))
    return [phase.steps or next(shares) for phase in phases]
