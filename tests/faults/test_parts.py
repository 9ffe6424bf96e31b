"""Devices, models, heat and parking, on a simulated clock."""

import logging
import multiprocessing
import random
import shutil
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from unittest.mock import Mock

import numpy as np
import pytest

from edge_agent import shipped
from edge_agent.config import Config
from edge_agent.config.can import CanConfig
from edge_agent.config.faults import HeatConfig, ParkingConfig
from edge_agent.daemon import health, journal, shedding
from edge_agent.daemon.parking import LONGEST_WAIT_S, Parking
from edge_agent.daemon.readers import MAX_WAITING, Inbox, Reader
from edge_agent.daemon.shedding import Shedding
from edge_agent.records import Packet
from edge_agent.sources.can.python_can import import_can
from edge_agent.sources.device import DeviceError
from edge_agent.sources.inputs import bus_warning, make_device
from edge_agent.store import Store
from edge_agent.sync.client import Client
from edge_agent.sync.exchange import Exchange
from edge_agent.vehicles import load_profile
from edge_agent.vocabulary import MISSING
from tests.faults.support import CAN, EVERYTHING, Recorder, assert_whole
from tests.fleet.support import Vehicle
from tests.fleet.test_full_rate import ask
from tests.waiting import wait_for
from tools.soak import DEVICES, soak


def gaps(events):
    return [
        (event.detail.split(" gave")[0], event.tick // 10, event.duration) for event in events if event.kind == "gap"
    ]


@pytest.mark.parametrize("device", EVERYTHING)
def test_a_silent_device_leaves_a_gap_and_the_others_carry_on(tmp_path, lap, device):
    others = set(EVERYTHING) - {device}
    with Recorder(tmp_path / "agent.db", lap) as recorder:
        recorder.drive(5, others)
        recorder.drive(3)
        recorder.drive(6, others)
        recorder.drive(3)
        recorder.drive(4, others)
        recorder.finish()
        found = gaps(recorder.last_trip()[2])
    assert_whole(tmp_path / "agent.db", 20.5)
    assert [name for name, *_ in found] == [device] * 3
    assert np.array([gap[1:] for gap in found]) == pytest.approx(np.array([[0, 5], [8, 6], [17, 4]]), abs=1.1)


def test_a_late_turn_is_no_gap_while_the_devices_are_read(tmp_path, lap):
    with Recorder(tmp_path / "agent.db", lap) as recorder:
        recorder.drive(2)
        recorder.agent.note_late_turn(recorder.now + 1, lap.packets(recorder.now + 1))
        recorder.drive(2)
        assert gaps(recorder.last_trip()[2]) == []


def test_ignition_off_is_no_gap(tmp_path, lap):
    with Recorder(tmp_path / "agent.db", lap) as recorder:
        recorder.drive(5)
        recorder.park()
        trip, _, events = recorder.last_trip()
    assert (trip.closed, gaps(events)) == (True, [])


def test_babbling_devices_cost_only_their_own_signals(tmp_path, lap):
    def noise(now):
        return [Packet(now - 0.5, random.Random(now).randbytes(20_000))]

    with Recorder(tmp_path / "agent.db", lap) as recorder:
        recorder.drive(8, GPS=noise, IMU=noise)
        recorder.drive(2)
        recorder.finish()
        _, ticks, events = recorder.last_trip()
    assert_whole(tmp_path / "agent.db", 10)
    assert not np.isnan(ticks.signal("steering_angle")).any()
    assert "GPS" in [name for name, *_ in gaps(events)]
    assert "impact" not in [event.kind for event in events]


@pytest.mark.parametrize(("model", "lost", "kept"), [("colors", "color", "intention"), ("infer", "intention", "color")])
def test_a_model_that_does_not_load_costs_only_its_own_outputs(tmp_path, lap, model, lost, kept):
    shutil.copytree(shipped.MODELS / model, tmp_path / "model")
    for network in (tmp_path / "model").glob("*.onnx"):
        network.write_bytes(b"cut")
    with Recorder(tmp_path / "agent.db", lap, models={model: tmp_path / "model"}) as recorder:
        recorder.drive(5)
        recorder.finish()
        trip, ticks, _ = recorder.last_trip()
    assert (ticks.label(lost) == MISSING).all()
    assert MISSING not in [*ticks.label(kept), *ticks.label("action")]
    assert model not in trip.models
    assert "the model failed" in recorder.models.problem


def test_a_model_that_fails_mid_drive_is_tried_again(tmp_path, lap, monkeypatch, caplog):
    with Recorder(tmp_path / "agent.db", lap) as recorder:
        recorder.drive(2)
        with monkeypatch.context() as patch:
            patch.setattr(recorder.models.colors, "_network", None)
            recorder.drive(15)
            assert "no colours" in recorder.models.problem
        recorder.drive(12)
        _, ticks, _ = recorder.last_trip()
    assert [code != MISSING for code in ticks.label("color")[[10, 100, -1]]] == [True, False, True]
    assert MISSING not in ticks.label("intention")
    assert (recorder.models.problem, len(caplog.records)) == (None, 1)


def test_a_damaged_calibration_is_learnt_afresh(tmp_path, lap):
    with Store(tmp_path / "agent.db", create=True) as store:
        store.remember_calibration("toyota_rav4", {"format": 99, "nonsense": True})
    with Recorder(tmp_path / "agent.db", lap) as recorder:
        recorder.drive(2)
        recorder.finish()
    assert_whole(tmp_path / "agent.db", 2)


def test_a_link_that_is_not_listen_only_is_reported(tmp_path, monkeypatch):
    config = CanConfig()
    device = make_device(config, load_profile("toyota_rav4"))
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "ip").touch(0o755)
    for modes, warned in (('["LISTEN-ONLY"]', False), ("[]", True)):
        link = f'[{{"linkinfo": {{"info_kind": "can", "info_data": {{"ctrlmode": {modes}}}}}}}]'
        (tmp_path / "ip").write_text(f"#!/bin/sh\necho '{link}'")
        assert ("listen-only on" in (bus_warning(config, device) or "")) == warned


def test_socketcan_is_opened_for_can_fd(monkeypatch):
    """Without that, the kernel hides CAN FD frames from the socket."""
    device, bus = make_device(CanConfig(), load_profile("toyota_rav4")), Mock()
    monkeypatch.setattr(import_can(), "Bus", bus)
    device.open()
    assert bus.call_args.kwargs["fd"] is True
    assert bus.return_value.set_filters.call_args.args == (device.kernel_filters(),)


def test_drops_overruns_and_each_signals_rate_are_shown(tmp_path, lap, monkeypatch):
    monkeypatch.setattr(health, "NETWORK_LINKS", tmp_path)
    (overruns := tmp_path / "can0/statistics/rx_over_errors").parent.mkdir(parents=True)
    overruns.write_text("0")
    inbox = Inbox([CAN])
    reader = Reader(CAN, CanConfig(), None, inbox)
    reader.problem = None
    with Recorder(tmp_path / "agent.db", lap) as recorder:
        watch = health.Health(recorder.agent, inbox, {CAN: reader})
        watch.update(recorder.now)
        overruns.write_text("3")
        inbox.put(CAN, [(b"", 1)] * (MAX_WAITING + 7))
        for seconds, state in ((5, "packets were lost"), (60, "ok")):
            recorder.drive(seconds, (CAN,))
            watch.update(recorder.now)
            assert watch.states[CAN].startswith(state)
    shown = watch.inputs[CAN]
    assert (shown["dropped"], shown["overruns"], shown["rates"]["steering_angle"]) == (7, 3, 50)


def test_the_fleet_is_not_told_that_a_device_fails_while_it_opens(tmp_path, lap):
    inbox = Inbox([CAN])
    reader = Reader(CAN, CanConfig(), None, inbox)
    with Recorder(tmp_path / "agent.db", lap) as recorder, ThreadPoolExecutor() as uploader:
        watch = health.Health(recorder.agent, inbox, {CAN: reader})
        watch.update(recorder.now)
        told = uploader.submit(watch.for_the_fleet)
        assert not wait([told], 0.05).done
        reader.problem = None
        watch.update(recorder.now + 2)
        assert told.result() == {CAN: "ok"}


def test_heat_sheds_the_camera_with_hysteresis(tmp_path, monkeypatch):
    monkeypatch.setattr(shedding, "ZONES", tmp_path)
    for number, kind in enumerate(["cpu-thermal", "PMIC-Die", "gpu-thermal"]):
        (zone := tmp_path / f"thermal_zone{number}").mkdir()
        (zone / "type").write_text(kind)
    (tmp_path / "thermal_zone1/temp").write_text("100000")
    governor, now, rates = Shedding(HeatConfig(), has_camera=True), 0, []
    for celsius in (60, 76, 74, 76, 71, 81, 79, 76, 74, 71, 69):
        (tmp_path / "thermal_zone0/temp").write_text(f"{celsius}000\n")
        for _ in range(70):
            governor.update(now := now + 1, late=0)
        rates.append(governor.camera_rate)
        assert ("too hot" in (governor.heat_problem or "")) == (rates[-1] < 5)
    assert rates == [5, 2, 2, 2, 2, 0, 0, 0, 2, 2, 5]


def test_overload_sheds_the_camera_and_one_late_turn_does_not(tmp_path):
    governor, turn, rates = Shedding(HeatConfig(sensor=tmp_path / "none"), has_camera=True), 0, []
    for turns, late in ((20, 0), (1, 2.0), (80, 0), (50, 0.2), (50, 0.2), (500, 0), (200, 0), (600, 0)):
        for _ in range(turns):
            governor.update((turn := turn + 1) / 10, late)
        rates.append(governor.camera_rate)
    assert rates == [5, 5, 5, 2, 0, 0, 2, 5]


@pytest.mark.parametrize(
    ("ignition_off", "settled", "after"), [(True, True, 21), (True, False, 20 + LONGEST_WAIT_S), (False, True, 301)]
)
def test_power_goes_off_after_a_bounded_wait_and_not_at_a_red_light(
    tmp_path, monkeypatch, ignition_off, settled, after
):
    monkeypatch.setenv("RUNTIME_DIRECTORY", str(tmp_path))
    wound_down, now = [], 0
    parking = Parking(ParkingConfig(power_off_after=20), lambda: wound_down.append(now), lambda: settled)
    while not (tmp_path / "power-off").exists():
        parking.update(now := now + 1, 0, ignition_off)
    assert (now, len(wound_down)) == (after, 1)


def test_a_parked_vehicle_checks_in_without_writing_and_still_hears_of_requests(tmp_path, fleet):
    with Vehicle(tmp_path / "agent.db") as car, Client(fleet.config()) as client:
        car.drive("trip")
        exchange = Exchange(car.store, client, fleet.config())
        exchange.run({})
        changes, used = car.store.db.conn.total_changes, client.bytes_used
        exchange.check_in({})
        assert (car.store.db.conn.total_changes, client.bytes_used > used) == (changes, True)
        request = ask(fleet, {"trip": "trip"})
        exchange.check_in({})
        assert fleet.get(f"requests/{request}")["state"] == "ready"
        assert car.store.db.execute("SELECT total(bytes) FROM sync_usage").fetchone() == (client.bytes_used,)


def test_a_link_that_opens_and_is_down_is_one_line_in_the_journal(monkeypatch, caplog):
    monkeypatch.setattr("edge_agent.daemon.readers.RETRY_S", (0.001, 0.001))
    caplog.set_level(logging.INFO, "edge_agent")
    device = Mock(read=Mock(side_effect=DeviceError("Network is down")))
    reader = Reader(CAN, CanConfig(), device, Inbox([CAN]))
    reader.start()
    wait_for(lambda: device.open.call_count > 5)
    reader.stopping.set()
    reader.join()
    assert caplog.messages == [f"{CAN}: Network is down"]


def test_a_loose_plug_does_not_flood_the_journal(monkeypatch):
    guard, now = journal.FloodGuard(), time.monotonic()

    def logged():
        record = logging.LogRecord("edge_agent", logging.WARNING, "readers.py", 1, "%s: gone", ("GPS",), None)
        return [record.getMessage()] if guard.filter(record) else []

    assert len([line for _ in range(1000) for line in logged()]) == journal.BURST
    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", lambda: now + journal.PERIOD_S + 60)
        assert logged() == ["GPS: gone (990 lines like this were left out)"]


def soaked(config, lap):
    return list(soak(config, lap, seconds=900, every=300))


def test_a_long_drive_stays_flat_and_within_what_a_card_can_take(tmp_path, lap):
    config = Config.model_validate(DEVICES | {"database": tmp_path / "agent.db"})
    # The readings are a whole process's, so earlier tests must have left nothing in it.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as alone:
        _, first, *_, last = alone.submit(soaked, config, lap).result()
    hours = last.hours - first.hours
    assert last.resident_mb - first.resident_mb < 3
    assert last.descriptors <= first.descriptors
    assert last.wal_mb < 1
    assert (last.stored_mb - first.stored_mb) / hours <= 5
    assert (last.written_mb - first.written_mb) / hours <= 100
