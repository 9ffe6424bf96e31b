"""What the real daemon costs in real time, parked and then driving: CPU, and the bytes that reach the device.

    python tools/wear.py FOLDER [--minutes 10] [--camera VIDEO]

FOLDER must be on a file system that nothing else writes to, such as ext4 on a loop device. The device's own counter
includes the file system's journal. The car is simulated on pseudo-terminals, and uploads to a server on loopback.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from datetime import datetime, timezone
from pathlib import Path

import numpy as np
from bench_process import AGENT
from bench_server import sync_section

from edge_agent.simulation import rig, town
from edge_agent.vehicles import load_profile

SETTLING_S = 10
PARKED_S = 60


def counters(folder: Path, pid: int) -> np.ndarray:
    """Seconds, seconds of CPU, and MB written apart from video clips."""
    os.sync()
    device = folder.stat().st_dev
    sectors = int(Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/stat").read_text().split()[6])
    ticks = sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]))
    video = sum(clip.stat().st_size for clip in folder.glob("*.clips/*/*"))
    return np.array([time.monotonic(), ticks / os.sysconf("SC_CLK_TCK"), (sectors * 512 - video) / 1e6])


def measure(name: str, messages: rig.Schedule, folder: Path, pid: int) -> None:
    before = None
    for at in rig.play(messages):
        if before is None and at >= SETTLING_S:
            before = counters(folder, pid)
    seconds, cpu, written = counters(folder, pid) - before
    print(f"{name}: {cpu / seconds:.2%} of a core, {written / seconds * 3600:.1f} MB written an hour", flush=True)


def seconds_to_run(*arguments: object) -> float:
    started = time.monotonic()
    subprocess.run([*AGENT, *map(str, arguments)], capture_output=True)
    return time.monotonic() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--camera", type=Path, help="played over and over to the detector that `models fetch` gets")
    options, ports, profile = parser.parse_args(), [rig.Port() for _ in range(3)], load_profile("toyota_rav4")

    def schedule(drive: dict[str, np.ndarray]) -> rig.Schedule:
        return rig.schedule(drive, datetime.now(timezone.utc).timestamp(), profile, *ports)

    parked = town.drive(SETTLING_S + PARKED_S, 1)
    parked |= {name: np.full_like(values, values[0]) for name, values in parked.items() if name != "time"}
    parked |= dict.fromkeys(("wheel_speed", "yaw_rate"), 0 * parked["time"])
    with tempfile.TemporaryDirectory() as scratch, sync_section(Path(scratch, "fleet")) as sync:
        config = Path(scratch, "agent.toml")
        text = f'database = "{options.folder.absolute()}/agent.db"\n{rig.configuration("toyota_rav4", *ports)}[sync]\n'
        text += "".join(f'{key} = "{value}"\n' for key, value in sync.items())
        config.write_text(text + (f'[camera]\ndevice = "{options.camera.absolute()}"\n' if options.camera else ""))
        with subprocess.Popen([*AGENT, "run", "--config", config]) as daemon:
            try:
                chatter = (message for message in schedule(parked) if message[1] is not ports[0])
                measure("parked, GPS and IMU talking", chatter, options.folder, daemon.pid)
                measure(
                    "driving", schedule(town.drive(SETTLING_S + 60 * options.minutes, 1)), options.folder, daemon.pid
                )
                times = [seconds_to_run("status", "--config", config) for _ in range(15)]
                print(f"status: {statistics.median(times):.2f} s")
            finally:
                daemon.terminate()


if __name__ == "__main__":
    main()
