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
from edge_agent.store.videos import remember_videos
from edge_agent.vehicles import load_profile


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


def replay(store: Store, recording: Recording, models: Models, on_block: Callable[[], None] = lambda: None) -> Outcome:
    """One transaction: an error or Ctrl-C part of the way leaves the database as it was."""
    with store.transaction():
        incomplete = _stored_with_fewer_files(store, recording)
        # Who drove is not in the files, so a replay with a new model must not forget it.
        drivers = (trip.driver for known in (recording.id, *incomplete) for trip in store.trips(known))
        recording.driver = recording.driver or next(drivers, None)
        earlier, recipe = store.recipe(recording.id), recording.recipe(models)
        if earlier == recipe:
            return Outcome("unchanged", store.trips(recording.id))
        for known in incomplete:
            store.restart_recording(known, recipe="", files={})
        store.restart_recording(recording.id, recipe, recording.names)
        for progress in recording.label(models):
            record(store, progress, recording.id)
            on_block()
        if not (trips := store.trips(recording.id)):
            raise UserError(f"{recording.files[0]}: holds no usable measurement")
        remember_videos(store.db, recording.id, recording.video_starts)
        return Outcome("replaced" if earlier or incomplete else "added", trips)


def _stored_with_fewer_files(store: Store, recording: Recording) -> list[str]:
    """Refuses files that are all part of a larger recording, since their driving would be stored twice."""
    others = store.recordings_with(list(recording.names))
    if others.pop(recording.id, None) is None:
        for names in others.values():
            if names.keys() > recording.names.keys():
                rest = [name for content, name in names.items() if content not in recording.names]
                raise UserError(
                    f"{recording.files[0]}: is already stored, as one recording with {', '.join(rest[:3])}"
                    f"{', ...' * (len(rest) > 3)}; replay them together, or into another database"
                )
    return [known for known, names in others.items() if names.keys() <= recording.names.keys()]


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
