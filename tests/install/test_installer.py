"""tools/install against a scratch root. tools/vm runs it on a whole system."""

import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from edge_agent.config import load_config
from edge_agent.vehicles import load_profile

ROOT = Path(__file__).parents[2]
BOOT = "dtparam=audio=on\n[cm5]\ndtoverlay=dwc2,dr_mode=host\n"
FIRST = ["--vehicle", "alfa_giulia", "--board", "MCP2518FD-2ch", "--gps=/dev/edge-gps", "--camera", "csi", "--kiosk"]


def install(root, *options, ok=True):
    command = [ROOT / "tools/install", "--root", root, "--python", sys.executable, *options]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode == 0) == ok, result.stdout + result.stderr
    assert "Traceback" not in result.stderr
    return result.stdout + result.stderr


def files(root, *folders):
    paths = (path for folder in folders or [""] for path in (root / folder).rglob("*"))
    return {str(path.relative_to(root)): path.read_bytes() for path in paths if path.is_file()}


@pytest.fixture
def pi(tmp_path):
    root = tmp_path / "a pi"
    (root / "boot/firmware").mkdir(parents=True)
    (root / "boot/firmware/config.txt").write_text(BOOT)
    return root


def lend_dependencies(root):
    """An earlier release that sees this environment's packages, so that pip has only the project to install."""
    packages = root / "opt/edge-agent/releases/1/lib/python{}.{}/site-packages".format(*sys.version_info)
    packages.mkdir(parents=True)
    (packages / "lent.pth").write_text(sysconfig.get_path("purelib"))
    (root / "opt/edge-agent/current").symlink_to("releases/1")


def test_a_dry_run_says_everything_and_changes_nothing(pi):
    before = sorted(pi.rglob("*")), files(pi)
    plan = install(pi, "--dry-run", *FIRST)
    for words in ("pip install", 'vehicle = "alfa_giulia"', "dtoverlay=mcp251xfd", "edge-agent-kiosk.service"):
        assert words in plan
    install(pi, "--dry-run", "--uninstall", "--purge")
    assert (sorted(pi.rglob("*")), files(pi)) == before


@pytest.mark.parametrize("board", sorted(path.stem for path in (ROOT / "firmware_configs/boards").iterdir()))
def test_every_board_is_offered_and_documented(pi, board):
    assert board in install(pi, "--help")
    assert re.search(r"edge-agent\.txt|edge-agent-board\.service", install(pi, "--dry-run", "--board", board))
    assert f"`{board}`" in (ROOT / "docs/hardware.md").read_text()


def test_every_option_is_documented(pi):
    manual = (ROOT / "docs/install.md").read_text()
    assert [
        option for option in re.findall(r"^  (--[\w-]+)", install(pi, "--help"), re.M) if option not in manual
    ] == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--board", "mcp2516"], "unknown board"),
        (["--bitrate", "500k"], "bits per second"),
        (["--vehicle"], "needs a value"),
        (["--vehicle", "--kiosk"], "needs a value"),
        (["--gps", 'a"b'], "quotes"),
        (["--vehicle", "car.toml", "--dry-run"], "neither a file nor a shipped profile"),
        (["--purge"], "goes with --uninstall"),
        (["--upgrade"], "unknown option"),
        (["--wheels", "nowhere"], "not a folder"),
        (["--python", "false"], "3.10 or later"),
    ],
)
def test_a_mistake_is_named_before_anything_changes(pi, options, message):
    assert message in install(pi, *options, ok=False)
    assert list(files(pi)) == ["boot/firmware/config.txt"]


def test_the_fleet_server_comes_without_the_agent(pi):
    plan = install(pi, "--dry-run", "--fleet-server")
    assert "edge-agent-fleet.service" in plan
    assert "agent.toml" not in plan


def test_your_own_profile_is_copied_to_where_the_service_can_read_it(pi, tmp_path, monkeypatch):
    lend_dependencies(pi)
    (dbc := tmp_path / "car.dbc").write_text('BO_ 1 M: 2 X\n SG_ V : 0|16@1+ (0.01,0) [0|0] "km/h" X\n')
    dbc.chmod(0o600)
    (tmp_path / "car.toml").write_text(f'dbc = ["{dbc}"]\n[signals.speed]\nfrom = "M.V"\n')
    monkeypatch.chdir(tmp_path)
    install(pi, "--vehicle", "car.toml")
    copies, settings = pi / "etc/edge-agent/vehicle", pi / "etc/edge-agent/agent.toml"
    assert {path.name: path.stat().st_mode & 0o777 for path in copies.iterdir()} == {
        "car.toml": 0o644,
        "car.dbc": 0o644,
    }
    dbc.unlink()
    assert [signal.name for signal in load_profile(load_config(settings).vehicle).can_signals] == ["speed"]

    check = [sys.executable, ROOT / "tools/installer/check.py", settings]
    (copies / "car.dbc").chmod(0o600)
    assert "may not read" in subprocess.run(check, capture_output=True, text=True).stderr


def test_install_repeat_refused_upgrade_and_uninstall(pi):
    lend_dependencies(pi)
    assert "Reboot" in install(pi, *FIRST)
    settings, current = pi / "etc/edge-agent/agent.toml", pi / "opt/edge-agent/current"
    config = load_config(settings)
    assert (config.can[0].channel, config.can[0].poll_obd, config.gps.port) == ("can_a", False, "/dev/edge-gps")
    assert config.database.parent == config.camera.weights_folder.parent == Path("/var/lib/edge-agent")
    assert settings.stat().st_mode & 0o777 == 0o640
    assert "alfa_giulia" in subprocess.check_output([current / "bin/edge-agent", "vehicle", "list"], text=True)
    assert (pi / "boot/firmware/config.txt").read_text() == BOOT + "\n[all]\ninclude edge-agent.txt\n"
    assert "DISPLAY_URL=http://127.0.0.1:8420/" in (pi / "etc/edge-agent/kiosk.env").read_text()
    enabled = {path.name for path in (pi / "etc/systemd/system/multi-user.target.wants").iterdir()}
    assert enabled == {"edge-agent.service", "edge-agent-kiosk.service", "edge-agent-poweroff.path"}
    for unit in (pi / "etc/systemd/system").glob("*.service"):
        for path in re.findall(r"/(opt/edge-agent/\S+)", unit.read_text()):
            assert (pi / path).exists()

    # Every suggestion in the file works once its # is taken away.
    suggested = re.sub(r"^# (\[|\w+ = )", r"\1", settings.read_text(), flags=re.M)
    settings.write_text(suggested)
    (pi / "var/lib/edge-agent/agent.db").write_text("trips")
    before, release = files(pi, "etc", "boot", "var"), current.resolve()
    repeated = install(pi, *FIRST)
    assert "were not applied" in repeated
    assert "Reboot" not in repeated
    assert files(pi, "etc", "boot", "var") == before
    assert not release.exists()

    release = current.resolve()
    settings.write_text(suggested.replace("/var/lib/edge-agent/agent.db", "agent.db"))
    assert "can write only under /var/lib/edge-agent" in install(pi, ok=False)
    assert list(release.parent.iterdir()) == [release] == [current.resolve()]

    install(pi, "--uninstall")
    assert sorted(files(pi)) == ["boot/firmware/config.txt", "etc/edge-agent/agent.toml", "var/lib/edge-agent/agent.db"]
    assert (pi / "boot/firmware/config.txt").read_text() == BOOT
    assert not [path for path in pi.rglob("*") if path.is_symlink()]
    install(pi, "--uninstall", "--purge")
    assert list(files(pi)) == ["boot/firmware/config.txt"]
