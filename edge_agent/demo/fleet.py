"""The demo's fleet: tokens, and the other vehicles' uploads. Needs the [fleet] extra."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from edge_agent.config.sync import SyncConfig
from edge_agent.demo.history import CAMERA_CAR, HISTORY, LIVE_CAR, record_outings
from edge_agent.fleet.database import open_database
from edge_agent.fleet.tokens import create_token
from edge_agent.pipeline import Models
from edge_agent.store import Store
from edge_agent.sync import Uploader, sync_now
from edge_agent.sync.client import Client

USER = "demo"
OTHER_VEHICLES = sorted(HISTORY.keys() - {LIVE_CAR})
INTERVAL_S = 1  # a vehicle with nothing new calls at every tenth


def token_file(folder: Path, holder: str) -> Path:
    return folder / f"{holder}.token"


def make_tokens(folder: Path) -> None:
    engine = open_database(folder / "fleet")
    for holder in (USER, *HISTORY):
        file = token_file(folder, holder)
        file.touch(0o600)
        file.write_text(
            create_token(engine, "administrator" if holder == USER else "vehicle", holder), encoding="utf-8"
        )
    engine.dispose()


def upload_other_vehicles(folder: Path, url: str, models: Models, now: float) -> None:
    def config(holder: str) -> SyncConfig:
        return SyncConfig(server=url, token_file=token_file(folder, holder))

    for vehicle in OTHER_VEHICLES:
        record_outings(folder / f"{vehicle}.db", HISTORY[vehicle], models, now)
        sync_now(folder / f"{vehicle}.db", config(vehicle))
    # The camera car's signals and boxes are asked for, so that its trips show everything.
    with Store(folder / f"{CAMERA_CAR}.db") as store, Client(config(USER)) as client:
        client.json("POST", "/api/v1/requests", {"moments": [{"trip": trip.id} for trip in store.trips()]})
    sync_now(folder / f"{CAMERA_CAR}.db", config(CAMERA_CAR))


@contextmanager
def other_vehicles_online(folder: Path, url: str) -> Iterator[None]:
    """So that they answer requests for full data."""
    log = logging.getLogger(Uploader.__module__)  # Ctrl-C may end the server first, which is no news for the terminal
    log.addHandler(logging.FileHandler(folder / "vehicles.log", encoding="utf-8", delay=True))
    log.propagate = False
    with ExitStack() as online:
        for vehicle in OTHER_VEHICLES:
            config = SyncConfig(server=url, token_file=token_file(folder, vehicle), interval=INTERVAL_S)
            uploader = Uploader(folder / f"{vehicle}.db", config, health=dict)
            uploader.start()
            online.callback(uploader.stop)
        yield
