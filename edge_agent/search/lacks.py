"""What a result lacks of a description. The nearest clips are results even if none has all that was asked for."""

from collections.abc import Collection, Iterable, Mapping
from itertools import groupby
from typing import Any

from edge_agent.records import Timeline
from edge_agent.search.query import CLIP_SECONDS, CLIP_STEPS, KINDS, Query
from edge_agent.search.words import WORDS
from edge_agent.vocabulary import LABELS, STEP_HZ, label_name

Seen = Mapping[str, Collection[str]]  # for each kind, the labels that are anywhere in a clip

_NOUNS = {"brake": "braking", "accelerate": "accelerating", "cruise": "cruising", "none": "clear road"}


def clip_labels(timeline: Timeline, first_step: int) -> dict[str, list[int]]:
    return {kind: getattr(timeline, kind)[first_step : first_step + CLIP_STEPS].tolist() for kind in KINDS}


def seen_in_runs(timeline: Mapping[str, Iterable[Mapping[str, Any]]], time: float) -> Seen:
    """From a timeline as the fleet's API gives it. Its times are rounded, so a run must reach half a step inside."""
    start, end = time + 0.5 / STEP_HZ, time + CLIP_SECONDS - 0.5 / STEP_HZ
    return {
        kind: {run["label"] for run in runs if start - run["duration"] < run["time"] < end}
        for kind, runs in timeline.items()
    }


def seen_in(codes: Mapping[str, Iterable[int]]) -> Seen:
    return {kind: {name for code in row if (name := label_name(kind, code))} for kind, row in codes.items()}


def lacks(query: Query, seen: Seen) -> list[str]:
    """Such as "no person", or "no camera" if nothing could have seen one."""
    notes = []
    for (number, _), runs in groupby(query.runs, lambda run: (run.kind, run.start)):
        kind, codes = KINDS[number], tuple(run.label for run in runs)
        names = [LABELS[kind][code] for code in codes]
        if kind == "attention" and not seen[kind]:
            notes.append("no camera")
        elif not any(name in seen[kind] for name in names):
            words = [word for word, members in WORDS[kind].items() if members == codes] or names
            notes.append("no " + " or ".join(map(_plain, words)))
    return list(dict.fromkeys(notes))


def _plain(word: str) -> str:
    return " ".join(_NOUNS.get(part, part) for part in word.split("_"))
