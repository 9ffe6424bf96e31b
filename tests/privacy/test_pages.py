"""An administrator's way through the pages, in Chromium."""

from playwright.sync_api import expect

from edge_agent.records import Event
from tests.web.browser import browser, page  # noqa: F401

HOSTILE = "<img src=x onerror=alert(1)>"


def test_an_administrator_annotates_defines_protects_and_erases(sqlite_desk, car, page, tmp_path):  # noqa: F811
    desk, fleet = sqlite_desk, sqlite_desk.fleet
    events = [Event(100, "harsh_braking", 1, 0.8), Event(900, "impact", 1, 3)]
    car.drive("a", 3000, driver="driver-1", events=events)
    car.sync(fleet)
    page.goto(fleet.url)
    page.get_by_label("Paste your user token").fill(desk.token)
    page.get_by_role("button", name="Sign in").click()
    page.locator(".bar").wait_for()

    def submit(opener, fields, stays=False):
        page.get_by_role("button", name=opener, exact=True).first.click()
        for label, text in fields.items():
            page.locator("dialog").get_by_label(label).fill(text)
        page.screenshot(path=tmp_path / f"{opener}.png")
        page.locator("dialog .primary").click()
        if stays:
            expect(page.locator("dialog form")).to_have_count(0)
            page.keyboard.press("Escape")
        expect(page.locator("dialog")).to_have_count(0)

    def shows(name, *texts):
        for text in texts:
            expect(page.locator("main")).to_contain_text(text)
        page.screenshot(path=tmp_path / f"{name}.png", full_page=True)

    page.goto(f"{fleet.url}/#/trips/a")
    submit("Tags", {"Tags": "Winter build/4"})
    submit("Dispute this event", {"What happened": HOSTILE})
    submit("Reassign", {"Who drove": "driver-2"})
    submit("Video", {"Reason": "claim 12"}, stays=True)
    shows("trip", "winter", "Disputed", "driver-2", "Nothing cost any points")

    page.get_by_role("link", name="Events").click()
    submit("Define an event", {"Name": "rolling", "Condition": "speed > 5"})
    submit("Add a webhook", {"Address": f"{fleet.url}/health"}, stays=True)
    shows("events", "Possible impact", HOSTILE, "speed > 5", "127.0.0.1")
    car.sync(fleet)
    page.get_by_role("link", name="Find").click()
    shows("search", "Exact")

    page.goto(f"{fleet.url}/#/vehicles?name=car")
    submit("Change tags", {"Tags": "spring"})
    shows("vehicle", "spring")
    page.get_by_role("link", name="Privacy").click()
    submit("Add a zone", {"Name": HOSTILE, "Latitude": "50", "Longitude": "8"})
    submit("Set an age", {"Days": "36500"})
    page.get_by_role("button", name="Switch off").click()
    shows("privacy", HOSTILE, "Not yet in car", "ranking are off", "The vehicle has no video", "kept for 36,500 days")

    page.get_by_role("link", name="Drivers").click()
    submit("Roster", {"One name": "driver-1\n\ndriver-2\n"})
    page.get_by_role("link", name="driver-2").click()
    with page.expect_download():
        page.get_by_role("link", name="Export data").click()
    submit("Erase", {"Type the name": "driver-2"}, stays=True)
    assert (fleet.items("trips"), fleet.get("roster")) == ([], {"drivers": ["driver-1"]})
