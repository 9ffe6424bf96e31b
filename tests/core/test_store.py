import io
import sqlite3
from dataclasses import replace

import numpy as np
import pytest

from edge_agent.behavior.segments import segment
from edge_agent.errors import UserError
from edge_agent.export.tables import write_events, write_ticks
from edge_agent.recorder import close_interrupted_trips
from edge_agent.records import OBJECT, Event, Ticks, Trip
from edge_agent.store import Store
from edge_agent.vocabulary import MISSING

TRIP = Trip("a1", start=1.7e9, last_tick=9)
TICKS = Ticks(
    np.array([0, 1, 2, 3, 8, 9]),
    {"speed": np.array([1.25, np.nan, 3, 4, 5, 6]), "=lka": np.array([np.nan, 1, 1, 2.5, np.nan, 0])},
    {
        "color": np.array([0x00FF10, MISSING, 1, 1, 1, 1]),
        "action": np.array([4, 4, 4, 2, 2, 2]),
        "intention": np.array([0, 0, 1, 1, 1, 1]),
    },
    np.array([(2, 7, 3, 0.1, 0.2, 0.3, 0.4, 0.9, np.nan, 0.5)] * 2, OBJECT),
)


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "x.db", create=True) as store:
        store.append(replace(TRIP, last_tick=1), TICKS[:2])
        store.append(TRIP, TICKS[2:], events=[Event(3, "unusual", detail="=1+1")])
        yield store


def test_ticks_come_back_as_they_went_in(store):
    stored = store.ticks(TRIP)
    for name in ("speed", "=lka", "brake"):
        np.testing.assert_array_equal(stored.signal(name), TICKS.signal(name))
    for kind in ("color", "action", "intention", "attention"):
        np.testing.assert_array_equal(stored.label(kind), TICKS.label(kind))
    for name in OBJECT.names:
        np.testing.assert_array_equal(stored.objects[name], TICKS.objects[name])
    assert store.timeline(TRIP).action.tolist() == [4, 4, MISSING, MISSING, 2]


def test_plain_sql_sees_names_and_units(store):
    sql = sqlite3.connect(store.path).execute
    assert sql("PRAGMA user_version").fetchone() == (1,)
    first = sql("SELECT trip, time, speed, color, action, intention, attention FROM ticks").fetchone()
    assert first == ("a1", 1.7e9, 1.25, "#00ff10", "straight_cruise", "following", None)
    runs = sql("SELECT label, duration FROM labels WHERE kind = 'action' ORDER BY time").fetchall()
    assert runs == [("straight_cruise", 0.3), ("left_brake", 0.1), ("left_brake", 0.2)]


def test_a_failed_transaction_stores_nothing(store):
    def fail():
        with store.transaction():
            store.append(Trip("b2", 0), TICKS)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert store.trips() == [TRIP]


def test_an_interrupted_trip_is_closed_with_its_segments(store):
    close_interrupted_trips(store)
    assert store.trip("a").closed
    assert store.segments(TRIP) == segment(TICKS)


def test_a_newer_schema_is_refused(store):
    store.db.execute("PRAGMA user_version = 99")
    with pytest.raises(UserError, match="upgrade"):
        Store(store.path)


def test_users_text_is_no_formula_in_a_spreadsheet(store):
    out = io.StringIO()
    write_ticks(out, [(TRIP, TICKS)], store.extra_signals())
    write_events(out, [(TRIP, store.events(TRIP))])
    assert ",'=lka," in out.getvalue()
    assert ",'=1+1" in out.getvalue()


def test_listing_trips_does_not_wait_for_pydantic_to_load(cli, store):
    listed = cli("trips", "--db", store.path, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert TRIP.id in listed.stdout
    assert "edge_agent.store" in listed.stderr
    assert "pydantic" not in listed.stderr
