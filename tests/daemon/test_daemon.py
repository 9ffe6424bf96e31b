import json
import sqlite3

from edge_agent.simulation import rig
from edge_agent.store import Store
from edge_agent.vehicles import load_profile
from tests.core.drives import export
from tests.daemon.bench import daemon, drive, driving, steady_daemon
from tests.waiting import wait_for


def stored_ticks(folder):
    with Store(folder / "agent.db") as store:
        return sum(len(store.ticks(trip)) for trip in store.trips())


def test_a_raw_recording_replays_to_the_same_ticks(cli, tmp_path, ports):
    with steady_daemon(tmp_path, rig.configuration("toyota_rav4", *ports) + "[raw]\nquota_mb = 1\n", devices=3):
        drive(tmp_path, ports, 14)
    parts = list((tmp_path / "raw").iterdir())
    assert len(parts) > 1
    cli("replay", *parts, "--db", tmp_path / "again.db")
    live, again = (export(cli, "ticks", tmp_path / name) for name in ("agent.db", "again.db"))
    assert len(live) > 130
    assert [row | {"trip": ""} for row in live[:130]] == [row | {"trip": ""} for row in again[:130]]
    (trip,) = json.loads(cli("trips", "--db", tmp_path / "agent.db", "--json").stdout)
    assert (trip["closed"], trip["clock"], trip["vehicle"]) == (True, "gps", load_profile("toyota_rav4").name)


def test_a_trip_cut_off_by_a_kill_is_closed_at_the_next_start(cli, tmp_path, ports):
    configuration = rig.configuration("toyota_rav4", *ports)
    with daemon(tmp_path, configuration, devices=3) as process:
        with driving(ports):
            wait_for(lambda: stored_ticks(tmp_path) > 25)
        assert "another `edge-agent run`" in cli("run", "--config", tmp_path / "agent.toml", ok=False).stderr
        process.kill()
        process.wait()
    with daemon(tmp_path, configuration, devices=3), Store(tmp_path / "agent.db") as store:
        (trip,) = store.trips()
        assert trip.closed
        assert store.segments(trip)[-1].last_tick == trip.last_tick


def test_a_missing_device_and_a_locked_database_lose_no_tick(tmp_path, ports):
    configuration = rig.configuration("toyota_rav4", *ports).replace(ports[1].path, str(tmp_path / "unplugged"))
    with steady_daemon(tmp_path, configuration, devices=2):
        analyst = sqlite3.connect(tmp_path / "agent.db")
        analyst.execute("BEGIN IMMEDIATE")
        drive(tmp_path, ports, 4)
        analyst.close()
    assert stored_ticks(tmp_path) >= 40
    assert (tmp_path / "agent.log").read_text().count("GPS: ") == 1


def test_a_configuration_without_devices_says_so(cli, tmp_path):
    (tmp_path / "agent.toml").write_text("")
    assert "nothing to record" in cli("run", "--config", tmp_path / "agent.toml", ok=False).stderr
