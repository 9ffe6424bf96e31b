import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.protocol.batch import Batch
from edge_agent.protocol.bits import BitReader, BitWriter
from edge_agent.protocol.columns import write_columns
from edge_agent.protocol.envelope import (
    MAX_COLUMN_VALUES,
    MAX_JSON_BYTES,
    DamagedError,
    InvalidError,
    TooLargeError,
    VersionError,
    pack,
    seal,
    unpack,
)
from edge_agent.records import Event, Segment, Timeline, Trip
from edge_agent.vocabulary import LABELS
from tests.fleet.parts import whole_trip
from tests.fleet.support import assert_same_segments

# Written out by hand: every later release has to read it the same way.
VERSION_1 = {
    "source": "s",
    "parts": [
        {
            "trip": "t",
            "mark": ["e", 20, True, 20, 1, "d"],
            "header": {"start": 5.0, "clock": "gps", "revision": 1},
            "timeline": {"action": [[4, 1], [7, 3]]},
            "segments": {
                "gap": [0],
                "length": [20],
                "red": [1],
                "green": [2],
                "blue": [3],
                "action": [4],
                "intention": [0],
                "attention": [-1],
                "has_speed": [1],
                "speed": [100],
                "distance": [3],
                "geographic": [1],
                "points": [2],
                "x": [800000, 25],
                "y": [5000000, -4],
            },
            "events": [[3, "bookmark", 0, None, None, None, ""]],
        }
    ],
}


@st.composite
def trips(draw):
    segments, tick = [], 0
    for _ in range(draw(st.integers(0, 6))):
        first = tick + draw(st.integers(0, 40))
        tick = first + draw(st.integers(1, 300))
        geographic = draw(st.booleans())
        x, y = (180, 90) if geographic else (4e7, 4e7)
        path = draw(st.lists(st.tuples(st.floats(-x, x), st.floats(-y, y)), max_size=4))
        labels = [draw(st.integers(-1, len(names) - 1)) for names in LABELS.values()]
        color, speed = draw(st.integers(-1, 0xFFFFFF)), draw(st.none() | st.floats(0, 110))
        distance = draw(st.floats(0, 3000))
        segments.append(Segment(first, tick - 1, color, *labels, speed, distance, tuple(path), geographic))
    random = np.random.default_rng(tick)
    timeline = Timeline(*(random.integers(-1, len(names), (tick + 1) // 2, np.int8) for names in LABELS.values()))
    return Trip("t", 0.0, last_tick=tick - 1, closed=draw(st.booleans())), timeline, segments


@given(trips())
def test_a_trip_survives_packing(drawn):
    trip, timeline, segments = drawn
    events = [Event(0, "any kind", 1.25, float("nan"), detail="ünï")]
    (part,) = unpack(pack(Batch(source="s", parts=[whole_trip(trip, timeline, segments, events)])), Batch).parts
    assert_same_segments(part.segments.table().records(), segments)
    assert all(np.array_equal(getattr(part.unpacked_timeline(), kind), getattr(timeline, kind)) for kind in LABELS)
    assert [Event(*event) for event in part.events] == [Event(0, "any kind", 1.25, None, detail="ünï")]


def test_a_trip_packs_without_a_warning_from_numpy(recwarn):
    part = whole_trip(Trip("t", 0.0, last_tick=1), Timeline(*np.zeros((3, 1), np.int8)), [])
    assert unpack(pack(Batch(source="s", parts=[part])), Batch).parts == [part]
    assert not recwarn.list


def test_whatever_is_accepted_leaves_search_working(sqlite_fleet):
    @given(trips())
    def upload_and_search(drawn):
        sqlite_fleet.upload("car", *drawn)
        assert {hit["trip"] for hit in sqlite_fleet.get("search", query="intention=left_turn")} <= {"t"}

    upload_and_search()


def test_version_1_reads_as_documented_and_ignores_later_fields():
    (part,) = unpack(seal(json.dumps(VERSION_1 | {"later": 1}).encode(), version=1), Batch).parts
    path = ((8.0, 50.0), (8.00025, 49.99996))
    assert part.segments.table().records() == [Segment(0, 19, 0x010203, 4, 0, -1, 10.0, 20.3, path, True)]
    assert part.unpacked_timeline().action.tolist() == [4] * 7 + [1] * 3
    assert part.unpacked_timeline().attention.tolist() == [-1] * 10


def test_the_dictionary_and_columns_of_version_1_stay_as_they_are():
    batch = unpack(seal(json.dumps(VERSION_1).encode()), Batch)
    body = bytes.fromhex(
        "454101cca605f9644372413136c34b904c4f55d2313280780248030320056b509bea19e0093660882092bd3130c1e5e767832dd03100"
        "ea43246878aa063a1200446e89c9b296ad09e42b569324d430018720047e4860004c4f40227a4668c0"
    )
    assert unpack(body, Batch) == batch


@given(st.lists(st.just(0) | st.integers(-(2**40), 2**40)), st.integers(0, 50))
def test_any_column_survives_its_bits(values, zeros):
    writer, values = BitWriter(), [0] * zeros + values
    writer.column(values)
    writer.number(7)
    reader = BitReader(writer.to_bytes(), 10_000)
    assert (reader.column(len(values)), reader.number()) == (values, 7)


@given(st.data())
def test_columns_of_nonsense_are_refused_or_make_a_valid_part(data):
    batch, writer = unpack(seal(json.dumps(VERSION_1).encode()), Batch), BitWriter()
    write_columns(writer, batch.parts[0])
    good = writer.to_bytes()
    place = data.draw(st.integers(0, len(good) - 1))
    columns = good[:place] + data.draw(st.binary(min_size=1, max_size=8)) + good[place + 1 :]
    with suppress(InvalidError):
        (part,) = unpack(seal(json.dumps(VERSION_1).encode(), columns=columns), Batch).parts
        assert len(part.unpacked_timeline().action) == 10
        assert part.segments.stop <= 20


def test_a_few_bits_cannot_claim_endless_columns():
    writer = BitWriter()
    writer.number(MAX_COLUMN_VALUES + 1)
    writer.number(0)
    with pytest.raises(InvalidError, match="too many values"):
        unpack(seal(json.dumps(VERSION_1).encode(), columns=writer.to_bytes()), Batch)


def test_every_flipped_bit_and_every_cut_is_noticed():
    body = seal(json.dumps(VERSION_1).encode())
    for index in range(len(body)):
        flipped = [body[:index] + bytes([body[index] ^ 1 << bit]) + body[index + 1 :] for bit in range(8)]
        for damaged in [*flipped, body[:index]]:
            with pytest.raises(DamagedError):
                unpack(damaged, Batch)


def test_a_later_format_and_an_oversized_message_are_refused():
    with pytest.raises(VersionError, match="upgrade the server"):
        unpack(seal(b"{}", version=2), Batch)
    with pytest.raises(TooLargeError):
        unpack(seal(b" " * (MAX_JSON_BYTES + 1)), Batch)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[7, 3]", "[7, 4]", "does not cover"),
        ("[[4, 1]", "[[4, 99]", "unknown action"),
        ('"red": [1]', '"red": [1, 1]', "differ in length"),
        ('"red": [1]', '"red": [256]', "unknown red"),
        ('"length": [20]', '"length": [21]', "ends after"),
        ('"points": [2]', '"points": [3]', "paths do not match"),
        ("5000000", "9100000", "leaves the Earth"),
        ('"start": 5.0', '"start": NaN', "start"),
        ("bookmark", "book\\u0000mark", "events"),
        ('"parts": [', '"parts": [{"trip": "u", "mark": ["", 1728000, false, 0, 0, ""]}, ', "48 hours"),
        ('"source": "s"', '"source": "s", "removed": ["t"]', "twice"),
        ('"source": "s"', '"source": "s", "x": ' + "[" * 5000, "recursion"),
    ],
)
def test_inconsistent_content_is_refused_with_its_cause(old, new, cause):
    with pytest.raises(InvalidError, match=cause):
        unpack(seal(json.dumps(VERSION_1).replace(old, new).encode()), Batch)
