"""The fixed order among clips at the same distance: the most turning first, then a shuffle."""

import zlib
from typing import Final

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edge_agent.records import Floats, Timeline
from edge_agent.search.motion import FRAME, GEOGRAPHIC, NOWHERE, UNITS_PER_DEGREE, UNITS_PER_METRE, X, Y
from edge_agent.search.query import CLIP_SECONDS
from edge_agent.vocabulary import ACTIONS, INTENTIONS, STEP_HZ

PRIORITIES: Final = 512
_SHUFFLED: Final = 128  # priorities below this are for clips without a turn
_MOVING: Final = 1.5 * UNITS_PER_METRE  # in a second; uploaded paths are too coarse to give a shorter step a direction
_FASTEST_TURN: Final = 50  # deg/s; more is a jump of the GPS
_TURN_WITHOUT_PATH: Final = 5  # deg/s, so that steering counts where no path says how much
_EITHER_WAY: Final = 2

# By label code; the last entry serves MISSING.
_STEERS = np.array([{"left": 1, "right": -1}.get(name.split("_")[0], 0) for name in ACTIONS] + [0])
_TURNS = np.array([{"left_turn": 1, "right_turn": -1, "u_turn": _EITHER_WAY}.get(name, 0) for name in INTENTIONS] + [0])


def priorities(trip_id: str, timeline: Timeline, motion: NDArray[np.int32], first: int) -> NDArray[np.uint16]:
    """For each clip from the trip's second `first` on, a number below PRIORITIES. The higher one wins a tie."""
    degrees = np.rint(sliding_window_view(_turning(timeline, motion), CLIP_SECONDS).sum(axis=1))
    turning = np.minimum(_SHUFFLED + degrees, PRIORITIES - 1)
    return np.where(degrees > 0, turning, _shuffle(trip_id, first, len(degrees))).astype(np.uint16)


def _turning(timeline: Timeline, motion: NDArray[np.int32]) -> Floats:
    """Degrees turned in each second in which intention, steering and path agree on a turn."""
    seconds = motion.shape[1]
    middles = slice(STEP_HZ // 2, seconds * STEP_HZ, STEP_HZ)
    steers, turns = _STEERS[timeline.action[middles]], _TURNS[timeline.intention[middles]]
    at = np.flatnonzero((steers != 0) & ((turns == steers) | (turns == _EITHER_WAY)))
    around = motion[:, np.clip(at + np.array([[-1], [0], [1]]), 0, seconds - 1)]
    frames, east, north = around[FRAME], np.diff(around[X], axis=0), np.diff(around[Y], axis=0)
    narrowing = np.where(frames[1] == GEOGRAPHIC, np.cos(np.radians(around[Y, 1] / UNITS_PER_DEGREE)), 1)
    before, after = east * narrowing + 1j * north
    angles = np.clip(np.angle(after * before.conj(), deg=True) * steers[at], -_FASTEST_TURN, _FASTEST_TURN)
    angles[np.minimum(abs(before), abs(after)) < _MOVING] = 0
    angles[(frames[1] == NOWHERE) | (frames != frames[1]).any(axis=0)] = _TURN_WITHOUT_PATH
    degrees = np.zeros(seconds)
    degrees[at] = angles
    return degrees


def _shuffle(trip_id: str, first: int, count: int) -> Floats:
    """A hash of trip and second, so that the first results sample the fleet and not one trip."""
    hashes = np.arange(first, first + count, dtype=np.uint32) + np.uint32(zlib.crc32(trip_id.encode()))
    for _ in range(2):
        hashes = (hashes ^ (hashes >> 16)) * np.uint32(0x45D9F3B)
    # On a log scale the best values are rare, so that few clips still tie even among millions.
    levels: Floats = np.floor(5 * (32 - np.log2(hashes + 1.0)))
    return np.minimum(levels, _SHUFFLED - 1)
