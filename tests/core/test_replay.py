import gzip
import json
import sqlite3
import weakref

import numpy as np
import pytest

from edge_agent import replay
from edge_agent.config import Config
from edge_agent.errors import UserError
from edge_agent.pipeline import Models
from edge_agent.store import Store
from edge_agent.store.corrections import Correction, add_correction
from edge_agent.store.outbox import Outbox
from tests.core.drives import column, export, write_town_table

NINE = "accelerator brake steering_angle wheel_speed speed engine_speed accel_long accel_lat yaw_rate"


def trips(cli, db):
    return json.loads(cli("trips", "--db", db, "--json").stdout)


def assert_matches_toyota_reference(rows, data, shift=0.0):
    reference = np.genfromtxt(data / "can/toyota_rav4/reference.csv.gz", delimiter=",", names=True)
    for name, tolerance in (("wheel_speed", 0.15), ("steering_angle", 0.5)):
        known = reference[~np.isnan(reference[name])]
        error = column(rows, name) - np.interp(column(rows, "time") + shift, known["time"], known[name])
        assert np.sqrt(np.nanmean(error**2)) < tolerance, name


def test_the_toyota_recording_gives_complete_ticks(cli, data, tmp_path):
    folder, db = data / "can/toyota_rav4", tmp_path / "x.db"
    cli("replay", folder / "can.log.gz", folder / "gps.nmea", "--vehicle", "toyota_rav4", "--db", db)
    rows = export(cli, "ticks", db)
    wanted = [*NINE.split(), "latitude", "longitude", "color", "action", "intention"]
    assert 595 <= sum(all(row[name] for name in wanted) for row in rows) <= len(rows) <= 605
    assert {row["attention"] for row in rows} == {""}
    assert_matches_toyota_reference(rows, data)


def test_a_replay_with_a_forgotten_file_replaces_the_one_without(cli, tmp_path):
    car, other, db = (
        write_town_table(tmp_path / "a.csv", 20),
        write_town_table(tmp_path / "b.csv", 9),
        tmp_path / "x.db",
    )
    cli("replay", car, other, "--each", "--driver", "driver-1", "--db", db)
    start = float(export(cli, "ticks", db)[0]["time"])
    (radar := tmp_path / "radar.csv").write_text(f"time,lead_distance\n{start + 1},30\n{start + 2},31\n")
    assert "replaced" in cli("replay", car, radar, "--db", db).stdout
    assert sorted((round(trip["duration"]), trip["driver"]) for trip in trips(cli, db)) == [
        (9, "driver-1"),
        (20, "driver-1"),
    ]
    assert "31.0" in {row["lead_distance"] for row in export(cli, "ticks", db)}
    assert "unchanged" in cli("replay", radar, car, "--db", db).stdout
    assert "already stored, together with radar.csv" in cli("replay", car, "--db", db, ok=False).stderr
    assert "replaced" in cli("replay", car, "--replace", "--db", db).stdout
    assert len(trips(cli, db)) == 2
    assert {row["lead_distance"] for row in export(cli, "ticks", db)} == {""}


@pytest.mark.parametrize("loss", ["together with b.csv", "different drivers", "corrections", "uploaded"])
def test_files_are_not_regrouped_if_that_would_lose_something(tmp_path, loss):
    a, b, c = (tmp_path / f"{name}.csv" for name in "abc")
    for day, table in enumerate((a, b, c)):
        table.write_text(f"time,speed\n{day * 86_400},5\n{day * 86_400 + 1},6\n")
    models = Models(Config().models)
    with Store(tmp_path / "x.db", create=True) as store:

        def add(*paths, driver=None, **options):
            return replay.replay(store, replay.Recording(paths, Config(driver=driver)), models, **options).trips

        first = add(a, b)[0] if loss.startswith("together") else add(a, driver="driver-1")[0]
        add(c, driver="driver-2" if loss == "different drivers" else first.driver)
        if loss == "corrections":
            add_correction(store.db, first.id, Correction("one", "intention", 0, 4, 1))
        if loss == "uploaded":
            Outbox(store).acknowledge("receipt", {first.id: ("", 1, 1, 1, 0, "")}, [], [])
        before = store.trips()
        with pytest.raises(UserError, match=f"a.csv: is already stored.*{loss}.*--replace"):
            add(a, c)
        assert store.trips() == before
        replaced = add(a, c, replace_others=True)
        assert store.trips() == replaced
        assert [trip.driver for trip in replaced] == [None if loss == "different drivers" else first.driver] * 2


def test_replaying_again_changes_nothing_after_one_of_its_trips_got_another_driver(cli, tmp_path):
    (table := tmp_path / "a.csv").write_text("time,speed\n0,5\n1,6\n86400,5\n86401,6\n")
    cli("replay", table, "--driver", "driver-1", "--db", db := tmp_path / "x.db")
    with Store(db) as store:
        store.db.execute("UPDATE trips SET driver = 'driver-2' WHERE start > 0")
    assert "unchanged" in cli("replay", table, "--db", db).stdout
    assert sorted(trip["driver"] for trip in trips(cli, db)) == ["driver-1", "driver-2"]


def test_a_recording_is_known_by_its_content(cli, tmp_path):
    plain, db = write_town_table(tmp_path / "a.csv", 20), tmp_path / "x.db"
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress(plain.read_bytes()))
    assert "added" in cli("replay", plain, "--db", db).stdout
    (first,) = trips(cli, db)
    assert "unchanged" in cli("replay", tmp_path / "b.csv.gz", "--db", db).stdout
    assert "replaced" in cli("replay", plain, "--db", db, "--offset", "a.csv=100").stdout
    (second,) = trips(cli, db)
    assert (second["id"], second["revision"], second["start"]) == (first["id"], 2, 100)
    assert len(export(cli, "ticks", db)) == first["last_tick"] + 1


def test_replaying_again_keeps_the_driver_unless_another_is_named(cli, tmp_path):
    table, db = write_town_table(tmp_path / "a.csv", 20), tmp_path / "x.db"
    cli("replay", table, "--db", db, "--driver", "driver-1")
    assert "unchanged" in cli("replay", table, "--db", db).stdout
    assert "replaced" in cli("replay", table, "--db", db, "--offset", "a.csv=100").stdout
    assert trips(cli, db)[0]["driver"] == "driver-1"
    cli("replay", table, "--db", db, "--driver", "driver-2")
    assert trips(cli, db)[0]["driver"] == "driver-2"


def test_overlapping_files_are_refused_and_each_takes_them(cli, tmp_path):
    files, db = [write_town_table(tmp_path / f"{seed}.csv", 20, seed) for seed in (1, 2)], tmp_path / "x.db"
    assert "--each" in cli("replay", *files, "--db", db, ok=False).stderr
    assert trips(cli, db) == []
    cli("replay", *files, "--db", db, "--each")
    assert len(trips(cli, db)) == 2


def test_parts_and_streams_give_the_same_as_one_file(cli, tmp_path):
    pedals, motion = ["accelerator", "brake"], ["speed", "yaw_rate"]
    whole = write_town_table(tmp_path / "whole.csv", 30, columns=pedals + motion)
    other_clock = write_town_table(tmp_path / "pedals.csv", 30, start=5000, columns=pedals)
    header, *lines = write_town_table(tmp_path / "motion.csv", 30, columns=motion).read_text().splitlines()
    for name, part in (("early.csv", lines[:125]), ("late.csv", lines[125:])):
        (tmp_path / name).write_text("\n".join([header, *part]) + "\n")
    files = [tmp_path / "late.csv", other_clock, tmp_path / "early.csv"]
    assert "--offset pedals.csv=-5000" in cli("replay", *files, "--db", tmp_path / "apart.db").stderr
    cli("replay", *files, "--db", tmp_path / "parts.db", "--offset", "pedals.csv=-5000")
    cli("replay", whole, "--db", tmp_path / "whole.db")
    parts, one = (
        [row | {"trip": ""} for row in export(cli, "ticks", tmp_path / db)] for db in ("parts.db", "whole.db")
    )
    assert parts == one


def test_many_parts_are_opened_one_after_another(tmp_path, monkeypatch):
    whole = write_town_table(tmp_path / "whole.csv", 30)
    header, *lines = whole.read_text().splitlines()
    parts = [tmp_path / f"part{number}.csv" for number in range(12)]
    for number, part in enumerate(parts):
        part.write_text("\n".join([header, *lines[25 * number : 25 * number + 25 + (number == 11)]]) + "\n")
    (empty := tmp_path / "just_begun.csv").touch()
    readers, counts, read_file = weakref.WeakSet(), [], replay.read_file

    def counting(*arguments):
        readers.add(reader := read_file(*arguments))
        counts.append(sum(one.gi_frame is not None for one in readers))
        return reader

    monkeypatch.setattr(replay, "read_file", counting)
    ((_, joined),) = replay.label_recording([empty, *reversed(parts)], Config())
    assert max(counts) <= 2
    ((_, single),) = replay.label_recording([whole], Config())
    np.testing.assert_equal((joined.signals, joined.labels), (single.signals, single.labels))


def test_each_goes_on_after_a_bad_file(cli, tmp_path):
    (bad := tmp_path / "bad.csv").write_text("time,speed\n0,fast\n")
    good, db = write_town_table(tmp_path / "good.csv", 5), tmp_path / "x.db"
    assert "bad.csv, line 2" in cli("replay", bad, good, "--each", "--db", db, ok=False).stderr
    assert len(trips(cli, db)) == 1


def test_exported_ticks_replay(cli, tmp_path):
    cli("replay", write_town_table(tmp_path / "a.csv", 60, start=1.7e9), "--db", tmp_path / "a.db")
    cli("export", "ticks", "--db", tmp_path / "a.db", "--output", tmp_path / "ticks.csv")
    cli("replay", tmp_path / "ticks.csv", "--db", tmp_path / "b.db")
    before, after = export(cli, "ticks", tmp_path / "a.db"), export(cli, "ticks", tmp_path / "b.db")
    for name in ("time", *NINE.split()):
        np.testing.assert_array_equal(column(before, name), column(after, name))


def test_a_cut_archive_keeps_its_good_part(cli, tmp_path):
    packed = gzip.compress(write_town_table(tmp_path / "a.csv", 60).read_bytes())
    (tmp_path / "cut.csv.gz").write_bytes(packed[: len(packed) // 2])
    assert "cut" in cli("replay", tmp_path / "cut.csv.gz", "--db", tmp_path / "x.db").stderr
    assert 200 < len(export(cli, "ticks", tmp_path / "x.db")) < 400


@pytest.mark.parametrize(
    ("name", "content"), [("empty.csv", b""), ("fake.csv.gz", b"time,speed\n"), ("noise.bin", bytes(range(256)) * 9)]
)
def test_a_bad_file_is_named(cli, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert name in cli("replay", tmp_path / name, "--db", tmp_path / "x.db", ok=False).stderr


def test_another_programs_database_is_left_alone(cli, tmp_path):
    with sqlite3.connect(tmp_path / "other.db") as other:
        other.execute("CREATE TABLE notes (text)")
    before = (tmp_path / "other.db").read_bytes()
    failure = cli("replay", write_town_table(tmp_path / "a.csv", 5), "--db", tmp_path / "other.db", ok=False)
    assert "not an edge-agent database" in failure.stderr
    assert (tmp_path / "other.db").read_bytes() == before


def test_export_never_overwrites_the_database_or_leaves_half_a_file(cli, tmp_path):
    db, output = tmp_path / "x.db", tmp_path / "out.csv"
    cli("replay", write_town_table(tmp_path / "a.csv", 5), "--db", db)
    cli("export", "ticks", "--db", db, "--output", db, ok=False)
    output.write_text("earlier")
    assert "no trip 'zz'" in cli("export", "ticks", "--db", db, "--trip", "zz", "-o", output, ok=False).stderr
    assert output.read_text() == "earlier"
    assert len(export(cli, "segments", db, "--trip", trips(cli, db)[0]["id"][:6])) >= 1
