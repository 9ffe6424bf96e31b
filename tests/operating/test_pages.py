import re

from playwright.sync_api import expect

from edge_agent.protocol.enrollment import read_code
from tests.operating.support import BenchCar

HOSTILE = "<img src=x onerror=alert(1)>"


def visit(page, fleet, token):
    page.on("dialog", lambda question: question.accept())
    page.goto(f"{fleet.url}/login#token={token}")
    page.locator(".bar nav a").first.wait_for()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def test_an_administrator_rolls_out_enrols_revokes_and_reads_the_log(page, desk, car, tmp_path):
    car.drive("a")
    car.sync(desk.fleet, HOSTILE)
    visit(page, desk.fleet, desk.token)
    page.get_by_role("link", name=HOSTILE).click()
    press(page, "Ask for a support bundle")
    expect(page.get_by_text("Waiting for the vehicle")).to_be_visible()
    press(page, "Replace the device")
    press(page, "Make a code")
    assert read_code(page.locator(".secret").inner_text().split()[-1])
    press(page, "Close")
    press(page, "Revoke")
    page.get_by_label("If it was stolen").fill("2020-01-01T00:00")
    press(page, "Revoke")
    expect(page.get_by_text("1 trip from a revoked device")).to_be_visible()
    press(page, "Bring back")
    expect(page.get_by_text("1 trip from a revoked device")).to_be_hidden()

    page.get_by_role("link", name="Roll-outs").click()
    press(page, "New thresholds")
    page.get_by_label("Harsh braking").fill("4")
    press(page, "Roll out")
    expect(page.get_by_role("alert")).to_contain_text("1.5")
    page.get_by_label("Harsh braking").fill("0.4")
    press(page, "Roll out")
    with BenchCar(tmp_path, desk.fleet, "van") as van:
        van.park_until(lambda: van.in_use.config.coaching.harsh_braking == 0.4)
        expect(page.get_by_text("In use: 1")).to_be_visible()
    press(page, "Withdraw")
    expect(page.get_by_text("Withdrawn")).to_be_visible()

    page.get_by_role("link", name="Access").click()
    press(page, "New token")
    page.get_by_role("textbox", name="Name").fill("driver-2")
    press(page, "Make a token")
    expect(page.locator(".secret")).to_have_text(re.compile("^ea_"))
    press(page, "Close")
    page.get_by_role("link", name="Audit log").click()
    expect(page.get_by_role("row").filter(has_text="uploads.set_aside")).to_contain_text(HOSTILE)


def test_a_driver_gets_pages_of_their_own_trips_and_none_that_fail(page, desk, car):
    car.drive("own", 600, driver="driver-1")
    car.drive("other", 600, driver="other-driver")
    car.sync(desk.fleet)
    refused = []
    page.on("response", lambda response: response.status >= 400 and refused.append(response.url))
    visit(page, desk.fleet, desk.fleet.token(user="driver-1", role="driver"))
    tabs = page.locator(".bar nav a").all_inner_texts()
    assert not {"Vehicles", "Roll-outs", "Access"} & set(tabs)
    for fragment in [*map(str.lower, tabs), "trips/own", "drivers?name=driver-1", "search?query=action%3Dbrake"]:
        page.goto("about:blank")
        page.goto(f"{desk.fleet.url}/#/{fragment}", wait_until="networkidle")
        assert "other-driver" not in page.content()
    assert [url for url in refused if "favicon" not in url] == []
