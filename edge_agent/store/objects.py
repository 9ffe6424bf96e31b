"""The camera's objects, in compressed blocks. A row each would outweigh all the rest of a trip in city traffic.

Every commit adds a block, and those of one window are joined when the next window begins. No block spans two windows.
"""

import logging
import zlib

import numpy as np

from edge_agent.records import OBJECT, Floats, Ints, Objects, join_objects
from edge_agent.store.sqlite import Database
from edge_agent.vocabulary import MASK_SIZE, TICK_HZ

# With a rowid, unlike the other tables, so that finding one block never reads another. `tick` is a block's first.
SCHEMA = """
CREATE TABLE object_blocks (
    trip_key INTEGER NOT NULL REFERENCES trips (key) ON DELETE CASCADE, tick INTEGER NOT NULL, data BLOB NOT NULL,
    UNIQUE (trip_key, tick)
)
"""
WINDOW = 30 * TICK_HZ
WHOLE = ("track", "tick", "category")
# Each is finer than the detector's jitter, which no compression can shrink.
SCALES = {"x1": 1000, "y1": 1000, "x2": 1000, "y2": 1000, "score": 100, "distance": 10, "attention": 100}
COLUMNS = len(WHOLE) + len(SCALES) + 1
LARGEST = 2**40  # its negative stands for NaN

_TRACK, _TICK, _MEASURES, _TOP_LEFT, _BOTTOM_RIGHT = 0, 1, slice(3, -1), slice(3, 5), slice(5, 7)
_PLACE = -1  # an object's, among those of its tick
_FACTORS = np.array(list(SCALES.values()), float)[:, None]
_EDGE_PIXELS = np.array(MASK_SIZE * 2, float)[:, None]
_BLOCKS = "FROM object_blocks WHERE trip_key = ? AND tick BETWEEN ? AND ?"

log = logging.getLogger(__name__)


def append(db: Database, key: int, objects: Objects) -> None:
    (latest,) = db.execute("SELECT max(tick) FROM object_blocks WHERE trip_key = ?", [key]).fetchone()
    if latest is not None and latest // WINDOW < objects["tick"][-1] // WINDOW:
        objects = np.concatenate([_take_windows(db, key, latest, latest), objects])
    _insert(db, key, objects)


def read(db: Database, key: int, first: int, last: int) -> Objects:
    objects = _read_windows(db, key, first, last)
    return objects[slice(*np.searchsorted(objects["tick"], (first, last + 1)))]


def delete(db: Database, key: int, first: int, last: int) -> None:
    objects = _take_windows(db, key, first, last)
    _insert(db, key, objects[(objects["tick"] < first) | (objects["tick"] > last)])


def _insert(db: Database, key: int, objects: Objects) -> None:
    while len(objects):
        first = int(objects["tick"][0])
        stop = objects["tick"].searchsorted(first - first % WINDOW + WINDOW)
        db.execute("INSERT INTO object_blocks VALUES (?, ?, ?)", [key, first, pack(objects[:stop])])
        objects = objects[stop:]


def _windows(first: int, last: int) -> tuple[int, int]:
    return first - first % WINDOW, last - last % WINDOW + WINDOW - 1


def _read_windows(db: Database, key: int, first: int, last: int) -> Objects:
    blocks = []
    for tick, data in db.execute(f"SELECT tick, data {_BLOCKS} ORDER BY tick", [key, *_windows(first, last)]):
        try:
            blocks.append(unpack(data))
        except (zlib.error, TypeError):  # SQLite's own checks do not see into a value
            log.warning("database: the camera's objects from %s s into a trip are damaged", tick / TICK_HZ)
    return join_objects(blocks)


def _take_windows(db: Database, key: int, first: int, last: int) -> Objects:
    objects = _read_windows(db, key, first, last)
    db.execute(f"DELETE {_BLOCKS}", [key, *_windows(first, last)])
    return objects


def pack(objects: Objects) -> bytes:
    """Track by track, each column holds its change from the row before, which is mostly small."""
    ticks = objects["tick"]
    table = np.empty((COLUMNS, len(objects)), np.int64)
    table[: len(WHOLE)] = [objects[name] for name in WHOLE]
    table[_MEASURES] = _rounded(objects)
    table[_BOTTOM_RIGHT] -= table[_TOP_LEFT]
    table[_PLACE] = np.arange(len(objects)) - ticks.searchsorted(ticks)
    changes = table.take(table[_TRACK].argsort(kind="stable"), axis=1)
    changes[:, 1:] -= changes[:, :-1]
    changes[1:] = changes[1:].take(_jumps_last(changes), axis=1)
    unsigned = ((changes << 1) ^ (changes >> 63)).astype("<i8")  # 0, -1, 1, -2 become 0, 1, 2, 3
    width = int(unsigned.view("<u8").max()).bit_length() // 8 + 1
    planes = unsigned.view(np.uint8).reshape(-1, 8).T[:width]  # all low bytes first; the rest are nearly all zero
    packer = zlib.compressobj(memLevel=5, strategy=zlib.Z_RLE)  # starts a new Huffman code about once a column
    return packer.compress(bytes([len(planes)]) + planes.tobytes()) + packer.flush()


def unpack(data: bytes) -> Objects:
    content = zlib.decompress(data)
    planes = np.frombuffer(content, np.uint8, offset=1).reshape(content[0], COLUMNS, -1)
    unsigned = planes[0].astype(np.uint64)
    for number in range(1, len(planes)):
        unsigned |= planes[number].astype(np.uint64) << 8 * number
    changes = ((unsigned >> 1) ^ -(unsigned & 1)).view(np.int64)
    changes[1:] = changes[1:].take(_jumps_last(changes).argsort(), axis=1)
    table = changes.cumsum(axis=1)
    table = table.take(np.lexsort((table[_PLACE], table[_TICK])), axis=1)
    table[_BOTTOM_RIGHT] += table[_TOP_LEFT]
    measures = np.where(table[_MEASURES] == -LARGEST, np.nan, table[_MEASURES] / _FACTORS)
    objects = np.empty(table.shape[1], OBJECT)
    for name, values in zip((*WHOLE, *SCALES), (*table[: len(WHOLE)], *measures), strict=True):
        objects[name] = values
    return objects


def _rounded(objects: Objects) -> Floats:
    """No edge is rounded into another pixel of INFER's mask, so that a replay sees the picture that the drive saw."""
    exact = np.array([objects[name] for name in SCALES])
    rounded = np.rint(exact * _FACTORS)
    rounded[:4] += _mask_pixels(exact[:4]) - _mask_pixels(rounded[:4] / _FACTORS[:4])
    return np.asarray(np.fmax(np.minimum(rounded, LARGEST), -LARGEST))


def _mask_pixels(edges: Floats) -> Floats:
    pixels = edges * _EDGE_PIXELS
    return np.concatenate([np.floor(pixels[:2]), np.rint(pixels[2:])])


def _jumps_last(changes: Ints) -> Ints:
    """The order that puts the large changes, from one track to the next, together."""
    return np.argsort(changes[_TRACK] != 0, kind="stable")
