"""The commands that read a vehicle's database, on a few real drives and on 1,000 hours of copies of them."""

import shutil
import time
import uuid

import httpx
import numpy as np
from bench_process import AGENT, cost_of, report
from bench_server import serving_fleet, serving_review, vehicle_token_file

from edge_agent.store import Store, tracks
from edge_agent.tracks import keep_tracks

HOURS = 1000
RUNS = 5
AS_FAST = 1.25  # runs of one command differ by nearly this much
QUERY = "intention=left_turn"


def enlarge(small, large):
    """Each round of copies starts after the one before, so every road has been driven many times."""
    unfinished = shutil.copyfile(small, large.with_suffix(".part"))
    with Store(unfinished) as store:
        db, trips = store.db, store.trips()
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -200000")
        db.conn.create_function("new_id", 0, lambda: str(uuid.uuid4()))
        span = trips[-1].start + trips[-1].duration - trips[0].start + 3600
        ((last,),) = db.execute("SELECT max(key) FROM trips")
        for copy in range(1, int(HOURS * 3600 / sum(trip.duration for trip in trips)) + 1):
            moved = f"+ {copy * last}"
            new = {"key": f"key {moved}", "id": "new_id()", "start": f"start + {copy * span}", "recording": "NULL"}
            _copy_rows(db, "trips", new, f"key <= {last}")
            for table in db.tables:
                if "trip_key" in table.columns_dict and table.name not in ("search_tracks", "sync_due"):
                    _copy_rows(db, table.name, {"trip_key": f"trip_key {moved}", "id": "NULL"}, f"trip_key <= {last}")
        while tracks.without_track(db, 1):
            keep_tracks(store)
        db.execute("PRAGMA journal_mode = WAL")
    unfinished.rename(large)


def _copy_rows(db, table, new, condition):
    values = ", ".join(new.get(name, name) for name in db[table].columns_dict)
    db.execute(f"INSERT INTO {table} SELECT {values} FROM {table} WHERE {condition}")


def trips_of(database):
    with Store(database) as store:
        return store.trips()


def compare(what, small, large, unit="s"):
    report(f"{what}: large beside small", large / small, "×", most=AS_FAST, note=f"{large:.2f} and {small:.2f} {unit}")


def wall(*arguments):
    return cost_of(*AGENT, *arguments, repeats=RUNS).wall


def review_ms(database, trip):
    paths = {"the list": "/trips", "a trip": f"/trips/{trip}", "its signals": f"/trips/{trip}/ticks?tick=0&count=600"}
    paths |= {"its road's passes": f"/trips/{trip}/passes?tick=3000", "a search": f"/search?query={QUERY}"}
    with serving_review(database) as (url, _), httpx.Client(timeout=120) as client:
        times = {}
        for name, path in paths.items():
            replies = [client.get(f"{url}/review{path}").raise_for_status() for _ in range(2 * RUNS)]
            times[name] = [1000 * reply.elapsed.total_seconds() for reply in replies]
    return times


def sync_seconds(database, folder):
    """The first upload's CPU for each driving hour, and then the time of a sync that has nothing to send."""
    token = vehicle_token_file(folder)
    with serving_fleet(folder) as (url, _):
        command = ("sync", "--db", database, "--server", url, "--token-file", token)
        first, again = cost_of(*AGENT, *command), cost_of(*AGENT, *command, repeats=RUNS)
    hours = sum(trip.duration for trip in trips_of(database)) / 3600
    return 1000 * (first.cpu - again.cpu) / hours, again.wall


def replay_seconds(database, drive):
    """With the work at a trip's end. A new driver each time makes it store the drive anew."""
    runs = [("replay", drive, "--db", database, "--driver", time.monotonic()) for _ in range(RUNS)]
    return np.median([cost_of(*AGENT, *run).wall for run in runs])


def commands(small, large, drive, folder):
    trip = max(trips_of(small), key=lambda one: one.duration)
    like = ("--like", f"{trip.id}@{trip.start + 300}")
    for name, database in (("small", small), ("large", large)):
        report(f"search by description, {name}", wall("search", QUERY, "--db", database), "s", most=1)
        report(f"search by example, {name}", wall("search", *like, "--db", database), "s", most=1)
    for what, file in (("ticks", "ticks.csv"), ("map", "map.png")):
        export = ("export", what, "--trip", trip.id, "--output", folder / file, "--db")
        compare(f"export {what} of one trip", wall(*export, small), wall(*export, large))
    few, many = review_ms(small, trip.id), review_ms(large, trip.id)
    for name in few:
        note = f"{np.median(few[name]):.0f} ms in the small one; the first time, {many[name][0]:.0f}"
        report(f"review, {name}, large", np.median(many[name]), "ms", note=note)
    compare("replay of one more trip", *(replay_seconds(database, drive) for database in (small, large)))


def syncing(small, large, folder):
    few, many = [sync_seconds(database, folder / f"fleet-{database.stem}") for database in (small, large)]
    compare("first sync, CPU for a driving hour", few[0], many[0], "ms")
    compare("sync with nothing new", few[1], many[1])
