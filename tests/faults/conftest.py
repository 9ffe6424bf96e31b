import subprocess

import pytest

from tests.daemon.conftest import ports  # noqa: F401
from tests.faults.support import Car, Disk
from tests.fleet.conftest import sqlite_fleet as fleet  # noqa: F401


@pytest.fixture(scope="session")
def lap():
    return Car(20)


@pytest.fixture
def disk(tmp_path):
    """A real file system of 12 MB."""
    folder = tmp_path / "card"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=12m", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs; other tests reach the same code through SQLite's own limits")
    yield Disk(folder)
    subprocess.run(["umount", "--lazy", folder], check=True)
