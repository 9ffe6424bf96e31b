"""The real daemon, enrolled by a code, on pseudo-terminals."""

import json
import zipfile
from datetime import datetime, timezone

import numpy as np

from edge_agent.daemon.bundle import SECRETS
from edge_agent.simulation import rig, town
from edge_agent.store import Store
from edge_agent.vehicles import load_profile
from tests.daemon.bench import drive, steady_daemon
from tests.fleet.test_commands import run
from tests.operating.support import colour_model, version_of
from tests.waiting import wait_for


def test_a_roll_out_is_driven_and_a_bundle_replays_at_a_desk(cli, desk, tmp_path, ports):
    config, model = tmp_path / "agent.toml", colour_model(tmp_path / "model")
    display = (
        '[display]\nport = 0\ndrivers = ["private-driver"]\n[sync]\nserver = "https://x.example"\ninterval = 0.1\n'
    )
    config.write_text(rig.configuration("toyota_rav4", *ports) + display)
    run("enroll", desk.fleet.url, run("fleet", "invite", *desk.fleet.options, "car"), "--config", config)
    with steady_daemon(tmp_path, config.read_text(), devices=3):
        rollout = desk.run("rollout", "colors", model, "--force")
        desk.until(rollout, "probation")
        drive(tmp_path, ports, 6)
        bundle = desk.run("bundle", "car")
        wait_for(lambda: desk.call("GET", "bundles")["items"][0]["state"] != "waiting")
        desk.run("bundle", "--save", bundle, "--output", tmp_path / "bundle.zip")
        assert set(ports[0].received().split(b"\r")) <= {b"", b"C", b"S6", b"L"}  # close, bit rate, listen
    assert [trip["models"]["colors"] for trip in desk.fleet.items("trips")] == [version_of(model)]
    assert desk.audited("export.bundle") == [("boss", "car")]

    with zipfile.ZipFile(tmp_path / "bundle.zip") as archive:
        archive.extractall(folder := tmp_path / "desk")
    everything = b"".join(path.read_bytes() for path in folder.rglob("*.*"))
    assert (tmp_path / "agent.token").read_bytes().strip() not in everything
    assert b"private-driver" not in everything
    assert "has a fix" in (folder / "doctor.txt").read_text()
    assert version_of(model) in (folder / "doctor.txt").read_text()
    assert "passed its checks" in (folder / "agent.log").read_text()
    assert json.loads((folder / "status.json").read_text())["state"] == "recording"
    cli("replay", "sample.raw", "--db", "sample.db", cwd=folder)
    with Store(folder / "sample.db") as replayed, Store(tmp_path / "agent.db") as live:
        ours, theirs = (store.ticks(store.trips()[0]).signal("wheel_speed") for store in (replayed, live))
        theirs = theirs[~np.isnan(theirs)]  # the IMU or GPS may speak a tick before the bus does
        assert len(set(theirs[:50].tolist())) > 10
        assert set(theirs[:50].tolist()) <= set(ours.tolist())


def test_secrets_in_addresses_and_log_lines_are_left_out():
    text = "rtsp://cam:hunter2@10.0.0.9/a http://x/?key=hunter2 password=hunter2 ea_0123456789_hunter2-x, why? ok"
    assert "hunter2" not in SECRETS.sub("", text)
    assert SECRETS.sub("", text).endswith(", why? ok")


def test_an_emergency_stop_is_uploaded_without_waiting_for_the_next_sync(desk, tmp_path, ports):
    config = tmp_path / "agent.toml"
    config.write_text(
        rig.configuration("toyota_rav4", *ports) + '[sync]\nserver = "https://x.example"\ninterval = 3600\n'
    )
    run("enroll", desk.fleet.url, run("fleet", "invite", *desk.fleet.options, "car"), "--config", config)
    table = {name: values[12 * town.RATE_HZ :].copy() for name, values in town.drive(22, 1).items()}
    braking = table["time"] >= 15
    speed = np.maximum(table["wheel_speed"][braking][0] - 8 * (table["time"][braking] - 15), 0)
    table["speed"][braking] = table["wheel_speed"][braking] = speed
    table["accel_long"][braking] = -8.0 * (speed > 0)
    with steady_daemon(tmp_path, config.read_text(), devices=3):
        utc = datetime.now(timezone.utc).timestamp()
        list(rig.play(rig.schedule(table, utc, load_profile("toyota_rav4"), *ports)))
        wait_for(lambda: "harsh_braking" in {event["kind"] for event in desk.fleet.items("events")})
