"""The script that brings CAN links up, against an `ip` that notes its commands. tools/vm runs it on a real kernel."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "firmware_configs/network/can_link.py"
IP = """#!/bin/sh
cd "$(dirname "$0")"
case "$*" in
  *show) cat links.json ;;
  *"$REFUSED"*) echo "RTNETLINK answers: Operation not supported" >&2; exit 2 ;;
  *) shift 3; echo "$*" >> done ;;
esac
"""


def link(name="can0", up=False, modes=(), bitrate=0):
    state = {"ctrlmode": list(modes), "bittiming": {"bitrate": bitrate}}
    return {"ifname": name, "flags": ["UP"] * up, "linkinfo": {"info_kind": "can", "info_data": state}}


@pytest.fixture
def bring_up(tmp_path):
    def run(links, settings="", channels=("can0",), refused="nothing"):
        """Gives the script's complaint, and the commands that succeeded."""
        sections = "".join(f'[[can]]\nchannel = "{channel}"\n{settings}\n' for channel in channels)
        files = {"ip": IP, "links.json": json.dumps(links), "done": "", "agent.toml": f'vehicle = "obd2"\n{sections}'}
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        (tmp_path / "ip").chmod(0o755)
        environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "REFUSED": refused}
        command = [sys.executable, SCRIPT, tmp_path / "agent.toml"]
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert bool(result.returncode) == bool(result.stderr)
        return result.stderr, (tmp_path / "done").read_text().splitlines()

    return run


@pytest.mark.parametrize(
    ("found", "settings", "expected"),
    [
        (link(), "", "bitrate 500000 listen-only on"),
        (link(up=True, bitrate=500_000), "", "bitrate 500000 listen-only on"),
        (link(up=True, modes=["LISTEN-ONLY"], bitrate=500_000), "bitrate = 250000", "bitrate 250000 listen-only on"),
        (link(), "fd = true", "bitrate 500000 listen-only on fd on dbitrate 2000000"),
        (link(), "poll_obd = true", "bitrate 500000"),
        (link(modes=["LISTEN-ONLY", "FD"]), "poll_obd = true", "bitrate 500000 listen-only off fd off"),
    ],
)
def test_a_link_is_set_as_configured_before_it_comes_up(bring_up, found, settings, expected):
    done = ["can0 down", f"can0 type can {expected}", "can0 type can restart-ms 100", "can0 up"]
    assert bring_up([found], settings) == ("", done)


def test_a_link_that_is_right_or_absent_is_left_alone(bring_up):
    running = link(up=True, modes=["LISTEN-ONLY"], bitrate=499_999)
    assert bring_up([running, link("can7")], channels=("can0", "can1")) == ("", [])


def test_a_link_that_cannot_be_silent_stays_down_and_the_others_come_up(bring_up):
    complaint, done = bring_up([link(), link("can1")], channels=("can0", "can1"), refused="can0 type can bitrate")
    assert complaint.startswith("can0 stays down, since it cannot be set to 500000 bit/s, listen-only")
    assert [command for command in done if command.endswith(" up")] == ["can1 up"]


def test_an_adapter_without_restart_after_bus_off_still_comes_up(bring_up):
    complaint, done = bring_up([link()], refused="restart-ms")
    assert (complaint, done[-1]) == ("", "can0 up")
