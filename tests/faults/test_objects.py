import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from edge_agent.behavior.infer.mask import semantic_mask
from edge_agent.errors import UserError
from edge_agent.records import OBJECT, Ticks, Trip
from edge_agent.store import Store, objects, pruning
from edge_agent.store.rescue import rescue
from tests.faults.test_rescue import SECTOR, overwrite
from tools.soak import traffic

TRIP = Trip("a1", start=1.7e9, last_tick=2999, closed=True)


@pytest.fixture(scope="module")
def city():
    random = np.random.default_rng(0)
    seen = np.concatenate(list(traffic(1500, 15, random)))
    seen["attention"] = random.random(len(seen))
    for name, scale in objects.SCALES.items():
        seen[name] = np.rint(seen[name] * scale) / scale
    return Ticks(np.arange(3000), objects=seen)


@pytest.fixture
def store(tmp_path, city):
    with Store(tmp_path / "agent.db", create=True) as store:
        with store.transaction():
            for first in range(0, len(city), 10):
                store.append(TRIP, city[first : first + 10])
        yield store


def assert_same(found, expected):
    for name in OBJECT.names:
        np.testing.assert_array_equal(found[name], expected[name])


def test_city_traffic_takes_under_two_megabytes_an_hour(store, city):
    query = "SELECT count(*), sum(length(data)) FROM object_blocks WHERE tick < 2700"
    blocks, size = store.db.execute(query).fetchone()
    assert blocks == 9
    assert size / 2700 * 36_000 < 2e6
    assert_same(store.ticks(TRIP).objects, city.objects)


@pytest.mark.parametrize("seed", range(10))
def test_any_objects_come_back_in_order_however_they_were_committed(tmp_path, seed):
    random = np.random.default_rng(seed)
    seen = np.zeros(random.choice([1, 5, 400]), OBJECT)
    seen["tick"] = np.sort(random.integers(0, 1500, len(seen)) * 2)
    seen["track"] = random.choice([0, 1, 2, -7, 2**32, 10**15], len(seen))
    seen["category"] = random.integers(8, size=len(seen))
    for name in objects.SCALES:
        seen[name] = random.choice([np.nan, -3, 0, 0.5, 1, 40_000], len(seen))
    ticks = Ticks(np.arange(3000), objects=seen)
    with Store(tmp_path / "agent.db", create=True) as store:
        for numbers in np.split(ticks.numbers, np.sort(random.choice(np.arange(1, 3000), seed * 3, replace=False))):
            store.append(TRIP, ticks[numbers[0] : numbers[-1] + 1])
        assert_same(store.ticks(TRIP).objects, seen)
        for first, last in np.sort(random.integers(0, 3000, (10, 2))).tolist():
            assert_same(store.ticks(TRIP, first, last).objects, ticks[first : last + 1].objects)


def test_rounding_is_as_documented_and_leaves_the_semantic_mask_as_it_was():
    for seen in traffic(300, 15, np.random.default_rng(1)):
        seen["distance"] = np.arange(len(seen)) + 0.123
        stored = objects.unpack(objects.pack(seen))
        np.testing.assert_array_equal(semantic_mask(stored), semantic_mask(seen))
        for name, error in {"x1": 0.001, "y1": 0.001, "x2": 0.001, "y2": 0.001, "distance": 0.05}.items():
            assert np.abs(stored[name] - seen[name]).max() <= error


def test_pruning_keeps_the_objects_of_kept_moments_and_no_others(store, city):
    pruning.prune(store, TRIP, (0, 2999), [(-50, 20), (295, 610), (640, 650), (2985, 3100)])
    kept = Ticks.join([city[:21], city[295:611], city[640:651], city[2985:]])
    assert_same(store.ticks(TRIP).objects, kept.objects)


def test_a_bad_sector_costs_few_objects_and_changes_none(store, city, tmp_path):
    store.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    sound, kept = store.path.read_bytes(), []
    for start in range(len(sound) // 3 // SECTOR * SECTOR, len(sound), 5 * SECTOR):
        (damaged := tmp_path / f"damaged-{start}").write_bytes(sound)
        overwrite(damaged, start)
        with Store(tmp_path / f"new-{start}", create=True) as new:
            list(rescue(new, damaged))
            found = new.ticks(TRIP).objects
        assert_same(found, city.objects[np.isin(city.objects["tick"], found["tick"])])
        kept.append(len(found) / len(city.objects))
    assert 0.8 <= np.median(kept) < 1


@pytest.mark.parametrize("garbage", ["substr(data, 1, 99)", "7"])
def test_a_garbled_block_is_left_out_with_a_warning(store, city, caplog, garbage):
    store.db.execute(f"UPDATE object_blocks SET data = {garbage} WHERE tick = 300")
    assert_same(store.ticks(TRIP).objects, Ticks.join([city[:300], city[600:]]).objects)
    assert "objects from 30.0 s into a trip are damaged" in caplog.text


def test_relabelling_replaces_the_objects(store, city):
    store.relabel(TRIP, replace(city, objects=city[:10].objects), [], {})
    assert_same(store.ticks(TRIP).objects, city[:10].objects)


def test_a_database_with_a_row_for_each_object_is_refused(store):
    with closing(sqlite3.connect(store.path)) as db:
        db.execute("ALTER TABLE object_blocks RENAME TO object_data")
    with pytest.raises(UserError, match="pre-release"):
        Store(store.path)
