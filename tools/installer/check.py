"""For tools/install: fails unless this release can run with a configuration, and prints what that needs.

Usage: check.py CONFIG. The first line is the camera's kind; the rest is the kiosk's environment.
"""

import stat
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from edge_agent.config import Config, load_config
from edge_agent.config.camera import CSI, is_pipeline
from edge_agent.config.toml import load_toml
from edge_agent.errors import UserError
from edge_agent.pipeline import Models
from edge_agent.sources.inputs import inputs_of
from edge_agent.vehicles import load_profile, shipped_profiles
from edge_agent.vehicles.profile import ProfileFile

STATE = Path("/var/lib/edge-agent")
USER = "edge-agent"
HIDDEN = [Path(folder) for folder in ("/home", "/root", "/tmp", "/var/tmp")]
OWN_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def check_readable(path: Path, settings: Path) -> None:
    """By the service's user, in its sandbox."""
    if settings not in path.parents and any(folder in path.parents for folder in HIDDEN):
        raise UserError(f"the service cannot see {path}; copy it into {settings}, and name it there")
    with suppress(KeyError):  # an owner without a name is not the service
        if USER in (path.group(), path.owner()):
            return
    if not path.stat().st_mode & stat.S_IROTH:
        raise UserError(f"the service may not read {path}; run `sudo chmod a+r` on it")


def check(config: Config, settings: Path) -> None:
    if not inputs_of(config):
        raise UserError("nothing to record: the configuration needs a [[can]], [gps] or [imu] section")
    written = {"database": config.database, "[raw] folder": config.raw and config.raw.folder}
    for key, path in written.items():
        if path and STATE not in path.parents:
            raise UserError(f'the service can write only under {STATE}; set {key} = "{STATE / path.name}"')
    if config.vehicle:
        profile = load_profile(config.vehicle).path
        for path in () if profile in shipped_profiles().values() else (profile, *load_toml(profile, ProfileFile).dbc):
            check_readable(path.resolve(), settings)
    elif config.can:
        raise UserError("[[can]] needs a vehicle, to decode its frames with")
    Models(config.models)


def describe(config: Config) -> None:
    device = config.camera and config.camera.device
    print("none" if not device else "gstreamer" if device == CSI or is_pipeline(device) else "direct")
    if display := config.display:
        host = OWN_ADDRESS.get(display.host, display.host)
        query = f"?token={quote(display.token(), safe='')}" if display.token_file else ""
        print(f"DISPLAY_HOST={host}\nDISPLAY_PORT={display.port}")
        print(f"DISPLAY_URL=http://{f'[{host}]' if ':' in host else host}:{display.port}/{query}")


if __name__ == "__main__":
    try:
        configuration = load_config(Path(sys.argv[1]))
        check(configuration, Path(sys.argv[1]).resolve().parent)
        describe(configuration)
    except UserError as error:
        sys.exit(str(error))
