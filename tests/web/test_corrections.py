"""Where a corrected label shows: search, exports, sync and training."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.config import Config, ModelsConfig
from edge_agent.pipeline import Models
from edge_agent.records import Ticks
from edge_agent.replay import Recording, replay
from edge_agent.store import Store
from edge_agent.store.corrections import Correction, add_correction, corrected_ticks, remove_correction
from edge_agent.training.drives import attention_targets, load_drives
from edge_agent.training.infer import mixture
from edge_agent.vocabulary import ATTENTIONS, INTENTIONS, MISSING
from tests.fleet.support import Fleet
from tests.web.support import SLOW, TRAFFIC, first_run

MERGE, CAR = INTENTIONS.index("right_merge"), ATTENTIONS.index("car")


def correct(database, trip, kind, first, last, code, name="one"):
    with Store(database) as store, store.transaction():
        add_correction(store.db, trip, Correction(name, kind, first, last, code))


@given(
    st.dictionaries(st.integers(0, 60), st.integers(MISSING, 7), min_size=1),
    st.lists(st.tuples(st.integers(0, 60), st.integers(0, 20), st.integers(0, 7))),
)
def test_the_latest_correction_counts_and_gaps_stay(labels, spans):
    numbers = sorted(labels)
    ticks = Ticks(np.array(numbers), labels={"intention": np.array([labels[tick] for tick in numbers])})
    corrections = [Correction("", "intention", first, first + length, code) for first, length, code in spans]
    expected = dict(labels)
    for first, length, code in spans:
        expected |= {tick: code for tick in numbers if first <= tick <= first + length and labels[tick] != MISSING}
    assert corrected_ticks(ticks, corrections).label("intention").tolist() == [expected[tick] for tick in numbers]


def test_search_and_export_see_a_correction_until_it_is_undone(cli, database):
    correct(database, SLOW, "intention", 1000, 1049, MERGE)
    best = cli("search", "intention=right_merge", "--db", database, "--top", 1).stdout.splitlines()[1].split()
    assert best[:2] == ["0", f"{SLOW}@1767600100.0"]
    assert cli("export", "ticks", "--db", database, "--trip", SLOW).stdout.count("right_merge") == 50
    with Store(database) as store:
        assert store.db.execute("SELECT * FROM corrections").fetchall() == [
            (SLOW, "intention", "right_merge", 1000, 1049)
        ]
        remove_correction(store.db, SLOW, "one")
        assert MERGE not in store.timeline(store.trip(SLOW)).intention


def test_a_correction_in_the_vehicle_reaches_the_fleet(database, tmp_path):
    from edge_agent.sync import sync_now

    with Fleet(tmp_path / "fleet") as fleet:
        sync_now(database, fleet.config())
        correct(database, SLOW, "intention", 1000, 1049, MERGE)
        sync_now(database, fleet.config())
        (best,) = fleet.get("search", query="intention=right_merge", top=1)
    assert (best["trip"], best["distance"]) == (SLOW, 0)


def test_corrections_outlive_another_replay_and_relabelling(cli, tmp_path):
    table, models = tmp_path / "drive.csv", Models(ModelsConfig())
    table.write_text("time,speed,yaw_rate\n" + "".join(f"{tick / 10},10,0\n" for tick in range(200)))
    with Store(tmp_path / "agent.db", create=True) as store:
        (trip,) = replay(store, Recording([table], Config()), models).trips
        correct(store.path, trip.id, "action", 50, 99, 0)
        assert replay(store, Recording([table], Config(driver="driver-1")), models).change == "replaced"
        cli("relabel", "--db", store.path)
        assert (store.ticks(trip).label("action") == 0).sum() == 50
        remove_correction(store.db, trip.id, "one")
        assert not (store.ticks(trip).label("action") == 0).any()


def test_only_corrections_are_training_targets(database):
    first, last = first_run(database, TRAFFIC, "attention", CAR)
    correct(database, SLOW, "intention", 1000, 1049, MERGE)
    correct(database, TRAFFIC, "attention", first, last, CAR)
    drives = {drive.name.partition("#")[2]: drive for drive in load_drives([database])}
    assert {name: list(drive.targets) for name, drive in drives.items() if drive.targets} == {
        SLOW: ["intention"],
        TRAFFIC: ["attention"],
    }
    assert np.flatnonzero(~np.isnan(drives[SLOW].targets["intention"])).tolist() == list(range(1000, 1050))
    objects, targets = drives[TRAFFIC].ticks.objects, attention_targets(drives[TRAFFIC])
    inside = (objects["tick"] >= first) & (objects["tick"] <= last)
    assert np.array_equal(~np.isnan(targets), inside)
    chosen = objects[targets == 1]
    assert set(chosen["category"]) == {CAR}
    assert chosen["tick"].tolist() == sorted(set(objects["tick"][inside & (objects["category"] == CAR)]))


def test_training_examples_hold_the_corrections_of_every_trip(database):
    for trip in (SLOW, "quick", TRAFFIC):  # one of which would be held out
        correct(database, trip, "intention", 1000, 1049, MERGE)
    correct(database, TRAFFIC, "attention", *first_run(database, TRAFFIC, "attention", CAR), CAR)
    sets = [one for one in mixture.gather([database], [], None, 1, 0).sets if not one.name.startswith("simulated")]
    examples = [example for one in sets for example in one.examples]
    assert sum((example.intention == MERGE).any() for example in examples) >= 3
    assert any(example.cells and np.nanmax(example.cells.attention, initial=0) > 0 for example in examples)
