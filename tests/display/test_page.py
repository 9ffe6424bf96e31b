import itertools
import re
import socket

import numpy as np
import pytest
from playwright.sync_api import expect

from edge_agent.behavior.palette import PALETTE
from edge_agent.daemon.display import Control, Notice
from tests.display.car import Car, running
from tests.waiting import wait_for

HOSTILE = '<img src=x onerror="document.title=1"><b>' + "W" * 55
COUNT_TONES = "window.tones = 0; Object.assign(OscillatorNode.prototype, { start: () => tones++, stop() {} })"
# What lies outside the screen or is cut off without an ellipsis, and what is too small to tap.
FLAWS = """() => [...document.querySelectorAll("body *")].filter((one) => one.checkVisibility() && !one.closest("svg"))
  .filter((one) => {
    const box = one.getBoundingClientRect(), scrolls = one.closest(".content");
    const outside = box.right > innerWidth + 1 || box.left < -1 || (!scrolls && box.bottom > innerHeight + 1);
    const cut = one.matches(".alert, .behavior, .verdict, .now") &&
      (one.scrollWidth > one.clientWidth + 1 || (one.matches(".card") && one.scrollHeight > one.clientHeight + 1));
    return outside || cut || (one.matches("button") && Math.min(box.width, box.height) < 75.5);
  }).map((one) => one.outerHTML.slice(0, 80))"""
CUT_OFF = """(all) => all.filter((one) => one.scrollWidth > one.clientWidth || one.scrollHeight > one.clientHeight + 4)
  .map((one) => one.textContent)"""


def button(page, name):
    return page.get_by_role("button", name=name)


def brake_hard(car, **signals):
    car.hold(1.5, speed=np.linspace(20, 12.5, 15), accel_long=-5, **signals)
    car.signals["accel_long"] = 0


def rough_trip(car):
    """3 km in a curve, with three harsh brakings."""
    for _ in range(3):
        car.hold(50, speed=np.minimum(12.5 + np.arange(500) / 10, 20), accel_long=0, yaw_rate=1)
        brake_hard(car, yaw_rate=1)
    car.park()


def test_before_any_trip(car, screen):
    screen.goto(car.url)
    expect(screen.get_by_text("Ready to drive")).to_be_visible()
    expect(screen.locator("nav .driver")).to_contain_text("Unknown")
    expect(button(screen, "Bookmark")).to_be_disabled()
    car.health["GPS"] = "check the baud rate"
    button(screen, "Sensors and sync").click()
    expect(screen.get_by_text("check the baud rate")).to_be_visible()


def test_moving_shows_the_colour_a_word_and_only_the_bookmark_button(car, screen):
    screen.goto(car.url)
    button(screen, "Settings").click()
    car.hold(5, speed=10, yaw_rate=15, accel_long=0)
    expect(screen.locator(".behavior")).to_have_text("Left")
    expect(screen.locator(".speed")).to_have_text("36km/h")
    red, green, blue = map(int, re.findall(r"\d+", screen.locator(".color").evaluate("e => e.style.background")))
    assert min(red, blue) > green + 40, "left is purple"
    expect(screen.get_by_role("button")).to_have_count(1)
    button(screen, "Bookmark").click()
    expect(screen.locator(".moving .bookmark")).to_have_text("Saved")
    wait_for(lambda: [event.kind for event in car.trips()[0][1]].count("bookmark") == 1)


@pytest.mark.parametrize(("sound", "tones"), [(True, 2), (False, 0)])
def test_an_alert_comes_with_its_sound_if_that_is_on_and_goes_again(start, screen, sound, tones):
    car = start(sound=sound)
    screen.add_init_script(COUNT_TONES)
    car.hold(3, speed=20, lead_distance=60)
    screen.goto(car.url)
    screen.locator(".behavior").click()
    car.hold(4, speed=20, lead_distance=8)
    expect(screen.get_by_role("alert")).to_have_text("Tailgating")
    brake_hard(car, lead_distance=8)
    car.hold(9, speed=12.5, lead_distance=60, accel_long=0)
    expect(screen.get_by_role("alert")).to_have_count(0)
    assert screen.evaluate("window.tones") == tones


def test_parked_shows_the_map_the_score_and_the_tip_in_the_chosen_units(car, screen):
    rough_trip(car)
    screen.goto(car.url)
    expect(screen.locator(".deductions")).to_have_text(re.compile(r"3×Harsh braking−\d+"))
    lost = int(screen.locator(".deductions strong").inner_text()[1:])
    expect(screen.locator(".score")).to_have_text(str(100 - lost))
    expect(screen.locator(".places li").first).to_have_text(re.compile(r"1at 9\d\d m"))
    expect(screen.get_by_role("img", name="Colour map")).to_be_visible()
    button(screen, "Settings").click()
    button(screen, "mph").click()
    button(screen, "Night").click()
    screen.reload()
    expect(screen.locator(".places li").first).to_have_text("1at 0.6 mi")
    expect(screen.locator("html")).to_have_attribute("data-theme", "night")


def test_driving_already_done_goes_to_a_name_only_when_someone_says_so(car, screen):
    screen.goto(car.url)
    for name, answer in (("driver-1", "For the trip so far"), ("driver-2", "From now on")):
        car.hold(20, speed=10, brake=0)
        car.park()
        screen.locator("nav .driver").click()
        button(screen, name).click()
        button(screen, answer).click()
        expect(screen.locator("nav .driver")).to_contain_text(name)
    wait_for(lambda: [trip.driver for trip, _ in car.trips()] == ["driver-1", "driver-2"])
    expect(screen.get_by_text("Last trip")).to_be_visible()
    expect(screen.get_by_text("Too short to score")).to_be_visible()


def test_similar_names_can_be_told_apart_and_private_mode_offers_none(start, screen):
    car = start(drivers=[f"Simulated driver {letter}" for letter in "ABC"])
    screen.goto(car.url)
    screen.locator("nav .driver").click()
    assert screen.locator(".option span").evaluate_all(CUT_OFF) == []
    button(screen, "driver B").click()
    expect(screen.locator("nav .driver")).to_contain_text("driver B")
    assert screen.locator("nav .driver strong").evaluate_all(CUT_OFF) == []
    car.display.controls["private"] = Control("Private mode", "", "lock", lambda: True, lambda on: None)
    screen.locator("nav .driver").click()
    expect(screen.locator("dialog")).to_contain_text("Private mode is on")
    expect(screen.locator(".option")).to_have_count(0)


def test_a_tap_on_the_map_explains_the_colours(car, screen):
    rough_trip(car)
    screen.goto(car.url)
    button(screen, "Colours").click()
    expect(screen.locator("dialog .legend li")).to_have_count(len(PALETTE))
    expect(screen.locator("dialog .legend li").last).to_be_in_viewport(ratio=1)


def test_a_phone_shows_the_whole_recording_notice(start, screen):
    car = start(links={"Trip review": "http://127.0.0.1/", "Fleet server": "http://127.0.0.1/"})
    car.display.notice("a", Notice("Private mode: not saved for the next start"))
    car.display.notice("recording", Notice("Recording driving, position, video, driver", "camera", "info"))
    screen.set_viewport_size({"width": 390, "height": 844})
    screen.goto(car.url)
    expect(screen.locator(".notices .chip")).to_have_count(2)
    assert screen.locator(".bar .clip").evaluate_all(CUT_OFF) == []


def test_the_proving_ground_cannot_wipe_out_a_score_and_withholds_the_next(car, screen):
    rough_trip(car)
    screen.goto(car.url)
    button(screen, "Settings").click()
    screen.get_by_role("switch").click()
    expect(screen.get_by_role("switch")).to_be_checked()
    rough_trip(car)
    screen.reload()
    expect(screen.get_by_text("Not scored")).to_be_visible()
    assert [trip.proving_ground for trip, _ in car.trips()] == [False, True]


def test_silent_sensors_and_a_hung_agent_look_stale(car, timed_screen):
    car.hold(3, speed=10)
    timed_screen.goto(car.url)
    expect(timed_screen.locator(".speed")).to_be_visible()
    with car.turning:
        expect(timed_screen.locator(".behavior")).to_have_text("Not updating")
        expect(timed_screen.locator(".speed")).to_be_hidden()
        assert timed_screen.locator(".color").evaluate("e => e.style.background") == ""
        expect(button(timed_screen, "Bookmark")).to_be_disabled()
    expect(timed_screen.locator(".speed")).to_be_visible()
    car.signals = {}
    expect(timed_screen.locator(".behavior")).to_have_text("No signal")


def test_frames_that_arrive_late_are_not_shown_as_live(car, timed_screen):
    car.hold(3, speed=10)
    timed_screen.goto(car.url)
    expect(timed_screen.locator(".speed")).to_be_visible()
    publish, delays = car.display._feed.publish, itertools.count(2)  # growing, since reconnecting forgives a steady one
    car.display._feed.publish = lambda frame: publish(frame | {"at": frame["at"] - next(delays)})
    timed_screen.wait_for_selector("body.stale")
    shown = timed_screen.evaluate("""async () => {
        const { watch } = await import(new URL("link.js", document.querySelector("script").src)), shown = [];
        let source;
        window.EventSource = class { constructor() { source = this; } close() {} };
        performance.now = () => 0;
        watch((frame) => shown.push(frame.at), () => null);
        for (const at of [0, -0.5, -0.1]) source.onmessage({ data: JSON.stringify({ at, state: {} }) });
        return shown;
    }""")
    assert shown == [0, -0.1]


def test_the_page_finds_a_restarted_agent_by_itself(tmp_path, monkeypatch, timed_screen):
    with socket.create_server(("127.0.0.1", 0)) as free:
        settings = {"port": free.getsockname()[1]}
    with running(Car(tmp_path, settings, monkeypatch)) as car:
        timed_screen.goto(car.url)
        expect(timed_screen.get_by_text("Ready to drive")).to_be_visible()
    expect(timed_screen.get_by_text("No connection to the agent")).to_be_visible()
    with running(Car(tmp_path, settings, monkeypatch)) as car:
        car.hold(3, speed=10)
        expect(timed_screen.locator(".speed")).to_have_text("36km/h")


def test_an_unreadable_database_costs_only_the_summary(car, screen):
    car.config.database.write_bytes(b"damaged" * 1000)
    screen.goto(car.url)
    expect(screen.get_by_text("The trip cannot be shown")).to_be_visible()
    expect(button(screen, "Sensors and sync")).to_contain_text("CAN")


@pytest.mark.parametrize("size", [(800, 480), (1920, 720), (600, 1024)])
def test_hostile_and_long_text_stays_text_and_everything_fits(start, screen, size):
    car = start(drivers=[HOSTILE, *map(str, range(40))], links={HOSTILE: "http://127.0.0.1/"})
    car.health |= {HOSTILE: HOSTILE * 5, "GPS": HOSTILE, "__proto__": "x"}
    car.display.notice("a", Notice(HOSTILE, HOSTILE, while_moving=True))
    car.display.controls[HOSTILE] = Control(HOSTILE, HOSTILE, "lock", lambda: True, lambda on: None)
    screen.set_viewport_size({"width": size[0], "height": size[1]})
    screen.goto(car.url)
    for opener in ("nav .status", "nav .square", "nav .driver"):
        screen.locator(opener).click()
        expect(screen.locator("dialog")).to_contain_text(HOSTILE)
        assert screen.evaluate(FLAWS) == []
        button(screen, HOSTILE if opener == "nav .driver" else "Close").last.click()
    expect(screen.locator("nav .driver")).to_contain_text(HOSTILE)
    rough_trip(car)
    expect(screen.locator(".score")).to_be_visible()
    assert screen.evaluate(FLAWS) == []
    car.hold(3, speed=6, accel_long=4.5, yaw_rate=-10)
    expect(screen.get_by_role("alert")).to_have_text("Harsh acceleration")
    expect(screen.locator(".behavior")).to_have_text("Right, accelerating")
    assert screen.evaluate(FLAWS) == []
    assert (screen.title(), screen.locator("img").count()) == ("edge-agent display", 0)
