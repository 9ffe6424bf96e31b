"""Installs the last commit in the image that build-image made; run again, it upgrades.

Usage: install.py FOLDER GIULIA_LOG.gz
"""

import gzip
import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from machine import INSTALL, LOGGER_PACKAGES, PYTHON, Machine, new_data_disk

# The set-up for a read-only root that docs/install.md describes.
MOUNTS = """/dev/vdb /mnt ext4 ro 0 0
/dev/vdc /var/lib/edge-agent ext4 noatime,nofail 0 2
tmpfs /tmp tmpfs mode=1777 0 0
tmpfs /var/tmp tmpfs mode=1777 0 0
tmpfs /var/log tmpfs mode=0755 0 0"""
IMPORTED = (
    "edge_agent.daemon.loop, edge_agent.cli.status, edge_agent.sync, can.interfaces.socketcan, uvicorn, starlette"
)


def make_source_disk(folder: Path, log: Path) -> None:
    archive = subprocess.check_output(["git", "archive", "HEAD"], cwd=Path(__file__).parents[2])
    with tempfile.TemporaryDirectory(dir=folder) as name, tarfile.open(fileobj=io.BytesIO(archive)) as commit:
        files = Path(name)
        commit.extractall(files / "edge-agent", filter="data")
        shutil.copytree(folder / "wheels", files / "wheels", copy_function=os.link)
        (files / "can.log").write_bytes(gzip.decompress(log.read_bytes()))
        (folder / "source.img").unlink(missing_ok=True)
        subprocess.run(["mke2fs", "-q", "-t", "ext4", "-d", files, folder / "source.img", "1G"], check=True)


def main(folder: Path, log: Path) -> None:
    make_source_disk(folder, log)
    if not (folder / "root.img").exists():
        subprocess.run(["cp", "--sparse=always", folder / "fresh.img", folder / "root.img"], check=True)
    with Machine(folder, new_data_disk(folder / "data.img"), options=[], writable_root=True) as machine:
        try:
            machine.run(f"echo '{MOUNTS}' >/etc/fstab && mkdir -p /var/lib/edge-agent && systemctl daemon-reload")
            machine.run("systemctl stop edge-agent; mountpoint /var/lib/edge-agent || mount /var/lib/edge-agent")
            print(machine.run(f"{INSTALL} --vehicle alfa_giulia --channel vcan0"), flush=True)
            print(machine.run("systemctl is-active edge-agent; edge-agent status", check=False), flush=True)
            machine.run(f"systemctl stop edge-agent && {PYTHON} -c 'import {IMPORTED}'")  # compiles what is used
            pip = f"{PYTHON} -m pip install --quiet --no-compile --no-index --find-links /mnt/wheels"
            machine.run(f"{pip} --upgrade --target {LOGGER_PACKAGES} cantools")
        finally:
            print(machine.journal())
            machine.power_off()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
