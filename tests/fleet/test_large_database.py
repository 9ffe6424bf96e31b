"""What a sync costs must not depend on how many other trips the database holds."""

import pytest

from edge_agent.fleet import orders
from edge_agent.fleet.database import writing
from edge_agent.protocol.annotations import Rules
from edge_agent.protocol.privacy import Erasure
from edge_agent.records import Event, Trip
from edge_agent.store.outbox import Outbox
from edge_agent.sync.batches import next_load
from edge_agent.sync.client import Client
from edge_agent.sync.exchange import Exchange
from tests.fleet.support import MONDAY


def add_trips(store, first, stop):
    with store.transaction():
        for number in range(first, stop):
            store.append(Trip(f"old-{number:04}", MONDAY + number, last_tick=9, closed=True))


def instructions(store, work):
    """Of SQLite's virtual machine."""
    steps = []
    store.db.conn.set_progress_handler(lambda: steps.append(1), 1)
    work()
    store.db.conn.set_progress_handler(None, 1)
    return len(steps)


def test_a_batch_reads_only_its_own_trips_and_still_counts_the_backlog(car):
    outbox, costs = Outbox(car.store), []
    for first, stop in ((0, 10), (10, 500)):
        add_trips(car.store, first, stop)
        backlog = {unsent.trip: unsent.ticks_left for unsent in outbox.unsent()}
        load = next_load(car.store, outbox, [], (), 3, backlog)
        assert (load.backlog_trips, load.backlog_ticks, load.more) == (stop - 3, 10 * (stop - 3), True)
        costs.append(instructions(car.store, lambda backlog=backlog: next_load(car.store, outbox, [], (), 3, backlog)))
    assert costs[1] == pytest.approx(costs[0], rel=0.05)


def test_a_periodic_sync_costs_the_same_with_many_trips_and_standing_orders(sqlite_fleet, car):
    with writing(sqlite_fleet.engine) as connection:
        orders.give(connection, Erasure(id="e", digest="d", before=MONDAY), subject="e")
        orders.give(connection, Rules(rules=[]))
    with Client(sqlite_fleet.config()) as client:
        exchange, costs = Exchange(car.store, client, sqlite_fleet.config()), []

        def sync():
            assert exchange.has_news({})
            exchange.run({})
            assert not exchange.has_news({})

        for first, stop in ((0, 10), (10, 300)):
            add_trips(car.store, first, stop)
            for _ in range(3):
                car.drive(f"live-{first}", closed=False)
                cost = instructions(car.store, sync)
            costs.append(cost)
            car.drive(f"live-{first}")
    assert costs[1] == pytest.approx(costs[0], rel=0.2)


def test_any_change_to_a_trip_that_was_sent_makes_it_due_again(sqlite_fleet, car):
    trip, outbox = car.drive("a", events=["bookmark"]), Outbox(car.store)
    changes = [
        lambda: car.store.append(trip, events=[Event(5, "bookmark")]),
        lambda: car.store.db.execute("DELETE FROM event_data WHERE tick = 5"),
        lambda: car.store.db.execute("UPDATE trips SET driver = 'driver-2'"),
        lambda: car.store.retime(trip, MONDAY + 5, "gps"),
        lambda: car.relabel("a"),
        lambda: outbox.restart(outbox.chain().receipt, {}),
    ]
    for change in changes:
        car.sync(sqlite_fleet)
        assert not car.store.db.execute("SELECT * FROM sync_due").fetchall()
        change()
        assert [unsent.trip for unsent in outbox.unsent()] == ["a"]
