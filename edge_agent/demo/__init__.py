"""A simulated car drives into the real daemon, with its display, trip review and a fleet server on this machine."""

import importlib.util
import json
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import datetime, timezone
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from edge_agent.config import ModelsConfig
from edge_agent.daemon.display_glance import PARKED_S
from edge_agent.demo.history import DRIVERS, HISTORY, HOME_ROUTE, LIVE_CAR, mark_new_trips, record_outings
from edge_agent.demo.processes import URL, background, command
from edge_agent.pipeline import Models
from edge_agent.simulation import outings, rig, town
from edge_agent.store import Store
from edge_agent.vehicles import load_profile
from edge_agent.vocabulary import LABELS, color_name, label_name

PROFILE = "toyota_rav4"
QUERY = "intention=left_turn"
FIRST_TURN_S = 12  # a shorter drive has no left turn of its own to find
CLOCK_SLACK_S = 60
REPORT_INTERVAL_S = 2
IGNITION_OFF_S = 3600  # after parking
FLEET_MODULES = ("alembic", "fastapi", "prometheus_client", "sqlalchemy")


class Moment(NamedTuple):
    seconds: float
    speed: float  # m/s
    color: str | None
    labels: list[str]


@dataclass(frozen=True)
class Audience:
    say: Callable[[str], None]
    show: Callable[[Moment], None]
    open: Callable[[str], None]  # gets the display's URL
    stays: bool  # the car parks after its drive, and the pages stay up until an interrupt


class _Pages(NamedTuple):
    links: dict[str, str]
    sync: str  # the daemon's section
    searched: list[str]  # the options that say where to search


def run_demo(seconds: float, folder: Path, audience: Audience) -> None:
    """Leaves the databases, logs and maps in an empty `folder`."""
    database, config, say = folder / "agent.db", folder / "agent.toml", audience.say
    with ExitStack() as running:
        say("Simulating some earlier trips...")
        pages = running.enter_context(_pages(folder, database, say))
        can, gps, imu = (running.enter_context(closing(rig.Port())) for _ in range(3))
        devices = rig.configuration(PROFILE, can, gps, imu)
        config.write_text(devices + _display(pages.links) + pages.sync, encoding="utf-8")
        daemon = running.enter_context(background(folder / "agent.log", "run", "--config", str(config)))
        daemon.wait_for("whenever the car is awake")
        display = daemon.wait_for(f"(?<=display on ){URL}")
        say(
            "\n".join(
                ["", *(f"{name + ':':14}{url}" for name, url in {"Live display": display, **pages.links}.items())]
            )
        )
        audience.open(display)

        table = town.drive(seconds, HOME_ROUTE)
        if audience.stays:
            table, seconds = outings.then_parked(seconds, HOME_ROUTE, IGNITION_OFF_S)
            seconds += PARKED_S  # until the display agrees
        say(f"\nA simulated car drives for {seconds:.0f} s, sending CAN frames, NMEA and IMU bytes to the daemon.\n")
        utc = datetime.now(timezone.utc).timestamp()
        times = rig.play(rig.schedule(table, utc, load_profile(PROFILE), can, gps, imu))
        trip = _report(takewhile(lambda now: now <= seconds, times), database, audience.show)
        if audience.stays:
            running.enter_context(rig.playing(times))
        else:
            daemon.stop()
            if pages.sync:
                say("\n" + command("sync", "--config", str(config)))
        for name in ("map.png", "map.html"):
            command("export", "map", "--db", str(database), "--trip", trip, "--output", str(folder / name))
        search = ["search", QUERY, "--top", "3"]
        if seconds >= FIRST_TURN_S:
            search += ["--since", f"{utc - CLOCK_SLACK_S:.0f}"]
        say(f"\n$ edge-agent {' '.join(search)}\n" + command(*search, *pages.searched))
        say(f"\nColour map: {folder / 'map.html'} and {folder / 'map.png'}\nDatabase:   {database}")
        if audience.stays:
            say("\nThe car is parked, and the pages stay up. Ctrl-C ends the demo.")
            threading.Event().wait()
        audience.open((folder / "map.html").as_uri())


@contextmanager
def _pages(folder: Path, database: Path, say: Callable[[str], None]) -> Iterator[_Pages]:
    """Trip review and, if it is installed, the fleet, both with some trips in them."""
    models, now = Models(ModelsConfig()), datetime.now(timezone.utc).timestamp()
    record_outings(database, HISTORY[LIVE_CAR], models, now)
    mark_new_trips(database)
    with background(folder / "review.log", "review", "--db", str(database), "--port", "0", "--no-browser") as review:
        if not all(map(importlib.util.find_spec, FLEET_MODULES)):
            say("The [fleet] extra is not installed, so the search will be local.")
            yield _Pages({"Trip review": review.wait_for(URL)}, "", ["--db", str(database)])
            return
        from edge_agent.demo import fleet

        fleet.make_tokens(folder)
        with background(
            folder / "fleet.log", "fleet", "serve", "--data", str(folder / "fleet"), "--port", "0"
        ) as server:
            url, user = server.wait_for(URL), fleet.token_file(folder, fleet.USER)
            fleet.upload_other_vehicles(folder, url, models, now)
            sign_in = f"{url}/login#token={user.read_text(encoding='utf-8')}"
            token = fleet.token_file(folder, LIVE_CAR).name
            with fleet.other_vehicles_online(folder, url):
                yield _Pages(
                    {"Trip review": review.wait_for(URL), "Fleet server": sign_in},
                    f'\n[sync]\nserver = "{url}"\ntoken_file = "{token}"\ninterval = 10\n',
                    ["--server", url, "--token-file", str(user)],
                )


def _display(links: dict[str, str]) -> str:
    entries = ", ".join(f'"{name}" = "{url}"' for name, url in links.items())
    return f"\n[display]\nport = 0\ndrivers = {json.dumps(DRIVERS)}\nlinks = {{ {entries} }}\n"


def _report(times: Iterator[float], database: Path, show: Callable[[Moment], None]) -> str:
    """Shows what the daemon has stored, not what the simulation knows. Gives the newest trip's id."""
    due = REPORT_INTERVAL_S
    with Store(database) as store:
        for seconds in times:
            if seconds < due:
                continue
            due += REPORT_INTERVAL_S
            for trip in store.open_trips():
                if tick := store.ticks(trip, first=trip.last_tick):
                    labels = [name for kind in LABELS if (name := label_name(kind, tick.label(kind)[0]))]
                    show(Moment(trip.duration, tick.signal("speed")[0], color_name(tick.label("color")[0]), labels))
        return store.trips()[-1].id
