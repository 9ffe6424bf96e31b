"""What search keeps of a trip."""

import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray

from edge_agent.protocol.segments import SegmentTable
from edge_agent.records import Timeline
from edge_agent.search.motion import FRAME, GEOGRAPHIC, SPEED, X, Y, motion_of
from edge_agent.search.query import CLIP_SECONDS, KINDS
from edge_agent.search.ties import priorities
from edge_agent.vocabulary import STEP_HZ

NO_PLACE: Final = np.iinfo(np.int32).min
# Place and speed are those at the middle of the clip, in the units of `motion`.
CLIP: Final = np.dtype([("longitude", "<i4"), ("latitude", "<i4"), ("speed", "<i2"), ("priority", "<u2")])

_FORMAT: Final = 1  # raise it when the layout or the tie rule changes; other formats are then worked out afresh
_HEADER: Final = struct.Struct("<II")  # format, clips


@dataclass(frozen=True)
class Track:
    labels: NDArray[np.int8]  # (kind, step of the second) × second
    clips: NDArray[np.void]  # of CLIP

    @property
    def seconds(self) -> int:
        return int(self.labels.shape[1])

    @staticmethod
    def of(trip_id: str, timeline: Timeline, segments: SegmentTable, first: int = 0) -> "Track":
        """`first` is the second of the trip at which the timeline starts."""
        seconds = len(timeline.action) // STEP_HZ
        labels = np.vstack([getattr(timeline, kind)[: seconds * STEP_HZ].reshape(seconds, STEP_HZ).T for kind in KINDS])
        clips = np.empty(max(seconds - CLIP_SECONDS + 1, 0), CLIP)
        if len(clips):
            motion = motion_of(segments, range(first, first + seconds))
            middles = motion[:, CLIP_SECONDS // 2 :][:, : len(clips)]
            clips["longitude"], clips["latitude"] = np.where(middles[FRAME] == GEOGRAPHIC, middles[[X, Y]], NO_PLACE)
            clips["speed"] = middles[SPEED]
            clips["priority"] = priorities(trip_id, timeline, motion, first)
        return Track(labels, clips)

    @staticmethod
    def join(pieces: Sequence["Track"]) -> "Track":
        if len(pieces) == 1:
            return pieces[0]
        return Track(np.hstack([piece.labels for piece in pieces]), np.concatenate([piece.clips for piece in pieces]))

    def to_bytes(self) -> bytes:
        return _HEADER.pack(_FORMAT, len(self.clips)) + self.clips.tobytes() + zlib.compress(self.labels.tobytes())

    @staticmethod
    def from_bytes(stored: bytes) -> "Track | None":
        """None for a format other than today's."""
        version, count = _HEADER.unpack_from(stored)
        if version != _FORMAT:
            return None
        clips = np.frombuffer(stored, CLIP, count, _HEADER.size)
        labels = np.frombuffer(zlib.decompress(stored[_HEADER.size + clips.nbytes :]), np.int8)
        return Track(labels.reshape(len(KINDS) * STEP_HZ, -1), clips)
