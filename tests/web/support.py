"""A database of simulated trips that went through the real pipeline, and a server for it."""

import threading
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from edge_agent.config import ModelsConfig
from edge_agent.pipeline import Models, Pipeline
from edge_agent.recorder import record
from edge_agent.records import Event, Series, Trip
from edge_agent.simulation import outings
from edge_agent.store import Store
from edge_agent.web.server import WebServer

START = 1_767_600_000  # Monday 5 January 2026, 08:00 UTC
HOSTILE = "<img src=x onerror=window.hacked=1>\"'&</script>${x}"
FORMULA = '=HYPERLINK("x")'
SLOW, QUICK, TRAFFIC, NOWHERE, INSTANT = "slow", "quick", "traffic", "nowhere", "instant"


def build_database(path):
    models = Models(ModelsConfig())
    slow = outings.in_town(260, 1, 0.85)
    times = slow.series[0].times
    extras = [Series("table", name, times, 12 + times / 100) for name in ("battery_voltage", HOSTILE)]
    short = outings.in_town(20, 2, 1)
    drives = [
        (Trip(SLOW, START, driver="driver-1", vehicle="van"), slow._replace(series=[*slow.series, *extras])),
        (Trip(QUICK, START + 86_400, driver=FORMULA, vehicle=HOSTILE), outings.in_town(260, 1, 1.1)),
        (Trip(TRAFFIC, START + 8 * 86_400, driver=HOSTILE, models={"simulation": "test"}), outings.in_traffic(3)),
        (Trip(NOWHERE, 0), short._replace(series=short.series[:1])),
        (Trip(INSTANT, 0), outings.in_town(0.1, 2, 1)),
    ]
    with Store(path, create=True) as store, store.transaction():
        for trip, samples in drives:
            for progress in Pipeline(models, lambda _, trip=trip: trip).run([samples]):
                record(store, progress)
        store.append(store.trip(SLOW), events=[Event(700, "bookmark"), Event(900, HOSTILE, 2, 1, detail=HOSTILE)])
    return path


def first_run(database, trip, kind, code):
    """The first and last tick of the first stretch with this label."""
    with Store(database) as store:
        steps = getattr(store.timeline(store.trip(trip)), kind) == code
    start = int(steps.argmax())
    assert steps[start]
    return 2 * start, 2 * (start + int(np.append(steps[start:], False).argmin())) - 1


def reopen(database, trip):
    with Store(database) as store:
        store.append(replace(store.trip(trip), closed=False))


@contextmanager
def serving(app):
    ready = threading.Event()
    server = WebServer(app, "127.0.0.1", 0, lambda _: ready.set())
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    assert ready.wait(60)
    try:
        yield server.url
    finally:
        server.should_exit = True
        thread.join(60)


def drag(page, locator, start, end, down=0.5):
    """From one share of an element's width to another."""
    box = locator.bounding_box()
    page.mouse.move(box["x"] + start * box["width"], box["y"] + down * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + end * box["width"], box["y"] + down * box["height"], steps=3)
    page.mouse.up()


def wait_until_painted(canvas, color):
    """Until some pixel of the canvas has this red, green and blue, give or take a little."""
    script = """([canvas, color]) => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        for (let i = 0; i < data.length; i += 4) {
            if (data[i + 3] > 150 && color.every((value, k) => Math.abs(data[i + k] - value) < 30)) return true;
        }
    }"""
    _until(canvas.page, script, [canvas.element_handle(), list(color)])


def _until(page, script, argument):
    # wait_for_function evaluates text, which the pages' security policy forbids.
    for _ in range(300):
        if page.evaluate(script, argument):
            return
        page.wait_for_timeout(100)
    raise AssertionError("waited in vain")


def wait_until(locator, script):
    _until(locator.page, script, locator.element_handle())


def assert_fits(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "the page scrolls sideways"
    assert page.evaluate("window.hacked") is None
    assert page.locator("main img").count() == 0
