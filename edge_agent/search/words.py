"""The words of a description, and the terms that someone who wrote other words may have meant."""

import difflib
import re
from collections.abc import Sequence
from itertools import groupby
from typing import Final

from edge_agent.vocabulary import LABELS

_GROUPS = {
    "action": ("left", "straight", "right", "accelerate", "cruise", "brake"),
    "intention": ("turn", "lane_change", "merge"),
    "attention": (),
}
# What a word stands for: a label, or a group of the labels that begin or end with it.
WORDS: Final = {
    kind: {name: (code,) for code, name in enumerate(names)}
    | {group: tuple(code for code, name in enumerate(names) if f"_{group}_" in f"_{name}_") for group in _GROUPS[kind]}
    for kind, names in LABELS.items()
}
# Each word's term, with the everyday words that no spelling rule would lead to theirs.
_TERMS = {word: f"{kind}={word}" for kind, words in WORDS.items() for word in words} | {
    "pedestrian": "attention=person",
    "people": "attention=person",
    "cyclist": "attention=bicycle",
    "bike": "attention=bicycle",
    "lorry": "attention=truck",
    "light": "attention=traffic_light",
    "braking": "action=brake",
    "harsh_braking": "event=harsh_braking",
    "harsh_acceleration": "event=harsh_acceleration",
    "harsh_cornering": "event=harsh_cornering",
    "swerving": "event=swerving",
    "tailgating": "event=tailgating",
    "impact": "event=impact",
}
# An event has no place in a sequence, so the action that goes with it holds one for it.
_PLACEHOLDERS = {"harsh_braking": ("action", "brake"), "harsh_acceleration": ("action", "accelerate")}
_SAME = dict.fromkeys(("hard", "heavy", "sudden", "emergency"), "harsh") | {"into": "then", "before": "then"}
_FILLERS = {"a", "an", "the", "and", "or", "with", "while", "at", "in", "on", "to", "of", "near", "all", "any", "find"}
_NEGATIONS = {"no", "not", "without", "except"}

_Part = dict[str, list[str]]  # of a sequence: the values of each kind of term


def nearest_term(word: str, kind: str | None) -> str | None:
    """For a misspelling."""
    close = difflib.get_close_matches(word, WORDS[kind] if kind else (), 1, cutoff=0.75)
    close = close or difflib.get_close_matches(word, _TERMS, 1)
    return _TERMS[close[0]] if close else None


def rephrase(terms: Sequence[str]) -> tuple[str, list[str]]:
    """A description for plain words or near misses, empty if there is none, and the words that it leaves out."""
    loose = " ".join(term if "=" in term else term.replace(",", " ") for term in terms).replace(",then", " then")
    sequence = groupby((_SAME.get(term, term) for term in loose.split()), lambda term: term == "then")
    read = [_read(list(own)) for is_then, own in sequence if not is_then]
    parts, left_out = [part for part, _ in read if part], [word for _, words in read for word in words]
    if sum("event" in part for part in parts) > 1 or all(part.keys() <= {"for", "tag"} for part in parts):
        return "", left_out
    for part in parts:
        if len(parts) > 1 and part.keys() <= {"event", "tag"}:
            kind, value = _PLACEHOLDERS.get(",".join(part.get("event", ())), ("for", "2s"))
            part[kind] = [value]
    written = (" ".join(f"{kind}={','.join(dict.fromkeys(own))}" for kind, own in part.items()) for part in parts)
    return " then ".join(written), left_out


def _read(terms: list[str]) -> tuple[_Part, list[str]]:
    found, left_out = [], []
    for is_term, neighbours in groupby(terms, lambda term: "=" in term):
        for text in neighbours if is_term else [" ".join(neighbours)]:
            kind, _, value = text.rpartition("=")
            if kind in ("for", "event", "tag"):
                found.append(text)
                continue
            for piece in value.split(","):
                meant, unknown = _match(re.findall(r"[^\W_]+", piece))
                # Half of a misspelt label is no label: left_trun is not action=left.
                found += [] if kind and unknown else meant
                left_out += [text] if kind and unknown else unknown
    part: _Part = {}
    for kind, _, value in (term.partition("=") for term in found):
        part.setdefault(kind, []).append(value)
    return part, left_out


def _match(words: list[str]) -> tuple[list[str], list[str]]:
    """The terms for these words, and the words that have none. A search cannot ask for what is absent."""
    end = next((place for place, word in enumerate(words) if word in _NEGATIONS), len(words))
    free = [word for word in words[:end] if word not in _FILLERS]
    stems, found = [_stem(word) for word in free], {}
    # Longest first, and actions last: in "braking left turn" the left is the turn's.
    for phrase in sorted(_TERMS, key=lambda one: (-one.count("_"), _TERMS[one].startswith("action"))):
        wanted = sorted(map(_stem, phrase.split("_")))
        for first in range(len(stems)):
            if sorted(stems[span := slice(first, first + len(wanted))]) == wanted:
                found[first], stems[span] = _TERMS[phrase], [""] * len(wanted)
    unknown = [word for word, stem in zip(free, stems, strict=True) if stem]
    return [found[first] for first in sorted(found)], unknown + words[end:]


def _stem(word: str) -> str:
    return re.sub(r"(?<=.)(ing|ion|ed|e|s){1,3}$", "", _SAME.get(word, word))
