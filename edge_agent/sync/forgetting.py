"""Deletes in the vehicle what the fleet has erased or let expire: trips, clips and raw recordings."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from edge_agent.errors import UserError
from edge_agent.protocol.privacy import DATES, Erasure, Expiry, Forget, is_dated
from edge_agent.records import Trip
from edge_agent.sources import raw
from edge_agent.sources.files import RecordingFile
from edge_agent.store import Store, damage, pruning
from edge_agent.store.clips import clips_folder
from edge_agent.store.orders import Orders
from edge_agent.store.privacy import raw_folder
from edge_agent.vocabulary import DAY_S


class Swept(NamedTuple):
    still_open: set[str]  # trips that must go but are being driven; they go once they end, and are not uploaded
    unfinished: bool  # a rescue is under way, and may bring more


def sweep(store: Store) -> Swept:
    orders = Orders(store)
    held = [one for one in orders.held() if isinstance(one.content, Erasure | Expiry | Forget)]
    rescuing = held and damage.files_aside(store.path, damage.DAMAGED)
    trips = store.listing() if held else []
    still_open: set[str] = set()
    for outcome, order in held:
        fresh = outcome.state == "received"
        if isinstance(order, Erasure):
            # A clock that ran ahead must not save a trip that was here before the order.
            doomed = [
                trip
                for trip in trips
                if order.covers(trip.driver, trip.start) or (fresh and trip.clock != "gps" and order.names(trip.driver))
            ]
            strays = [file for file in _strays(store, trips) if _is_of(file, order)] if fresh else []
        elif isinstance(order, Expiry):
            today = max([order.today, *(trip.start for trip in _last_but_one(trips))])
            cutoff = today - order.days * DAY_S
            doomed = [one for one in trips if is_dated(one.start, one.clock) and one.start + one.duration < cutoff]
            strays = [file for file in _strays(store, trips) if DATES[0] <= file.stat().st_mtime < cutoff]
        else:
            assert isinstance(order, Forget)
            listed = set(order.trips)
            doomed = [trip for trip in trips if trip.id in listed]
            strays = [file for file in _strays(store, trips) if _trip_of(file) in listed]
        waiting = {trip.id for trip in doomed if not trip.closed}
        gone = {trip.id: trip for trip in doomed if trip.closed}
        _delete(store, list(gone.values()), strays)
        # Nothing can be deleted from inside a damaged copy, and its trips have been rescued.
        for copy in damage.files_aside(store.path, damage.RESCUED):
            if copy.stat().st_mtime < cutoff if isinstance(order, Expiry) else fresh:
                damage.delete(copy)
        trips, still_open = [trip for trip in trips if trip.id not in gone], still_open | waiting
        if fresh and rescuing:  # more trips are to come, and the file they come from must go too
            continue
        if outcome.state != ("working" if waiting else "done"):
            orders.report(outcome.stamp, "working" if waiting else "done")
    return Swept(still_open, bool(rescuing))


def _last_but_one(trips: Sequence[Trip]) -> list[Trip]:
    """Out of the server's reach, GPS tells the date. It takes two trips to say so, since one date may be a fault."""
    return sorted((trip for trip in trips if trip.clock == "gps"), key=lambda trip: trip.start)[-2:-1]


def _files(store: Store) -> list[Path]:
    folder = raw_folder(store)
    return [*clips_folder(store.path).glob("*/"), *(folder.glob("[0-9]" * 8 + "-*.raw") if folder else ())]


def _trip_of(file: Path) -> str:
    return file.stem.partition("-")[2] if file.suffix == ".raw" else file.name


def _strays(store: Store, trips: Sequence[Trip]) -> list[Path]:
    """The files of trips that the database no longer has."""
    known = {trip.id for trip in trips}
    return [file for file in _files(store) if _trip_of(file) not in known]


def _is_of(file: Path, erasure: Erasure) -> bool:
    with suppress(UserError, IndexError):  # a power cut may have left it without a header
        return file.suffix == ".raw" and erasure.names(raw.read_header(RecordingFile(file)).driver)
    return False


def _delete(store: Store, trips: Sequence[Trip], files: Sequence[Path]) -> None:
    """Files first, so that after a power cut the trip is still there to say that they must go."""
    ids = {trip.id for trip in trips}
    for file in [*files, *(file for file in (_files(store) if ids else ()) if _trip_of(file) in ids)]:
        if file.is_dir():
            shutil.rmtree(file)
        else:
            file.unlink(missing_ok=True)
    if not trips:
        return
    for trip in trips:
        with store.transaction():
            pruning.forget(store, trip)
            store.db.execute("UPDATE sync_rejected SET batch = NULL")
            store.db.execute("UPDATE sync_state SET pending = NULL")
    store.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
