"""The installed daemon's CPU on the Giulia's bus, beside a logger that only reads and decodes it."""

import argparse
from pathlib import Path

from machine import COUNTED_TIME, LOGGER_PACKAGES, PLAY, PYTHON, Machine, new_data_disk

# The profile's DBC has only the messages in use, so the logger decodes no more than the daemon does.
DBC = "/mnt/edge-agent/firmware_configs/vehicles/alfa_giulia.dbc"
LOGGER = f"env PYTHONPATH={LOGGER_PACKAGES} {PYTHON} /mnt/edge-agent/tools/vm/guest/logger.py {DBC}"
WARM_UP_S = 4


def measure(machine: Machine, unit: str, seconds: int) -> tuple[float, float]:
    """The unit's share of the CPU, user and system, and the bus's frames per second, over the same frames each time."""
    read = (
        f"echo $EPOCHREALTIME $(sed -n 's/usage_usec //p' /sys/fs/cgroup/system.slice/{unit}.service/cpu.stat) "
        "$(</sys/class/net/vcan0/statistics/tx_packets)"
    )
    numbers = machine.run(f"{PLAY}; sleep {WARM_UP_S}; {read}; sleep {seconds}; {read}")
    before, after = ([float(word) for word in line.split()] for line in numbers.splitlines()[-2:])
    machine.run(f"systemctl stop car {unit}")
    elapsed, used, frames = (last - first for first, last in zip(before, after, strict=True))
    return used / 1e6 / elapsed, frames / elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--host-time", action="store_true", help="time the emulation instead of counting instructions")
    arguments = parser.parse_args()
    folder, options = arguments.folder.resolve(), [] if arguments.host_time else COUNTED_TIME
    with Machine(folder, new_data_disk(folder / "data.img"), options) as machine:
        machine.run("systemctl start edge-agent")
        machine.add_bus()
        machine.sleep(3)
        results = {"edge-agent": measure(machine, "edge-agent", arguments.seconds)}
        ((ticks,),) = machine.query("SELECT count(*) FROM ticks WHERE speed IS NOT NULL AND color IS NOT NULL")
        assert ticks >= 10 * arguments.seconds, f"the daemon stored only {ticks} ticks"
        for name, option in (("logger", ""), ("logger with kernel filters", "--filter")):
            machine.run(f"rm -f /run/logger-ready && systemd-run --unit=logger --collect {LOGGER} {option}")
            machine.until(lambda: machine.run("ls /run/logger-ready", check=False) == "/run/logger-ready", 120)
            results[name] = measure(machine, "logger", arguments.seconds)
    for name, (share, rate) in results.items():
        ratio = results["edge-agent"][0] / share
        print(f"{name:<28}{share:6.1%} of the CPU at {rate:,.0f} frames/s; edge-agent takes {ratio:.2f}× that")


if __name__ == "__main__":
    main()
