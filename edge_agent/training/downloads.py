"""What `fleet download` saves beside each ticks table: users' corrections, and the camera's objects."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, TypeAdapter, ValidationError

from edge_agent.errors import UserError, first_problem
from edge_agent.records import Ticks, join_objects
from edge_agent.sources.files import RecordingFile
from edge_agent.sources.tables import objects as object_table
from edge_agent.store.corrections import Correction
from edge_agent.vocabulary import LABELS, TICK_HZ, TICKS_PER_STEP

TICKS, OBJECTS, CORRECTIONS = ".ticks.csv", ".objects.csv", ".corrections.json"


class _Entry(BaseModel):
    kind: Literal["action", "intention", "attention"]
    label: str
    start: float
    end: float


def is_download(table: Path) -> bool:
    return table.name.endswith(TICKS) and _beside(table, CORRECTIONS).is_file()


def corrections_of(table: Path, start: float) -> list[Correction]:
    """With ticks counted from `start`."""
    path = _beside(table, CORRECTIONS)
    try:
        entries = TypeAdapter(list[_Entry]).validate_json(path.read_bytes())
    except ValidationError as error:
        raise UserError(f"{path}: {first_problem(error)}") from error
    corrections = []
    for one in entries:
        if one.label not in LABELS[one.kind]:
            raise UserError(f"{path}: unknown {one.kind} '{one.label}'")
        first, last = (round((time - start) * TICK_HZ) for time in (one.start, one.end))
        corrections.append(Correction("", one.kind, first, last, LABELS[one.kind].index(one.label)))
    return corrections


def with_objects(table: Path, start: float, ticks: Ticks) -> Ticks:
    if not (path := _beside(table, OBJECTS)).is_file():
        return ticks
    frames = []
    for samples in object_table.read(RecordingFile(path), None):
        for time, objects in samples.sightings:
            tick = round((time - start) * TICK_HZ)
            frames.append(objects.copy())
            frames[-1]["tick"] = tick + -tick % TICKS_PER_STEP  # an excerpt may begin between two steps
    seen = join_objects(frames)
    return replace(ticks, objects=seen[np.isin(seen["tick"], ticks.numbers)])


def _beside(table: Path, suffix: str) -> Path:
    return table.with_name(table.name.removesuffix(TICKS) + suffix)
