import itertools
import tracemalloc

import numpy as np
import pytest

from edge_agent.geometry import METRES_PER_DEGREE
from edge_agent.passes import unusual_places
from edge_agent.records import Ticks, Trip
from edge_agent.store import Store


def road(speed=12.0, stop_at=None, heading=0.0, yaw_rate=0.0, seconds=80, origin=(8.4, 49.0), offset=0j):
    """A drive from `origin`. `heading` is from east, and `yaw_rate` may be a function of time."""
    time = np.arange(seconds * 10) / 10
    pace = np.ones(len(time)) if stop_at is None else np.interp(time - stop_at, [0, 6, 9, 15], [1, 0, 0, 1])
    turning = (yaw_rate(time) if callable(yaw_rate) else yaw_rate) * pace
    place = offset + np.cumsum(speed * pace * np.exp(1j * np.radians(heading + np.cumsum(turning) / 10))) / 10
    longitude = origin[0] + place.real / METRES_PER_DEGREE / np.cos(np.radians(origin[1]))
    signals = {"longitude": (longitude + 180) % 360 - 180, "latitude": origin[1] + place.imag / METRES_PER_DEGREE}
    return Ticks(np.arange(len(time)), signals | {"speed": speed * pace, "yaw_rate": turning})


@pytest.fixture
def drive(tmp_path):
    numbers = itertools.count()
    with Store(tmp_path / "t.db", create=True) as store:

        def record(ticks):
            trip = Trip(f"trip{next(numbers)}", 0.0, last_tick=len(ticks) - 1, closed=True)
            with store.transaction():
                store.append(trip, ticks, recording=None)
                return unusual_places(store, trip)

        record.store = store
        yield record


@pytest.mark.parametrize("origin", [(8.4, 49.0), (179.996, -16.8), (-150.0, 70.0), (-0.003, 0.001)])
def test_a_stop_where_earlier_passes_drove_on(drive, origin):
    for speed, offset in ((11, 4j), (13, -5j + 7), (12, 0)):
        assert drive(road(speed, origin=origin, offset=offset)) == []
    stopping = road(stop_at=30, origin=origin)
    (event,) = drive(stopping)
    assert (event.kind, event.detail) == ("unusual", "slower than on earlier passes")
    assert 300 < event.tick < 360
    assert 390 < event.tick + event.duration * 10 < 480
    assert (
        abs(event.longitude - stopping.signal("longitude")[370]) * np.cos(np.radians(origin[1]))
        < 25 / METRES_PER_DEGREE
    )
    assert drive(road(stop_at=31, origin=origin)) == []  # it has happened before


def test_one_earlier_pass_is_not_enough(drive):
    drive(road())
    assert drive(road(stop_at=30)) == []


def test_other_directions_and_roads_do_not_count(drive):
    for _ in range(3):
        drive(road(heading=180, offset=960))
        drive(road(heading=90, offset=400 - 400j))
        drive(road(offset=45j))
    assert drive(road(stop_at=30)) == []


def test_turning_off_where_others_went_straight_is_another_road(drive):
    for _ in range(3):
        drive(road())
    assert drive(road(yaw_rate=lambda time: 30.0 * ((time > 30) & (time < 33)))) == []


def test_a_swerve_and_speeding_are_named(drive):
    for _ in range(2):
        drive(road())
    (event,) = drive(road(yaw_rate=lambda time: 25 * np.sin((time - 30) * np.pi / 2) * ((time > 30) & (time < 34))))
    assert event.detail.startswith("further")
    assert [event.detail for event in drive(road(25))] == ["faster than on earlier passes"]


def test_earlier_laps_of_the_same_trip_count(drive):
    (event,) = drive(road(yaw_rate=4.0, seconds=400, stop_at=300))
    assert 3000 < event.tick < 3060


def test_a_removed_trip_is_forgotten(drive):
    for _ in range(2):
        drive(road())
    drive.store.db.execute("DELETE FROM trips WHERE id = 'trip0'")
    assert drive(road(stop_at=30)) == []


def test_trips_without_position_or_movement_have_no_places(drive):
    assert drive(Ticks(np.arange(500), {"speed": np.full(500, 10.0)})) == []
    assert drive(Ticks(np.arange(5), {"yaw_rate": np.zeros(5)})) == []
    assert drive(road(speed=0)) == []
    assert drive.store.db["place_data"].count == 0


def laps(seconds):
    """With stops, a long wait and a loss of position."""
    ticks = road(yaw_rate=4.0, seconds=seconds, stop_at=300)
    ticks.signals["speed"][seconds * 4 : seconds * 6] = 0
    ticks.signals["latitude"][seconds * 7 : seconds * 9] = np.nan
    return ticks


@pytest.mark.parametrize("at_once", [1, 2, 7, 150])
def test_blocks_of_any_size_give_the_same(drive, monkeypatch, at_once):
    def outcome():
        events, stored = drive(laps(900)), drive.store.db.execute("SELECT * FROM place_data").fetchall()
        drive.store.db.execute("DELETE FROM trips")
        return events, [row[2:] for row in stored]

    events, stored = outcome()
    assert len(events) > 1
    monkeypatch.setattr("edge_agent.passes.SAMPLES_AT_ONCE", at_once)
    assert outcome() == (events, stored)


def test_memory_does_not_grow_with_the_trip(drive, monkeypatch):
    monkeypatch.setattr("edge_agent.passes.SAMPLES_AT_ONCE", 500)
    monkeypatch.setattr("edge_agent.passes.CELL_ROWS", 4)
    peaks = []
    for seconds in (1500, 9000):
        ticks = laps(seconds)
        drive.store.append(trip := Trip(str(seconds), 0.0, last_tick=len(ticks) - 1), ticks)
        with drive.store.transaction():
            tracemalloc.start()
            unusual_places(drive.store, trip)
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]
