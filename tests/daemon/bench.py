"""The real daemon, on pseudo-terminals."""

import subprocess
import sys
from contextlib import contextmanager
from datetime import datetime, timezone
from unittest.mock import patch

from edge_agent import status
from edge_agent.simulation import rig, town
from edge_agent.vehicles import load_profile
from tests.daemon import shared_clock
from tests.waiting import wait_for


def driving(ports):
    """A simulated car talks on the ports for as long as this context lasts."""
    utc = datetime.now(timezone.utc).timestamp()
    return rig.playing(rig.play(rig.schedule(town.drive(120, 1), utc, load_profile("toyota_rav4"), *ports)))


def report(folder):
    with patch.object(status, "TIMEOUT_S", 60):  # the machine may be busy
        return status.ask(folder / "agent.toml")


def recorded(folder):
    """Seconds of the open trip, whether stored or not."""
    return (report(folder)["trip"] or {"duration": 0})["duration"]


def drive(folder, ports, seconds):
    """By the daemon's count, since its trip starts late if it is held up."""
    with driving(ports):
        wait_for(lambda: recorded(folder) >= seconds)


@contextmanager
def daemon(folder, configuration, devices, program=("-m", "edge_agent")):
    """Gives the process once its devices are open, and checks that SIGTERM stops it cleanly."""
    (folder / "agent.toml").write_text(configuration)
    log = folder / "agent.log"
    with log.open("wb") as output:
        command = [sys.executable, *program, "run", "--config", folder / "agent.toml"]
        process = subprocess.Popen(command, stderr=output)
    try:
        wait_for(
            lambda: (
                process.poll() is not None
                or ("is awake" in log.read_text() and log.read_text().count(": open") >= devices)
            )
        )
        assert process.poll() is None, log.read_text()
        yield process
        if process.poll() is None:
            process.terminate()
            assert process.wait(30) == 0, log.read_text()
        assert "Traceback" not in log.read_text(), log.read_text()
    finally:
        process.kill()
        process.wait()


@contextmanager
def steady_daemon(folder, configuration, devices):
    """For tests that need every tick: neither it nor the car notices when the machine stalls. Its own stalls count."""
    with (
        shared_clock.shared_clock(folder / "clock") as clock,
        patch.object(rig, "time", clock),
        daemon(folder, configuration, devices, (shared_clock.__file__, folder / "clock")) as process,
    ):
        yield process
