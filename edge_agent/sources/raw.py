"""The daemon's raw recordings: every packet with its time, so that a drive replays to the same result.

A file is MAGIC, a line of JSON (Header), then records: RECORD and as many bytes of data as it says.
"""

import json
import struct
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import BaseModel, ValidationError

from edge_agent.config import Inputs
from edge_agent.config.coaching import CoachingConfig
from edge_agent.errors import UserError, first_problem
from edge_agent.records import OBJECT, Packet, Samples, Series, Sighting
from edge_agent.sources.files import RecordingFile
from edge_agent.sources.inputs import Decoders, all_series, inputs_of

if TYPE_CHECKING:
    from edge_agent.vehicles import Profile

MAGIC = b"edge-agent raw recording\n"
RECORD = struct.Struct("<dBII")  # monotonic time, input, address, length
CAMERA = 255  # the input whose records hold perception's results, since video is not recorded, and bookmarks
MAX_RECORD_BYTES = 1 << 20
BLOCK_RECORDS = 20_000


class Header(BaseModel):
    format: Literal[1] = 1
    trip: str
    part: int
    utc_offset: float  # Unix time less monotonic time, as known when this part began
    vehicle: str | None
    driver: str | None
    calibration: dict[str, Any]  # at the start of the trip
    inputs: Inputs
    coaching: CoachingConfig = CoachingConfig()

    def encode(self) -> bytes:
        return MAGIC + self.model_dump_json(exclude_unset=True).encode() + b"\n"


def encode_records(
    inputs: Sequence[str], packets: Mapping[str, list[Packet]], seen: Samples | None, now: float
) -> bytes:
    records = [
        RECORD.pack(time, inputs.index(name), address, len(data)) + data
        for name, batch in packets.items()
        for time, data, address in batch
    ]
    if seen and (seen.series or seen.sightings):
        series = [[one.signal, one.times.tolist(), one.values.tolist()] for one in seen.series]
        data = json.dumps([series, [[one.time, one.objects.tolist()] for one in seen.sightings]]).encode()
        records.append(RECORD.pack(now, CAMERA, 0, len(data)) + data)
    return b"".join(records)


def recognizes(file: RecordingFile) -> bool:
    return file.head.startswith(MAGIC)


def read_header(file: RecordingFile) -> Header:
    try:
        return Header.model_validate_json(file.head.split(b"\n")[1])
    except ValidationError as error:
        raise UserError(
            f"{file}, line 2: the header is damaged or from a newer version: {first_problem(error)}"
        ) from error


def order(file: RecordingFile) -> int:
    return read_header(file).part


def read(parts: Sequence[RecordingFile], profile: "Profile | None") -> Iterator[Samples]:
    header = read_header(parts[0])
    for number, part in enumerate(parts[1:]):
        if read_header(part).trip != header.trip or order(part) == order(parts[number]):
            raise UserError(f"{parts[0]} and {part} are not parts of one trip; replay one trip's parts at a time")
    inputs = inputs_of(header.inputs)
    names, decoders = list(inputs), Decoders(inputs, profile)
    for part in parts:
        for records in _blocks(part, len(names)):
            packets: dict[str, list[Packet]] = defaultdict(list)
            series: list[Series] = []
            sightings: list[Sighting] = []
            for index, packet in records:
                if index == CAMERA:
                    _decode_camera(part, packet.data, series, sightings)
                else:
                    packets[names[index]].append(packet)
            # Records are in order of tick, and within a tick in order of input.
            yield Samples(records[-1][1].time - 1, all_series(decoders.decode(packets)) + series, sightings)


def _decode_camera(file: RecordingFile, data: bytes, series: list[Series], sightings: list[Sighting]) -> None:
    try:
        measured, seen = json.loads(data)
        series += [Series("camera", name, np.array(times), np.array(values)) for name, times, values in measured]
        sightings += [Sighting(time, np.array(list(map(tuple, rows)), OBJECT)) for time, rows in seen]
    except (ValueError, TypeError):
        file.warn("skipped damaged camera records")


def _blocks(file: RecordingFile, input_count: int) -> Iterator[list[tuple[int, Packet]]]:
    block: list[tuple[int, Packet]] = []
    with file.open() as stream:
        stream.readline(), stream.readline()
        while start := stream.read(RECORD.size):
            time, index, address, length = RECORD.unpack(start.ljust(RECORD.size))
            sound = time > 0 and length <= MAX_RECORD_BYTES and (index < input_count or index == CAMERA)
            if not sound or len(start) < RECORD.size or len(data := stream.read(length)) < length:
                file.warn(f"cut or damaged near byte {stream.tell():,}; kept what came before")
                break
            block.append((index, Packet(time, data, address)))
            if len(block) == BLOCK_RECORDS:
                yield block
                block = []
    if block:
        yield block
