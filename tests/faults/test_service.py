"""The real daemon, as systemd and a user meet it."""

import json
import re
import signal
import socket
import time
from datetime import datetime, timezone

import httpx
import numpy as np
import pytest

from edge_agent.config.serial import GpsConfig
from edge_agent.daemon.readers import Inbox, Reader
from edge_agent.simulation import rig
from edge_agent.sources.inputs import make_device
from edge_agent.store import Store
from tests.camera import networks
from tests.camera.road import Road, write_video
from tests.camera.test_commands import camera_section
from tests.daemon.bench import daemon, drive, driving, recorded, report, steady_daemon
from tests.faults.support import assert_whole
from tests.waiting import wait_for


def sync_section(fleet):
    return f'[sync]\nserver = "{fleet.url}"\ntoken_file = "{fleet.config().token_file}"\n'


def files(folder):
    return {path.name: (path.stat().st_size, path.stat().st_mtime_ns) for path in folder.glob("agent.db*")}


def test_a_parked_agent_feeds_the_watchdog_and_writes_nothing(cli, tmp_path, ports, fleet, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("")
        manager.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", "@" + manager.getsockname()[1:].decode())
        monkeypatch.setenv("WATCHDOG_USEC", "1000000")
        configuration = rig.configuration("toyota_rav4", *ports) + sync_section(fleet) + "interval = 0.1\n"
        with daemon(tmp_path, configuration, devices=3) as process:
            assert manager.recv(999) == b"READY=1"

            def turns(count):
                for _ in range(count):
                    ports[1].send(rig.nmea_sentences(datetime.now(timezone.utc).timestamp(), 49, 8, 0.1, 0))
                    while manager.recv(999) != b"WATCHDOG=1":
                        pass

            while (fleet.items("vehicles")[0]["devices"] or {}).get(f"CAN {ports[0].path}") != "ok":
                turns(1)
            turns(6)
            before = files(tmp_path)
            turns(6)
            assert files(tmp_path) == before
            assert cli("status", env={"EDGE_AGENT_CONFIG": str(tmp_path / "agent.toml")}).stdout.startswith("Parked")
            process.send_signal(signal.SIGSTOP)
            assert "does not answer" in cli("status", "--config", tmp_path / "agent.toml", ok=False).stdout
            process.send_signal(signal.SIGCONT)
            process.terminate()
            while manager.recv(999) != b"STOPPING=1":
                pass
            assert process.wait(60) == 0


@pytest.mark.parametrize("end", ["ignition-off", "SIGTERM"])
def test_the_end_of_a_drive_closes_the_trip_and_syncs(tmp_path, ports, fleet, monkeypatch, end):
    monkeypatch.setenv("RUNTIME_DIRECTORY", str(tmp_path))
    configuration = rig.configuration("toyota_rav4", ports[0], ports[1]) + sync_section(fleet) + "interval = 3600\n"
    if end == "ignition-off":
        configuration += "[parking]\npower_off_after = 3\n"
    with daemon(tmp_path, configuration, devices=2) as process:
        drive(tmp_path, ports, 2)
        if end == "SIGTERM":
            process.terminate()
            assert process.wait(60) == 0
        else:
            wait_for((tmp_path / "power-off").exists)
        assert [trip["closed"] for trip in fleet.items("trips")] == [True]


def test_however_long_a_device_was_away_it_is_tried_again_within_two_seconds(tmp_path, monkeypatch):
    config, waits = GpsConfig(port=str(tmp_path / "absent")), []
    reader = Reader("GPS", config, make_device(config, None), Inbox(["GPS"]))
    monkeypatch.setattr(reader.stopping, "wait", waits.append)
    monkeypatch.setattr(reader.stopping, "is_set", lambda: len(waits) == 50)
    reader.run()
    assert waits[0] < waits[-1] == max(waits) <= 2


@pytest.mark.parametrize("device", range(3), ids=["CAN", "GPS", "IMU"])
def test_a_device_that_goes_away_is_reopened_by_its_stable_path(cli, tmp_path, ports, device):
    link, first = tmp_path / "by-id", rig.Port()
    link.symlink_to(first.path)
    name = (f"CAN {link}", "GPS", "IMU")[device]
    configuration = rig.configuration("toyota_rav4", *ports).replace(f'"{ports[device].path}"', f'"{link}"')
    with daemon(tmp_path, configuration, devices=3), driving(ports):
        link.unlink()
        first.close()
        wait_for(lambda: recorded(tmp_path) > 4)
        shown = cli("status", "--config", tmp_path / "agent.toml", ok=False).stdout
        assert re.search(rf"^fail  {name} .*plug", shown, re.MULTILINE), shown
        link.symlink_to(ports[device].path)
        wait_for(lambda: report(tmp_path)["inputs"][name]["rates"] and report(tmp_path)["parts"][name] == "ok")
        assert " Hz" in cli("status", "--config", tmp_path / "agent.toml").stdout
    with Store(tmp_path / "agent.db") as store:
        assert f"{name} gave no data" in [event.detail for event in store.events(store.trips()[0])]
    assert (tmp_path / "agent.log").read_text().count(f"{name}: ") <= 6


def test_a_stall_of_the_whole_daemon_is_a_gap_that_blames_no_device(tmp_path, ports):
    with daemon(tmp_path, rig.configuration("toyota_rav4", *ports), devices=3) as process, driving(ports):
        wait_for(lambda: recorded(tmp_path) > 2)
        process.send_signal(signal.SIGSTOP)
        time.sleep(4)
        process.send_signal(signal.SIGCONT)
        wait_for(lambda: recorded(tmp_path) > 8)
    with Store(tmp_path / "agent.db") as store:
        gaps = [event for event in store.events(store.trips()[0]) if event.kind == "gap"]
    assert {gap.detail for gap in gaps} == {"the computer stalled"}
    assert max(gap.duration for gap in gaps) >= 3.9
    assert "the computer stalled for" in (tmp_path / "agent.log").read_text()


def test_on_a_read_only_disk_the_display_works_and_logging_resumes(tmp_path, ports, disk):
    disk.remount("ro")
    configuration = f'database = "{disk.database}"\n{rig.configuration("toyota_rav4", *ports)}[display]\nport = 0\n'
    with steady_daemon(tmp_path, configuration, devices=3), driving(ports):
        wait_for(lambda: "http://" in (tmp_path / "agent.log").read_text())
        url = re.search(r"http://[\d.:]+", (tmp_path / "agent.log").read_text())[0]
        with httpx.stream("GET", f"{url}/live", trust_env=False, timeout=60) as frames:
            assert any("Not saving" in line for line in frames.iter_lines())
        assert "read-only" in report(tmp_path)["parts"]["database"]
        wait_for(lambda: recorded(tmp_path) > 2)
        disk.remount("rw")
        wait_for(lambda: report(tmp_path)["parts"]["database"] == "ok")
    assert_whole(disk.database, 2)


def test_in_a_hot_car_the_camera_stops_and_ticks_go_on(tmp_path, ports):
    video = write_video(tmp_path / "road.mp4", [Road().picture(2.0 * frame, car_at=20) for frame in range(3)], 10)
    (tmp_path / "temperature").write_text("50000")
    configuration = rig.configuration("toyota_rav4", *ports) + '[heat]\nsensor = "temperature"\n'
    configuration += camera_section(networks.yolov8(tmp_path / "red.onnx")) + f'device = "{video}"\n'

    def objects():
        with Store(tmp_path / "agent.db") as store:
            return sum(len(store.ticks(trip).objects) for trip in store.trips())

    with steady_daemon(tmp_path, configuration, devices=3), driving(ports):
        wait_for(objects)
        (tmp_path / "temperature").write_text("85000")
        wait_for(lambda: "too hot, so the camera is off" in report(tmp_path)["parts"]["heat"])
        off_at = recorded(tmp_path)
        wait_for(lambda: recorded(tmp_path) > off_at + 3)
    assert_whole(tmp_path / "agent.db", 3)
    with Store(tmp_path / "agent.db") as store:
        assert np.all(store.ticks(store.trips()[0]).label("attention")[-10:] == -1)


def test_commands_find_the_installed_configuration(cli, tmp_path):
    installed = {"EDGE_AGENT_CONFIG": str(tmp_path / "agent.toml")}
    for command in ("status", "trips", "doctor"):
        assert "no installed configuration" in cli(command, env=installed, ok=False).stderr
    (tmp_path / "agent.toml").write_text('database = "trips.db"')
    Store(tmp_path / "trips.db", create=True).db.close()
    assert cli("trips", "--json", env=installed).stdout == "[]\n"
    assert json.loads(cli("status", "--json", env=installed, ok=False).stdout)["state"] == "stopped"


JUMPING_CLOCK = """
import datetime, itertools
from edge_agent.daemon import loop

class Jumping(datetime.datetime):
    jumps = itertools.chain([-1.7e9] * 15, [4e10] * 10, itertools.cycle([-86_400] * 10 + [86_400] * 10))

    @classmethod
    def now(cls, zone):
        return super().now(zone) + datetime.timedelta(seconds=next(cls.jumps))

loop.datetime = Jumping
"""


def test_the_daemon_records_and_uploads_while_its_clock_jumps(tmp_path, ports, fleet, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(JUMPING_CLOCK)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    silent = rig.Port()
    configuration = rig.configuration("toyota_rav4", ports[0], silent) + sync_section(fleet) + "interval = 0.5\n"
    with steady_daemon(tmp_path, configuration, devices=2), driving(ports):
        wait_for(lambda: any(trip["revision"] > 2 for trip in fleet.items("trips")))
    silent.close()
    assert_whole(tmp_path / "agent.db", 1)
    (trip,) = fleet.items("trips")
    assert trip["duration"] < 120
