import pytest

from edge_agent.config import Config
from edge_agent.fleet import allowance
from edge_agent.fleet.database import writing
from edge_agent.fleet.schema import trips
from edge_agent.pipeline import Models
from edge_agent.protocol.batch import Batch
from edge_agent.protocol.envelope import pack, receipt_for
from edge_agent.protocol.segments import PackedSegments, SegmentTable
from edge_agent.protocol.trips import Header, Mark, TripPart
from edge_agent.records import Segment
from edge_agent.replay import Recording, replay
from edge_agent.sync.client import ServerError
from tests.fleet.support import MONDAY, assert_holds

TWO_DAYS = 48 * 36_000


@pytest.mark.parametrize("with_one_long_segment", [False, True])
def test_a_few_bytes_cannot_claim_weeks(fleet, with_one_long_segment):
    previous, answers = "", []
    for first in range(0, 3 * TWO_DAYS, TWO_DAYS):
        stop = first + TWO_DAYS
        segments = [Segment(first, stop - 1, 0, 0, 0, 0, 0.0, 0.0, (), True)] * with_one_long_segment
        part = TripPart(
            trip="endless",
            mark=Mark("", stop, False, stop * with_one_long_segment, 0, ""),
            header=None if first else Header(start=MONDAY, clock="gps", revision=1),
            first_tick=first,
            segments=PackedSegments.of(SegmentTable.of(segments)),
        )
        answers.append(fleet.post(body := pack(Batch(source="s", previous=previous, parts=[part]))))
        previous = receipt_for(body)
    assert [answer.status_code for answer in answers] == [200, 200, 429]
    assert "claim 144 hours" in answers[-1].json()["detail"]
    assert fleet.get("trips/endless")["duration"] == 96 * 3600


def test_driving_beyond_the_allowance_waits_and_nothing_is_lost(fleet, car, monkeypatch):
    monkeypatch.setattr(allowance, "HOURS", 0.1)
    monkeypatch.setattr(allowance, "EMPTY_HOURS", 0)
    for closed in (False, False, True):
        car.drive("a", 1000, closed=closed)
        car.sync(fleet)
    car.relabel("a")
    assert car.sync(fleet).trips == {"a"}  # it replaces itself, and counts once
    car.drive("b", 1000)
    with pytest.raises(ServerError, match=r"may upload 0\.1 hours of driving in 30 days"):
        car.sync(fleet)
    assert [trip["id"] for trip in fleet.items("trips")] == ["a"]
    fleet.upload("van", trip := car.store.trip("b"), car.store.timeline(trip), car.store.segments(trip))
    with writing(fleet.engine) as connection:
        connection.execute(trips.update().values(uploaded=trips.c.uploaded - 31 * 86_400))
    assert not car.sync(fleet).rejected
    assert_holds(fleet, car.store)


def test_a_logger_that_writes_every_four_minutes_is_not_taken_for_empty_time(fleet, car, tmp_path, monkeypatch):
    monkeypatch.setattr(allowance, "EMPTY_HOURS", 0)
    (table := tmp_path / "sparse.csv").write_text("time,speed\n" + "".join(f"{240 * row},20\n" for row in range(15)))
    replay(car.store, Recording([table], Config()), Models(Config().models))
    car.sync(fleet)
    assert_holds(fleet, car.store)
