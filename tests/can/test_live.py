import os
import select
import socket
import subprocess
import sys
import tty
from unittest import mock

import pytest
from can.interfaces.socketcan.socketcan import build_can_frame
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.config.can import CanConfig
from edge_agent.errors import UserError
from edge_agent.sources.can import socketcan
from edge_agent.sources.can.bus import CanDevice
from edge_agent.sources.can.obd import Poller
from edge_agent.sources.can.python_can import import_can
from edge_agent.sources.can.slcan import SlcanParser
from edge_agent.sources.device import DeviceError
from edge_agent.vehicles import load_profile


def open_slcan(profile, **settings):
    car, port = os.openpty()
    tty.setraw(port)
    device = CanDevice(CanConfig(interface="slcan", channel=os.ttyname(port), **settings), load_profile(profile))
    device.open()
    os.close(port)
    return car, device


def sent(car):
    data = b""
    while select.select([car], [], [], 0.1)[0]:
        data += os.read(car, 4096)
    return data.split()


@pytest.mark.parametrize(("options", "state"), [({}, "PASSIVE"), ({"listen_only": False}, "ACTIVE")])
def test_an_adapter_is_silent_unless_its_options_say_otherwise(options, state):
    device = CanDevice(CanConfig(interface="pcan", options=options), load_profile("toyota_rav4"))
    with mock.patch("can.Bus") as driver:
        device.open()
    assert driver.call_args.kwargs["state"].name == state


def test_slcan_listens_only_survives_noise_and_reports_unplugging():
    car, device = open_slcan("toyota_rav4")
    os.write(car, b"\xff\xfe\rt0B4zz\rt0B4800\rt1238" + b"00" * 8 + b"\rt0B4201FF\r")
    frames = []
    while not frames:
        frames += device.read()
    assert frames == [(b"\x01\xff", 0xB4)]
    assert set(sent(car)) == {b"C", b"S6", b"L"}
    os.close(car)
    with pytest.raises(DeviceError, match="plugged in"):
        device.read()
    device.close()


def test_a_second_reader_leaves_an_slcan_adapter_alone_until_the_first_is_done():
    car, first = open_slcan("toyota_rav4")
    sent(car)
    second = CanDevice(first._config, load_profile("toyota_rav4"))
    with pytest.raises(DeviceError, match="in use by another program"):
        second.open()
    second.close()
    assert sent(car) == []
    first.close()
    second.open()
    assert b"L" in sent(car)
    second.close()


def test_polling_waits_for_a_sign_of_life():
    car, device = open_slcan("obd2", poll_obd=True)
    device.read()
    assert not any(line.startswith(b"t") for line in sent(car))
    os.write(car, b"t1230\r")
    for _ in range(3):
        device.read()
    assert sent(car)[0] == b"t7DF802010D5555555555"
    device.close()
    os.close(car)


def test_error_and_remote_frames_are_dropped():
    can = import_can()
    device = CanDevice(CanConfig(interface="virtual", channel="errors"), load_profile("toyota_rav4"))
    device.open()
    with can.Bus("errors", "virtual", ignore_config=True) as car:
        for kind in ({"is_error_frame": True}, {"is_remote_frame": True}, {"is_fd": True, "data": bytes(12)}):
            car.send(can.Message(arbitration_id=0xB4, is_extended_id=False, **kind))
        assert device.read() == [(bytes(12), 0xB4)]
        assert car.recv(0) is None
    device.close()


def test_kernel_filters_match_by_pgn():
    filters = CanDevice(CanConfig(), load_profile("j1939")).kernel_filters()
    assert {"can_id": 0x0CF004FE, "can_mask": 0x03FFFF00, "extended": True} in filters


def test_polling_needs_an_obd_profile():
    with pytest.raises(UserError, match="no OBD-II signals"):
        CanDevice(CanConfig(poll_obd=True), load_profile("toyota_rav4"))


def request_times(traffic, reply, seconds=3600):
    poller, times = Poller([], hz=2), []
    for now in (step / 10 for step in range(seconds * 10)):
        if traffic(now):
            poller.hear(now, 0x100, b"")
        if poller.request(now):
            times.append(now)
            if answer := reply(now):
                poller.hear(now, 0x7E8, bytes.fromhex(answer))
    return times


def test_polling_stops_with_the_ignition_and_resumes_with_it():
    def on(now):
        return now < 600 or now > 3000

    times = request_times(on, lambda now: on(now) and "04410c1000")
    assert not [time for time in times if 603 < time < 3000]
    assert len([time for time in times if time > 3000]) > 2000


def test_a_parked_car_that_keeps_answering_is_left_ever_longer():
    assert len([time for time in request_times(lambda _: True, lambda _: "04410c0000") if time > 1800]) < 15


@given(st.binary(max_size=60), st.integers(0, 80))
def test_slcan_resynchronises_after_any_noise(noise, split):
    stream, parser = noise + b"\rT18FEF1002ABCD\r", SlcanParser()
    assert (parser.parse(stream[:split]) + parser.parse(stream[split:]))[-1] == (b"\xab\xcd", 0x98FEF100)


def test_python_can_comes_without_asammdf():
    code = "import sys; from edge_agent.sources.can.python_can import *; import_can(); print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_slcan_skips_only_unwanted_ids_and_forgets_them_for_another_profile():
    lines, parser = b"t1001AA\rt1011BB\rT000001001CC\rT000001011DD\r", SlcanParser()
    wanted = {0x100, 0x8000_0101}.__contains__
    assert len(parser.parse(lines, wanted)) == 4
    assert parser.parse(lines, wanted) == [(b"\xaa", 0x100), (b"\xdd", 0x8000_0101)]
    assert len(parser.parse(lines, lambda _: True)) == 4


def test_socketcan_frames_are_read_as_python_can_builds_them():
    message = import_can().Message
    sent = [
        message(arbitration_id=0x123, is_extended_id=False, data=b"abc"),
        message(arbitration_id=0x124, is_extended_id=False, is_remote_frame=True),
        message(arbitration_id=4, is_error_frame=True, data=bytes(8)),
        message(arbitration_id=0x18FEF100, is_fd=True, data=bytes(range(24))),
    ]
    kernel, link = socket.socketpair(type=socket.SOCK_DGRAM)
    with kernel, link:
        assert socketcan.receive(link, 0.01, 10) == ([], 0)
        for one in sent:
            kernel.send(build_can_frame(one))
        assert socketcan.receive(link, 0.01, 10) == ([(b"abc", 0x123), (bytes(range(24)), 0x98FEF100)], 1)
