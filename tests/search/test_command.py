import json

import numpy as np
import pytest

from edge_agent.store import Store
from edge_agent.sync import sync_now
from tests.fleet.support import Fleet
from tests.search.trips import TABLE


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("search") / "left@corner.csv"
    path.write_text(TABLE)
    return path


@pytest.fixture(scope="module")
def db(cli, table):
    cli("replay", table, "--db", table.with_suffix(".db"), "--driver", "driver-1")
    return table.with_suffix(".db")


def test_a_result_can_be_given_back_as_an_example(cli, db):
    header, first, *_ = cli("search", "action=left", "--db", db).stdout.splitlines()
    assert header.split() == ["mismatches", "moment", "km/h"]
    moment = first.split()[1]
    [hit] = json.loads(cli("search", "--like", moment, "--db", db, "--top", 1, "--json").stdout)
    assert (hit["time"], hit["distance"], hit["driver"]) == (float(moment.split("@")[1]), 0, "driver-1")
    assert 19 <= hit["time"] <= 23


def test_a_table_as_the_example(cli, db, table):
    for like, earliest, latest in [(table, 19, 24), (f"{table}@17", 17, 17)]:
        hit = json.loads(cli("search", "--like", like, "--db", db, "--json").stdout)[0]
        assert hit["distance"] == 0
        assert earliest <= hit["time"] <= latest


def test_filters_and_no_results(cli, db):
    options = ["--driver", "driver-1", "--since", "1970-01-01", "--max-speed", "20km/h"]
    assert json.loads(cli("search", "action=left", "--db", db, "--json", *options).stdout)
    too_fast = cli("search", "action=left", "--db", db, "--min-speed", "30").stdout
    assert too_fast == "No moment matches at 108 km/h (30 m/s) or faster.\n"
    assert cli("search", "attention=person", "--db", db).stdout == "No moment matches.\n"


def test_the_table_says_what_results_lack(cli, db, tmp_path):
    with Fleet(tmp_path / "fleet") as fleet:
        sync_now(db, fleet.config("van & co"))
        token = {"EDGE_AGENT_TOKEN": fleet.token(user="reader")}
        for place in (["--db", db], ["--server", fleet.url]):
            _, *rows, last = cli("search", "action=left", "attention=person", *place, env=token).stdout.splitlines()
            assert {row.split("  ")[-1] for row in rows} == {"no camera"}
            assert last.startswith("None of these has everything")
            _, *rows = cli("search", "action=straight", "then", "action=left", *place, env=token).stdout.splitlines()
            assert " no " not in rows[0]
            assert rows[-1].endswith("no left")


def test_local_search_needs_none_of_the_fleet_libraries(cli, db):
    imports = cli("search", "action=left", "--db", db, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "edge_agent.search.local" in imports
    assert not any(f" {name}\n" in imports for name in ("faiss", "sqlalchemy", "fastapi", "onnxruntime"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give either a QUERY"),
        (["intention=lft_turn"], "did you mean intention=left_turn"),
        (["--like", "nothing.csv"], "neither a file nor TRIP@SECONDS"),
        (["--like", "nothing.csv@12"], "neither a file nor TRIP@SECONDS"),
        (["action=left", "--server", "http://127.0.0.1"], "either --db FILE or --server URL"),
        (["action=left", "--area", "35,139,36,140"], "area south"),
    ],
)
def test_bad_input(cli, db, arguments, message):
    assert message in cli("search", *arguments, "--db", db, ok=False).stderr


def test_the_prius_really_turns_left_at_ten_different_moments(cli, data, tmp_path):
    db = tmp_path / "prius.db"
    cli("replay", "--each", *sorted((data / "drives" / "prius").iterdir()), "--db", db)
    with Fleet(tmp_path / "fleet") as fleet, Store(db) as store:
        sync_now(db, fleet.config("prius"))
        token = {"EDGE_AGENT_TOKEN": fleet.token(user="reader")}
        for place in (["--db", db], ["--server", fleet.url]):
            hits = json.loads(cli("search", "intention=left_turn", *place, "--json", env=token).stdout)
            assert len(hits) == 10
            assert np.diff(sorted(hit["time"] for hit in hits)).min() > 10
            for hit in hits:
                trip = store.trip(hit["trip"])
                first = round((hit["time"] - trip.start) * 10)
                assert np.nansum(store.ticks(trip, first, first + 49).signal("yaw_rate")) / 10 > 30
