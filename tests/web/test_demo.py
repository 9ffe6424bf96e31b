"""The demo as it runs in a terminal: it stays up, and its pages lead to each other."""

import os
import re
import signal
import subprocess
import sys

import httpx
import pytest
from playwright.sync_api import expect

from edge_agent.cli.demo import WATCHED_S
from edge_agent.demo.history import HOME_ROUTE, MARK, mark_new_trips
from edge_agent.records import Trip
from edge_agent.simulation.outings import then_parked
from edge_agent.simulation.town import RATE_HZ
from edge_agent.store import Store


def test_the_display_links_to_review_and_to_a_simulated_fleet(page, tmp_path):
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "edge_agent", "demo", "--no-browser", "--output", tmp_path]
    with subprocess.Popen(command, stdout=theirs) as demo, open(ours, encoding="utf-8") as output:  # noqa: PTH123
        os.close(theirs)
        try:
            display = next(line for line in output if line.startswith("Live display")).split()[-1]
            page.goto(display)
            review, fleet = (page.get_by_role("link", name=name).get_attribute("href") for name in ("review", "Fleet"))
            page.goto(review)
            expect(page.locator("a.tile", has_text="Under way")).to_have_count(1)
            page.goto(fleet)
            expect(page.locator("tbody tr", has_text=re.compile("Simulated"))).to_have_count(4)
            page.get_by_role("link", name="Search").click()
            page.get_by_role("button", name="Left turn with a pedestrian").click()
            page.locator(".moments a", has_text="simulated-camera-car").first.click()
            expect(page.locator(".about")).to_contain_text("Simulated")
            expect(page.locator(".camera")).to_contain_text("Boxes only")
            page.goto(fleet.split("/login")[0] + "/#/search?query=action=brake&vehicle=simulated-taxi")
            page.get_by_role("button", name="Request full data").click()
            page.get_by_role("link", name="See requests").click()
            expect(page.locator(".request summary").first).to_contain_text(re.compile("Ready$"))
        finally:
            demo.send_signal(signal.SIGTERM)
        assert demo.wait(120) == 0
    for url in (display, review, fleet):
        with pytest.raises(httpx.ConnectError):
            httpx.get(url, trust_env=False)


def test_every_new_trip_is_marked_as_simulated(tmp_path):
    with Store(tmp_path / "agent.db", create=True) as store:
        mark_new_trips(store.path)
        store.append(Trip("bare", 0))
        store.append(Trip("labelled", 1, models={"infer": "v1"}))
        assert [trip.models for trip in store.trips()] == [MARK, {"infer": "v1"} | MARK]


def test_the_watched_drive_is_long_enough_for_a_score_and_ends_parked():
    table, stop = then_parked(WATCHED_S, HOME_ROUTE, 10)
    assert WATCHED_S <= stop < WATCHED_S + 60
    assert table["wheel_speed"].sum() / RATE_HZ > 2020
    assert not any(table[name][table["time"] >= stop].any() for name in ("speed", "brake", "brake_pressed"))
    assert table["time"][-1] == pytest.approx(stop + 10, abs=0.1)
