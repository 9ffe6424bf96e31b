"""The trip list and the review page, in Chromium."""

import io
import re
import sqlite3
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from edge_agent.behavior.palette import PALETTE
from edge_agent.records import Trip
from edge_agent.store import Store
from edge_agent.store.clips import clip_file
from edge_agent.store.videos import remember_videos
from edge_agent.vocabulary import ATTENTIONS, INTENTIONS
from edge_agent.web.local import review_app
from edge_agent.web.tiles import open_tiles
from tests.web import support
from tests.web.support import HOSTILE, INSTANT, NOWHERE, QUICK, SLOW, TRAFFIC, drag, first_run, serving

LEFT_TURN = INTENTIONS.index("left_turn")
LEFT = PALETTE["left"].to_bytes(3, "big")


def value(page, name):
    return page.locator(".lane .head", has=page.get_by_text(name, exact=True)).locator(".value")


def elapsed(page):
    return page.locator(".lane.axis .name")


def seconds(page):
    return float(page.get_by_role("slider").get_attribute("aria-valuenow"))


def wait_for_signals(page):
    """Their lanes push the timeline up, from under the mouse."""
    expect(value(page, "Battery voltage")).to_be_visible()


def test_the_list_leads_to_a_trip_whose_panels_share_one_cursor(page, review, database):
    page.goto(review)
    expect(page.locator("a.tile")).to_have_count(5)
    expect(page.locator("a.tile").first).to_contain_text("Simulated")
    card = page.locator("a.tile", has_text="Mon 5 Jan 2026, 08:00")
    expect(card).to_contain_text("events")
    support.wait_until_painted(card.locator("canvas.ribbon"), LEFT)
    card.click()
    first, _ = first_run(database, SLOW, "intention", LEFT_TURN)
    page.get_by_role("button", name="Left turn").last.wait_for()
    page.locator(".entry", has_text="Left turn").first.click()
    with Store(database) as store:
        tick = store.ticks(store.trip(SLOW), first, first)
    expect(value(page, "Intention")).to_have_text("Left turn")
    expect(value(page, "Speed")).to_have_text(f"{tick.signal('speed')[0] * 3.6:.1f} km/h")
    expect(value(page, "Battery voltage")).to_have_text(f"{tick.signal('battery_voltage')[0]:.1f}")
    expect(page.locator(".now")).to_contain_text("Left turn")
    expect(page.locator(".entry.current", has_text="Left turn")).to_have_count(1)
    support.wait_until_painted(page.locator(".features canvas").last, int(tick.label("color")[0]).to_bytes(3, "big"))
    expect(page).to_have_url(re.compile(f"#/trips/{SLOW}\\?t={first / 10:g}$"))
    page.reload()
    expect(value(page, "Intention")).to_have_text("Left turn")
    page.get_by_role("button", name="km/h").click()
    expect(value(page, "Speed")).to_have_text(f"{tick.signal('speed')[0] / 0.44704:.1f} mph")
    page.get_by_role("button", name="Choose signals").click()
    page.get_by_label("Feature R").check()
    expect(value(page, "Feature R")).to_have_text(f"{(tick.label('color')[0] >> 16) / 255:.2f}")


def test_keys_dragging_and_playing_move_the_cursor(page, review):
    page.goto(f"{review}/#/trips/{SLOW}?time={support.START + 60}")
    expect(elapsed(page)).to_have_text("1:00.0")
    for key, expected in [("ArrowRight", "1:01.0"), ("Shift+ArrowLeft", "0:51.0"), (".", "0:51.1"), ("Home", "0:00.0")]:
        page.keyboard.press(key)
        expect(elapsed(page)).to_have_text(expected)
    page.keyboard.press("n")
    expect(value(page, "Intention")).to_have_text("Left turn")
    wait_for_signals(page)
    length = float(page.get_by_role("slider").get_attribute("aria-valuemax"))
    drag(page, page.get_by_role("slider"), 0.1, 0.5)
    assert seconds(page) == pytest.approx(length / 2, abs=0.5)
    drag(page, page.locator(".tracks"), 0.5, 0.6)
    assert seconds(page) == pytest.approx(length / 2 + 9, abs=0.5)

    before = seconds(page)
    page.get_by_role("button", name="Zoom to the car").click()
    page.keyboard.press("Shift+ArrowRight")
    page.locator(".map-panel canvas").last.click()  # the middle, where the car was
    assert seconds(page) == pytest.approx(before, abs=4)

    page.keyboard.press("End")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press(" ")
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuenow", f"{length:g}")
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()


def test_a_label_is_corrected_in_place_and_undone(page, review, database):
    first, last = first_run(database, SLOW, "intention", LEFT_TURN)
    page.goto(f"{review}/#/trips/{SLOW}?t={first / 10 + 1}")
    page.get_by_role("button", name="Correct label").click()
    page.locator(".popover").get_by_role("button", name="U-turn").evaluate("one => [one.click(), one.click()]")
    expect(value(page, "Intention")).to_have_text("U-turn")
    assert first_run(database, SLOW, "intention", INTENTIONS.index("u_turn")) == (first, last)
    page.reload()
    page.get_by_role("button", name="Undo this correction").click()
    expect(value(page, "Intention")).to_have_text("Left turn")

    wait_for_signals(page)
    page.keyboard.down("Shift")
    drag(page, page.locator(".lane.intention canvas"), 0.5, 0.6)
    page.keyboard.up("Shift")
    page.get_by_label("To", exact=True).fill("0:10")
    page.locator(".popover").get_by_role("button", name="Right merge").click()
    expect(page.locator(".toast")).to_contain_text("must end after it starts")
    page.get_by_label("To", exact=True).fill("0:50")
    page.locator(".popover").get_by_role("button", name="Right merge").click()
    expect(page.locator(".toast")).to_contain_text("Corrected")
    assert first_run(database, SLOW, "intention", INTENTIONS.index("right_merge")) == pytest.approx((450, 499), abs=2)


def test_similar_moments_and_other_passes_open_at_their_place(page, review, database):
    first, last = first_run(database, SLOW, "intention", LEFT_TURN)
    page.goto(f"{review}/#/trips/{SLOW}?t={(first + last) // 20}")
    page.get_by_role("button", name="Compare passes").click()
    cards = page.locator(".passes .tile")
    expect(cards).to_have_count(2)
    before = cards.last.locator("strong").inner_text()
    drag(page, page.locator(".speeds canvas"), 0.5, 0.65)
    expect(cards.last.locator("strong")).not_to_have_text(before)
    assert f"/trips/{QUICK}?t=" in cards.last.get_attribute("href")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Find moments like this").click()
    page.locator(".moments a").first.click()
    expect(page.locator("dialog")).to_have_count(0)
    page.keyboard.press("ArrowRight")
    page.locator(".review").wait_for()
    assert f"/trips/{SLOW}?t={first // 10}" not in page.url
    expect(page.locator(".entry", has_text="Left turn").first).to_be_visible()


def test_an_opened_result_is_the_example_for_similar_moments(page, review):
    with page.expect_response("**/review/search?*") as search:
        page.goto(f"{review}/#/search?query=intention=left_turn")
    best = search.value.json()["moments"][0]
    page.locator(".moments a").first.click()
    with page.expect_response("**/similar?*") as similar:
        page.get_by_role("button", name="Find moments like this").click()
    example = similar.value.json()["example"]
    assert (example["trip"], example["tick"], example["labels"]) == (best["trip"], best["tick"], best["labels"])


def test_leaving_a_trip_wins_over_a_pending_update_of_its_address(page, review):
    page.goto(f"{review}/#/trips/{SLOW}")
    page.locator(".review").wait_for()
    page.evaluate("""() => {
        location.hash = "#/search";
        document.querySelector("[title^='Copy a link']").click();
    }""")
    expect(page.get_by_label("Description")).to_be_visible()


def test_video_follows_the_cursor_under_the_boxes(page, review, database, tmp_path):
    first, last = first_run(database, TRAFFIC, "attention", ATTENTIONS.index("car"))
    writer = cv2.VideoWriter(str(tmp_path / "front.webm"), cv2.VideoWriter.fourcc(*"VP80"), 5, (160, 90))
    for frame in range(100):
        writer.write(np.full((90, 160, 3), frame, np.uint8))
    writer.release()
    with Store(database) as store:
        store.db.executescript("INSERT INTO recordings VALUES ('r', '', '[]'); UPDATE trips SET recording = 'r'")
        remember_videos(store.db, "r", {tmp_path / "front.webm": store.trip(TRAFFIC).time(first) - 2})
    page.goto(f"{review}/#/trips/{TRAFFIC}?t={first / 10}")
    video = page.locator("video")
    expect(video).to_be_visible()
    expect(value(page, "Attention")).to_have_text("Car")
    support.wait_until(video, "video => Math.abs(video.currentTime - 2) < 0.05")
    support.wait_until_painted(page.locator(".camera canvas"), (0x6F, 0x9B, 0xF5))
    page.keyboard.press(" ")
    support.wait_until(video, "video => !video.paused && video.currentTime > 2.2")
    page.keyboard.press("End")
    expect(video).to_be_hidden()

    clip = clip_file(database, SLOW, 650, 749, "bookmark")
    clip.parent.mkdir(parents=True)
    (tmp_path / "front.webm").rename(clip)
    page.goto(f"{review}/#/trips/{SLOW}")
    page.locator(".entry", has_text="Bookmark").click()
    support.wait_until(video, "video => !video.hidden && Math.abs(video.currentTime - 5) < 0.05")
    page.goto(f"{review}/?again#/trips/{TRAFFIC}?t={last / 10}")
    expect(page.locator(".camera")).to_contain_text("The video is missing")


def test_a_base_map_comes_from_a_file_or_a_url(page, database, tmp_path):
    picture = io.BytesIO()
    Image.new("RGB", (256, 256), "#404040").save(picture, "png")
    with closing(sqlite3.connect(tmp_path / "town.mbtiles")) as file, file:
        file.execute("CREATE TABLE metadata AS SELECT 'attribution' name, '<b>&copy; Mapmakers</b>' value")
        file.execute("CREATE TABLE tiles (zoom_level, tile_column, tile_row, tile_data)")
        # The tile with 49.01° N, 8.40° E is column 535 and, from the north, row 351.
        file.execute("INSERT INTO tiles VALUES (10, 535, 1023 - 351, ?)", [picture.getvalue()])
    with serving(review_app(database, open_tiles(str(tmp_path / "town.mbtiles")))) as url:
        page.goto(f"{url}/#/trips/{SLOW}")
        expect(page.locator(".credit")).to_have_text("© Mapmakers")
        corner = "canvas => canvas.getContext('2d').getImageData(3, 3, 1, 1).data[3] > 100"
        support.wait_until(page.locator(".map-panel canvas").first, corner)

    async def tile_server(scope, receive, send):
        from starlette.responses import Response

        if scope["type"] == "http":
            await Response(picture.getvalue(), media_type="image/png")(scope, receive, send)

    with serving(tile_server) as tiles, serving(review_app(database, open_tiles(tiles + "/{z}/{x}/{y}.png"))) as url:
        with page.expect_response(re.compile(r"/\d+/\d+/\d+\.png")) as tile:
            page.goto(f"{url}/#/trips/{SLOW}")
        assert tile.value.ok


def test_a_trip_that_is_being_recorded_grows(page, review, database):
    support.reopen(database, NOWHERE)
    page.clock.install()
    page.goto(f"{review}/#/trips/{NOWHERE}")
    expect(page.locator(".about")).to_contain_text("Under way")
    with Store(database) as store:
        trip, more = store.trip(NOWHERE), store.ticks(store.trip(SLOW), 200, 599)
        store.append(replace(trip, last_tick=599), more)
    page.clock.fast_forward(6000)
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuemax", "59.9")
    page.keyboard.press("End")
    expect(value(page, "Battery voltage")).to_have_text("12.6")


def test_an_empty_list_shows_the_first_trip_once_there_is_one(page, database, tmp_path):
    with Store(tmp_path / "empty.db", create=True) as store, serving(review_app(store.path)) as url:
        page.goto(url)
        expect(page.get_by_text("No trips yet")).to_be_visible()
        with Store(database) as other:
            store.append(trip := other.trip(NOWHERE), other.ticks(trip), other.segments(trip))
        expect(page.locator("a.tile")).to_have_count(1)
        page.goto("about:blank")


def test_an_open_list_follows_a_trip_from_its_start_to_its_end(page, review, database):
    page.clock.install()
    page.goto(review)
    tiles = page.locator("a.tile")
    expect(tiles).to_have_count(5)
    focused = tiles.nth(2).element_handle()
    focused.focus()
    with Store(database) as store:
        slow = store.trip(SLOW)
        trip = replace(slow, id="new", start=2e9, last_tick=99, closed=False)
        store.append(trip, store.ticks(slow, 0, 99))
        page.clock.fast_forward(6000)
        expect(tiles).to_have_count(6)
        expect(tiles.first).to_contain_text("Under way")
        expect(tiles.first).to_contain_text("10 s")
        store.append(replace(slow, id="new", start=2e9), store.ticks(slow, 100), store.segments(slow))
    page.clock.fast_forward(6000)
    expect(tiles.first).not_to_contain_text("Under way")
    support.wait_until_painted(tiles.first.locator("canvas.ribbon"), LEFT)
    assert focused.evaluate("tile => tile === document.activeElement")


def test_a_sketch_that_failed_is_fetched_again(page, review):
    page.route("**/sketch*", lambda route: route.abort())
    page.goto(review)
    expect(page.get_by_text("No preview")).to_have_count(5)
    page.unroute("**/sketch*")
    expect(page.get_by_text("No preview")).to_have_count(0)


def test_a_list_of_several_pages_stays_whole_while_trips_come_and_go(page, tmp_path):
    def expect_list(numbers):
        page.clock.fast_forward(6000)
        expect(page.locator("a.tile .fact", has_text="Driver")).to_have_text([f"Driver {one}" for one in numbers])

    trips = [
        Trip(f"{number:03}", 1.8e9 + 3600 * number, driver=f"Driver {number}", closed=True) for number in range(51)
    ]
    with Store(tmp_path / "many.db", create=True) as store, serving(review_app(store.path)) as url:
        for trip in trips[:50]:
            store.append(trip)
        page.clock.install()
        page.goto(url)
        expect_list(range(49, 25, -1))
        page.get_by_role("button", name="Show more").click()
        expect_list(range(49, 1, -1))
        with store.transaction():
            store.db.execute("DELETE FROM trips WHERE id = '010'")
        older = [number for number in range(49, -1, -1) if number != 10]
        expect_list(older[:48])
        store.append(trips[50])
        expect_list([50, *older[:47]])
        page.get_by_role("button", name="Show more").click()
        expect_list([50, *older])
        expect(page.get_by_role("button", name="Show more")).to_be_hidden()


def test_empty_and_failing_cases_say_what_is_wrong(page, review, tmp_path):
    with Store(tmp_path / "empty.db", create=True), serving(review_app(tmp_path / "empty.db")) as url:
        page.goto(url)
        expect(page.get_by_text("No trips yet")).to_be_visible()
        page.goto(f"{url}/#/search?query=action=brake")
        expect(page.locator(".empty")).to_have_text("No moment matchesNothing like this was recorded.")
        page.goto(f"{url}/#/search?query=attention=person&min_speed=5")
        expect(page.locator(".empty")).to_contain_text("within these filters. Only trips with a camera")
    page.get_by_role("link", name="Trips").click()
    expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached")

    for fragment, text in {"/trips/missing": "no trip 'missing'", "/nonsense": "no such page"}.items():
        page.goto(f"{review}/#{fragment}")
        expect(page.locator("main")).to_contain_text(text)
    page.goto(f"{review}/#/trips/{NOWHERE}?t=nonsense")
    page.get_by_role("button", name="Compare passes").click()
    expect(page.get_by_role("alert")).to_contain_text("no GPS position")
    page.goto(f"{review}/#/trips/{INSTANT}?t=1e9")
    expect(page.locator("dialog")).to_have_count(0)  # the trip before is too short as well
    expect(page.get_by_text("too short for a fair score")).to_be_visible()
    page.keyboard.press("f")
    expect(page.get_by_role("alert")).to_contain_text("shorter than")

    page.route("**/ticks?*", lambda route: route.fulfill(status=500))
    page.goto(f"{review}/#/trips/{SLOW}")
    expect(page.locator(".note")).to_contain_text("could not be loaded")
    page.unroute("**/ticks?*")
    expect(value(page, "Yaw rate")).to_be_visible()
    expect(page.locator(".note")).to_be_hidden()


@pytest.mark.parametrize(("width", "height", "scheme"), [(360, 740, "dark"), (1100, 700, "light")])
def test_hostile_text_stays_text_and_pages_fit(page, review, width, height, scheme):
    page.set_viewport_size({"width": width, "height": height})
    page.emulate_media(color_scheme=scheme)
    for fragment in ("/trips", f"/trips/{SLOW}", f"/trips/{TRAFFIC}", "/search?query=action=brake"):
        page.goto(f"{review}/#{fragment}")
        page.reload()
        expect(page.locator("main")).to_contain_text(HOSTILE)
        support.assert_fits(page)
    expect(page.locator("html")).to_have_attribute("data-theme", "night" if scheme == "dark" else "day")
    page.get_by_role("button", name=re.compile("theme")).click()
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "day" if scheme == "dark" else "night")
