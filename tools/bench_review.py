"""Times opening and scrubbing a long trip in `edge-agent review`, in Chromium without a GPU.

python tools/bench_review.py [--hours 3] [--db FILE]
"""

import argparse
import os
import statistics
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from bench_server import serving_review

sys.path.insert(0, str(Path(__file__).parents[1]))

from edge_agent.behavior.segments import segment
from edge_agent.config import ModelsConfig
from edge_agent.pipeline import Models, Pipeline
from edge_agent.records import Ticks, Trip
from edge_agent.simulation import outings
from edge_agent.store import Store
from tests.web.browser import chromium

RUNS = 5
FRAMES = 300
# Resolves once the map and the lanes are on the screen, and again once the signals at the cursor are.
WATCH = """
const shown = (ready) => new Promise((resolve) => {
    const check = () => (ready() ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(check));
    check();
});
window.opened = shown(() => document.querySelector(".map canvas")?.hasAttribute("width"));
window.complete = shown(() => document.querySelectorAll(".lane.signal canvas[width]").length > 1);
"""
RECORD_FRAMES = """() => {
    const times = (window.frames_ = []);
    const note = (time) => { times.push(time); requestAnimationFrame(note); };
    requestAnimationFrame(note);
}"""


def labelled(samples, models):
    blocks = list(Pipeline(models, lambda _: Trip("long", 1.8e9)).run([samples]))
    return (
        blocks[-1].trip,
        Ticks.join([one.ticks for one in blocks]),
        [event for one in blocks for event in one.events],
    )


def build(path, hours):
    """Town driving, which has the most segments, with a camera's objects throughout."""
    models = Models(ModelsConfig())
    trip, ticks, events = labelled(outings.in_town(hours * 3600, 5, 1), models)
    traffic = labelled(outings.in_traffic(1), models)[1]
    period = len(traffic) // 2 * 2
    objects = np.tile(traffic.objects, len(ticks) // period)
    objects["tick"] += np.arange(len(objects)) // len(traffic.objects) * period
    attention = np.resize(traffic.label("attention")[:period], len(ticks))
    ticks = replace(ticks, objects=objects, labels=ticks.labels | {"attention": attention})
    with Store(path, create=True) as store:
        store.append(trip, ticks, segment(ticks), events)


def cpu_clock(page):
    """Gives the ms of CPU that the page's thread has used, which other work on the machine does not change."""
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    return lambda: (
        1000 * {one["name"]: one["value"] for one in session.send("Performance.getMetrics")["metrics"]}["TaskDuration"]
    )


def all_cpu(browser, server):
    """In ms, of the server and of every process of the browser. On an idle machine a page takes no longer."""
    processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    clock_ticks = sum(map(int, Path(f"/proc/{server.pid}/stat").read_text().split()[13:15]))
    return 1000 * (sum(one["cpuTime"] for one in processes) + clock_ticks / os.sysconf("SC_CLK_TCK"))


def scrub(page, busy):
    """Drags across the whole trip, one move to a frame."""
    bar = page.get_by_role("slider").bounding_box()
    page.mouse.move(bar["x"] + 1, bar["y"] + 20)
    page.mouse.down()
    page.evaluate(RECORD_FRAMES)
    before = busy()
    page.mouse.move(bar["x"] + bar["width"] - 1, bar["y"] + 20, steps=FRAMES)
    return np.diff(page.evaluate("frames_")), (busy() - before) / FRAMES


def measure(url, server, trip):
    opened, complete, work = [], [], []
    with chromium() as browser:
        for run in range(RUNS):
            page = browser.new_context(viewport={"width": 1440, "height": 900}).new_page()  # with an empty cache
            page.add_init_script(WATCH)
            page.goto(f"{url}/static/logo.svg")  # starts the tab's process
            page.wait_for_timeout(2500)
            clock, before = cpu_clock(page), all_cpu(browser, server)
            page.goto(f"{url}/#/trips/{trip.id}?t={trip.duration / 2}")
            opened.append(page.evaluate("opened"))
            complete.append(page.evaluate("complete"))
            work.append(all_cpu(browser, server) - before)
            if run == RUNS - 1:
                for name in ("while signals load", "afterwards"):
                    gaps, busy = scrub(page, clock)
                    middle, late = np.percentile(gaps, (50, 95))
                    print(
                        f"scrub {name}: frames {middle:.1f} ms apart, 95% within {late:.1f}; {busy:.1f} ms CPU a move"
                    )
                    page.mouse.up()
                    page.wait_for_timeout(5000)
            page.context.close()
    for name, times in (("map and labels", opened), ("signals too", complete), ("CPU of browser and server", work)):
        print(f"open, {name}: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=3)
    parser.add_argument("--db", type=Path, help="use its longest trip; a missing file is filled with a simulated one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = options.db or Path(folder) / "long.db"
        if not path.exists():
            build(path, options.hours)
        with Store(path) as store:
            trip = max(store.trips(), key=lambda one: one.duration)
            print(
                f"{trip.duration / 3600:.1f} h, {len(store.segments(trip))} segments, {len(store.events(trip))} events"
            )
        with serving_review(path) as (url, server):
            measure(url, server, trip)


if __name__ == "__main__":
    main()
