"""Recordings through the pipeline."""

import hashlib
import itertools
import json
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from edge_agent import __version__, camera
from edge_agent.config import Config
from edge_agent.config.camera import CameraConfig
from edge_agent.errors import UserError
from edge_agent.pipeline import Models, Pipeline, Progress
from edge_agent.recorder import record
from edge_agent.records import Samples, Ticks, Trip
from edge_agent.sources import raw
from edge_agent.sources.files import RecordingFile
from edge_agent.sources.recording import (
    MAX_FILES,
    MAX_WAITING_FILES,
    digest,
    merge,
    postponed,
    read_file,
    shifted,
    start_of,
)
from edge_agent.store import Store
from edge_agent.store.corrections import read_corrections
from edge_agent.store.outbox import Outbox
from edge_agent.store.videos import remember_videos
from edge_agent.vehicles import load_profile

EMPTY = hashlib.sha256().hexdigest()  # any logger may leave an empty part


class Recording:
    """Files that are the streams or parts of one drive, or of several drives in a row."""

    def __init__(self, paths: Sequence[Path], config: Config, offsets: Mapping[Path, float] | None = None) -> None:
        if len(paths) > MAX_FILES:
            raise UserError(f"{len(paths)} files are more than the {MAX_FILES} that one recording may have; use --each")
        self.files = [RecordingFile(path) for path in paths]
        self._offsets = {file: (offsets or {}).get(file.path, 0.0) for file in self.files}
        self._videos = [file for file in self.files if camera.is_video(file.path)]
        self.video_starts: dict[Path, float] = {}  # on the trips' axis; known once reading has begun
        self._camera = config.camera or CameraConfig()
        self._raw = sorted((file for file in self.files if raw.recognizes(file)), key=raw.order)
        self._header = raw.read_header(self._raw[0]) if self._raw else None
        vehicle = config.vehicle or (self._header.vehicle if self._header else None)
        latest = raw.read_header(self._raw[-1]) if self._raw else None  # a driver may be picked during the trip
        self._utc_offset = latest.utc_offset if latest else 0
        self.driver = config.driver or (latest.driver if latest else None)
        self._coaching = latest.coaching if latest and "coaching" not in config.model_fields_set else config.coaching
        self._profile = load_profile(vehicle) if vehicle else None
        self._digests = {file: digest(file) for file in self.files}
        self.names = {content: file.path.name for file, content in self._digests.items()}  # by digest
        self.id = _fingerprint(sorted(self._digests.values()))

    def bytes_read(self) -> int:
        return sum(file.position for file in self.files)

    def recipe(self, models: Models) -> str:
        """Changes whenever replaying again could give other trips."""
        offsets = sorted((self._digests[file], seconds) for file, seconds in self._offsets.items())
        seeing = [self._detector(), self._camera.model_dump_json()] if self._videos else None
        profile = self._profile.fingerprint if self._profile else None
        coaching = [self._coaching.limits, self._coaching.proving_ground]
        return _fingerprint([__version__, profile, models.versions, offsets, seeing, self.driver, coaching])

    def samples(self) -> Iterator[Samples]:
        sensors = [file for file in self.files if file not in self._videos and file not in self._raw]
        if len(sensors) > MAX_WAITING_FILES:
            streams = {file: postponed(file, partial(self._read, file)) for file in sensors}
        else:
            streams = {file: self._read(file) for file in sensors}
        if self._raw:
            streams[self._raw[0]] = shifted(raw.read(self._raw, self._profile), self._offsets[self._raw[0]])
        blocks = merge(streams)
        if not self._videos:
            return blocks
        # A video has no clock of its own, so its offset counts from the start of the other files.
        first = list(itertools.islice(blocks, 1))
        start = start_of(first[0]) if first else 0.0
        self.video_starts = {file.path: start + self._offsets[file] + self._utc_offset for file in self._videos}
        streams = {
            file: shifted(camera.read_video(file.path, self._camera), start + self._offsets[file])
            for file in self._videos
        }
        if first:
            streams[(sensors + self._raw)[0]] = itertools.chain(first, blocks)
        return merge(streams)

    def label(self, models: Models) -> Iterator[Progress]:
        count = itertools.count()

        def new_trip(start: float) -> Trip:
            return Trip(
                id=str(uuid.UUID(_fingerprint([self.id, next(count)]))),
                start=round(start + self._utc_offset, 1),
                vehicle=self._profile.name if self._profile else None,
                driver=self.driver,
                models=self._detector(),
                proving_ground=self._coaching.proving_ground,
            )

        calibration = self._header.calibration if self._header else None
        return Pipeline(models, new_trip, calibration, self._coaching.limits).run(self.samples())

    def _read(self, file: RecordingFile) -> Iterator[Samples]:
        if not file.head and len(self.files) > 1:  # the part that a logger had just begun when its power was cut
            return iter(())
        return shifted(read_file(file, self._profile), self._offsets[file])

    def _detector(self) -> dict[str, str]:
        return {"detector": camera.detector_version(self._camera)} if self._videos else {}


class Outcome(NamedTuple):
    change: Literal["added", "replaced", "unchanged"]
    trips: list[Trip]


def replay(
    store: Store,
    recording: Recording,
    models: Models,
    on_block: Callable[[], None] = lambda: None,
    replace_others: bool = False,
) -> Outcome:
    """One transaction: an error or Ctrl-C part of the way leaves the database as it was."""
    with store.transaction():
        others = store.recordings_with([content for content in recording.names if content != EMPTY])
        others.pop(recording.id, None)
        # Who drove is not in the files, so a replay with a new model must not forget it.
        drivers = [trip.driver for known in (recording.id, *others) for trip in store.trips(known)]
        merges_drivers = bool(others) and len(set(drivers)) > 1
        if others and not replace_others:
            _check_nothing_is_lost(store, recording, others, merges_drivers)
        if drivers and not merges_drivers:
            recording.driver = recording.driver or drivers[0]
        earlier, recipe = store.recipe(recording.id), recording.recipe(models)
        if earlier == recipe and not others:
            return Outcome("unchanged", store.trips(recording.id))
        for known in others:
            store.restart_recording(known, recipe="", files={})
        store.restart_recording(recording.id, recipe, recording.names)
        for progress in recording.label(models):
            record(store, progress, recording.id)
            on_block()
        if not (trips := store.trips(recording.id)):
            raise UserError(f"{recording.files[0]}: holds no usable measurement")
        remember_videos(store.db, recording.id, recording.video_starts)
        return Outcome("replaced" if earlier or others else "added", trips)


def _check_nothing_is_lost(
    store: Store, recording: Recording, others: Mapping[str, Mapping[str, str]], merges_drivers: bool
) -> None:
    """`others` have some of the same files. They must go, or their driving would be stored twice."""
    stored = {content: name for names in others.values() for content, name in names.items()}
    trips = [trip.id for known in others for trip in store.trips(known)]
    if left_out := [name for content, name in stored.items() if content not in recording.names]:
        loss = f"together with {', '.join(left_out[:3])}{', ...' * (len(left_out) > 3)}"
    elif merges_drivers:
        loss = "and the files have different drivers, whom --each keeps apart"
    elif any(read_corrections(store.db, trip) for trip in trips):
        loss = "with corrections, which new trips would not have"
    elif any(map(Outbox(store).was_sent, trips)):
        loss = "and uploaded; new trips would lack the tags and disputes that the fleet has for it"
    else:
        return
    name = next(name for content, name in recording.names.items() if content in stored and content != EMPTY)
    raise UserError(f"{name}: is already stored, {loss}. To remove the earlier trips and go on, add --replace")


def label_recording(paths: Sequence[Path], config: Config) -> list[tuple[Trip, Ticks]]:
    """A recording's trips in memory, without a database."""
    trips = []
    progress = Recording(paths, config).label(Models(config.models))
    for _, group in itertools.groupby(progress, key=lambda one: one.trip.id):
        blocks = list(group)
        trips.append((blocks[-1].trip, Ticks.join([block.ticks for block in blocks])))
    return trips


def _fingerprint(parts: list[Any]) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]
