"""The `event=` and `tag=` terms of a description. They choose among clips, and are looked up in a database."""

import difflib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from edge_agent.errors import UserError
from edge_agent.records import Event
from edge_agent.search.query import CLIP_SECONDS, MARKS, terms_of
from edge_agent.vocabulary import TICK_HZ

Span = tuple[int, float]  # an event's tick and duration
Marks = Mapping[tuple[str | None, str], Sequence[Span] | None]  # by vehicle and trip; None is all of the trip


class Asked(NamedTuple):
    """Any of the events, in a trip with any of the tags."""

    event: list[str]
    tag: list[str]


FindMarks = Callable[[Asked], Marks]


def asked_in(description: str) -> Asked | None:
    asked: dict[str, list[str]] = {}
    for kind, _, value in (term.partition("=") for term in terms_of(description)):
        if kind in MARKS:
            if kind in asked or not value.strip(",") or not value.isprintable():
                raise UserError(f"give {kind} once, as {kind}=A, or as {kind}=A,B for either")
            asked[kind] = value.strip(",").split(",")
    return Asked(asked.get("event", []), asked.get("tag", [])) if asked else None


def check_known(word: str, names: Iterable[str], known: Iterable[str]) -> None:
    """A misspelling must not pass for "it never happened"."""
    known = sorted(set(known))
    for name in set(names).difference(known):
        hint = "".join(f"; did you mean {word}={meant}?" for meant in difflib.get_close_matches(name, known, 1)) or "."
        raise UserError(f"unknown {word} '{name}'{hint} Known: {', '.join(known[:100]) or 'none'}")


def marks_of(found: Iterable[tuple[str | None, str, Event]]) -> Marks:
    marks: dict[tuple[str | None, str], list[Span]] = {}
    for vehicle, trip, event in found:
        marks.setdefault((vehicle, trip), []).append((event.tick, event.duration))
    return marks


def clips_during(span: Span) -> slice:
    """By their first second."""
    tick, duration = span
    return slice(max(tick // TICK_HZ - CLIP_SECONDS + 1, 0), max(int(tick / TICK_HZ + max(duration, 0)) + 1, 0))
