"""An emulated Debian machine with one CPU and no network, driven through its second serial port."""

import base64
import json
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

CONFIG = "/etc/edge-agent/agent.toml"
DATABASE = "/var/lib/edge-agent/agent.db"
PYTHON = "/opt/edge-agent/current/bin/python"
LOGGER_PACKAGES = "/opt/logger"  # apart from the agent's, which an upgrade replaces
INSTALL = "PIP_COMPILE=0 /mnt/edge-agent/tools/install --wheels /mnt/wheels"  # compiling it all would take 20 minutes
PLAY = "systemd-run --unit=car --collect canplayer -l i -I /mnt/can.log vcan0=can0"

# One instruction takes one nanosecond of the guest's time, however busy the host is.
COUNTED_TIME = ["-icount", "shift=0"]


class Machine:
    """The data disk has a write cache that only a flush empties, and that dies with the machine."""

    def __init__(
        self, folder: Path, data: Path, options: Sequence[str] = COUNTED_TIME, writable_root: bool = False
    ) -> None:
        self._sockets = sockets = Path(tempfile.mkdtemp())
        self._disk = subprocess.Popen(
            [
                *("nbdkit", "--foreground", "--exit-with-parent", "--unix", sockets / "disk", "--filter=cache"),
                *("file", data, "cache=writeback"),
            ]
        )
        while not (sockets / "disk").exists():
            time.sleep(0.01)
        mode, readonly = ("rw", "off") if writable_root else ("ro", "on")
        self._qemu = subprocess.Popen(
            [
                *("qemu-system-x86_64", "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot"),
                *("-accel", "tcg", "-cpu", "Nehalem", "-smp", "1", "-m", "768"),
                *("-kernel", folder / "kernel", "-initrd", folder / "initrd"),
                *("-append", f"root=/dev/vda rootfstype=ext4 {mode} console=ttyS0 quiet mitigations=off panic=-1"),
                *("-drive", f"if=virtio,format=raw,readonly={readonly},file={folder / 'root.img'}"),
                *("-drive", f"if=virtio,format=raw,readonly=on,file={folder / 'source.img'}"),
                *("-drive", f"if=virtio,format=raw,file=nbd+unix:///?socket={sockets / 'disk'}"),
                *("-serial", f"file:{folder / 'console.log'}", "-serial", f"unix:{sockets / 'control'},server=on"),
                *("-qmp", f"unix:{sockets / 'monitor'},server=on,wait=off", *options),
            ],
            stderr=(folder / "qemu.log").open("w"),
        )
        self._control, self._monitor = self._connect("control"), self._connect("monitor")
        self._monitor.readline()
        self.monitor("qmp_capabilities")
        if "-incoming" in options:
            while self.monitor("query-status")["status"] == "inmigrate":
                time.sleep(0.02)
            self.monitor("cont")
        else:
            while not (line := self._control.readline()).endswith(b"ready\n"):
                if not line:
                    raise RuntimeError(f"the machine did not boot; see the logs in {folder}")

    def __enter__(self) -> "Machine":
        return self

    def __exit__(self, *_: object) -> None:
        self.cut_power()
        self._disk.wait()
        self._qemu.wait()
        shutil.rmtree(self._sockets)

    def _connect(self, name: str) -> Any:
        connection = socket.socket(socket.AF_UNIX)
        while connection.connect_ex(str(self._sockets / name)):
            if self._qemu.poll() is not None:
                raise RuntimeError("qemu did not start; see qemu.log")
            time.sleep(0.01)
        return connection.makefile("rwb")

    def _ask(self, line: bytes) -> bytes:
        self._control.write(line + b"\n")
        self._control.flush()
        return bytes(self._control.readline())

    def monitor(self, command: str, **arguments: object) -> Any:
        self._monitor.write(json.dumps({"execute": command, "arguments": arguments}).encode())
        self._monitor.flush()
        while "event" in (answer := json.loads(self._monitor.readline())):
            pass
        if "error" in answer:
            raise RuntimeError(answer["error"]["desc"])
        return answer["return"]

    def run(self, command: str, check: bool = True) -> str:
        status, _, encoded = self._ask(base64.b64encode(command.encode())).partition(b" ")
        output = base64.b64decode(encoded).decode(errors="replace").strip()
        if check and status != b"0":
            raise RuntimeError(f"`{command}` failed:\n{output}")
        return output

    def time(self) -> float:
        return float(self._ask(b"time"))

    def sleep(self, seconds: float) -> None:
        self.run(f"sleep {seconds}")

    def until(self, condition: Callable[[], object], seconds: float) -> None:
        deadline = self.time() + seconds
        while not condition():
            if self.time() > deadline:
                raise RuntimeError(f"not within {seconds} s:\n{self.journal()}")
            self.sleep(0.5)

    def service(self, key: str, unit: str = "edge-agent") -> str:
        return self.run(f"systemctl show --value --property {key} {unit}")

    def journal(self) -> str:
        return self.run("journalctl --no-pager --lines 30 --unit 'edge-agent*'")

    def status(self) -> Any:
        return json.loads(self.run("edge-agent status --json", check=False))

    def query(self, sql: str, database: str = DATABASE) -> Any:
        return json.loads(self.run(f'python3 -IS /mnt/edge-agent/tools/vm/guest/query.py {database} "{sql}"'))

    def add_bus(self) -> None:
        """The installed udev rule and unit must bring it up."""
        self.run("ip link add vcan0 mtu 72 type vcan")
        self.until(lambda: "vcan0" in self.run("ip link show up"), 30)

    def start_driving(self) -> None:
        self.run("systemctl start edge-agent")
        self.add_bus()
        self.run(PLAY)
        self.until(lambda: "Recording" in self.service("StatusText"), 60)
        self.sleep(3)

    def save(self, state: Path) -> None:
        """Stops the machine, and keeps its memory for `resuming`. Its data disk is flushed."""
        self.monitor("stop")
        self.monitor("migrate-set-parameters", **{"max-bandwidth": 10**10})
        self.monitor("migrate", uri=f"exec:cat >'{state}'")
        while (status := self.monitor("query-migrate")["status"]) != "completed":
            if status == "failed":
                raise RuntimeError("the machine could not be saved")
            time.sleep(0.1)

    def wait_until_off(self) -> None:
        self._qemu.wait(timeout=600)

    def power_off(self) -> None:
        with suppress(ConnectionError):
            self.run("systemctl --no-block poweroff", check=False)
        self.wait_until_off()

    def cut_power(self) -> None:
        self._disk.kill()
        self._qemu.kill()


def resuming(state: Path) -> list[str]:
    return [*COUNTED_TIME, "-incoming", f"exec:cat '{state}'"]


def new_data_disk(path: Path) -> Path:
    path.unlink(missing_ok=True)
    subprocess.run(
        ["mke2fs", "-q", "-t", "ext4", "-b", "4096", "-E", "lazy_itable_init=0,lazy_journal_init=0", path, "2G"],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    return path
