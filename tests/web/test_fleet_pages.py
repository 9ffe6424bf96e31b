"""The fleet's pages in Chromium, and who may see them."""

import csv
import json
import re

import httpx
import pytest
from playwright.sync_api import expect

from edge_agent.fleet import sessions
from edge_agent.fleet.audit import entries
from edge_agent.fleet.database import reading, writing
from edge_agent.fleet.pages import LOGIN_PATHS
from edge_agent.fleet.tokens import revoke_tokens
from edge_agent.protocol.batch import Batch, Health
from edge_agent.protocol.envelope import pack
from edge_agent.sync import sync_now
from edge_agent.training.drives import load_drives
from edge_agent.vocabulary import INTENTIONS
from edge_agent.web.assets import STATIC
from tests.fleet.postgres import Cluster
from tests.fleet.support import Fleet, bearer
from tests.web import support
from tests.web.support import FORMULA, HOSTILE, QUICK, SLOW, TRAFFIC, drag


@pytest.fixture
def fleet(empty_fleet, database):
    sync_now(database, empty_fleet.config("van"))
    return empty_fleet


def sign_in(page, fleet, fragment=""):
    page.goto(f"{fleet.url}/#{fragment}")
    page.get_by_label("Paste your user token").fill(fleet.token(user="analyst-1") + " ")
    page.get_by_role("button", name="Sign in").click()
    page.locator(".bar").wait_for()


def test_only_the_login_page_answers_without_a_token(fleet):
    files = [f"/static/{path.relative_to(STATIC)}" for path in STATIC.rglob("*") if path.is_file()]
    routes = ["/", "/session", "/review/site", "/review/trips", f"/review/trips/{SLOW}", "/review/tiles/0/0/0"]
    with httpx.Client(base_url=fleet.url, trust_env=False) as stranger:
        answered = {path for path in [*files, *routes, "/login"] if stranger.get(path).status_code != 401}
        assert answered == LOGIN_PATHS
        assert stranger.post(f"/review/trips/{SLOW}/corrections?label=u_turn").status_code == 401
        assert stranger.get("/review/trips", headers=bearer(fleet.token(vehicle="van"))).status_code == 403


def test_a_session_is_for_our_own_pages_and_ends(empty_fleet):
    def start(client):
        response = client.post("/session", headers=bearer(token := empty_fleet.token(user="analyst-1")))
        assert "HttpOnly" in response.headers["set-cookie"]
        assert token not in response.headers["set-cookie"]
        assert client.get("/api/v1/vehicles").status_code == 200
        return {"Cookie": f"{sessions.COOKIE}={client.cookies[sessions.COOKIE]}"}

    with httpx.Client(base_url=empty_fleet.url, trust_env=False) as client:
        kept = start(client)
        assert client.post("/api/v1/requests", headers={"Origin": "https://example.org"}).status_code == 401
        assert client.get("/review/trips", headers={"Sec-Fetch-Site": "same-site"}).status_code == 401
        assert client.post("/session").status_code == 400
        client.delete("/session")
        assert client.get("/api/v1/vehicles", headers=kept).status_code == 401
        start(client)
        revoke_tokens(empty_fleet.engine, name="analyst-1")
        assert client.get("/api/v1/vehicles").status_code == 401
        start(client)
        with writing(empty_fleet.engine) as connection:
            connection.execute(sessions.sessions.update().values(expires=0))
        assert client.get("/api/v1/vehicles").status_code == 401
        behind_proxy = bearer(empty_fleet.token(user="analyst-1")) | {"Origin": "https://fleet.example.org"}
        assert "Secure" in client.post("/session", headers=behind_proxy).headers["set-cookie"]


def test_signing_in_explains_refusals_and_an_empty_fleet_explains_itself(page, empty_fleet):
    page.goto(f"{empty_fleet.url}/#/drivers")
    for token, text in {f"ünknown {HOSTILE}": "unknown", empty_fleet.token(vehicle="van"): "vehicle's token"}.items():
        page.get_by_label("Paste your user token").fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text(text)
    sign_in(page, empty_fleet, "/drivers")
    expect(page.get_by_text("No drivers yet")).to_be_visible()
    for name, text in {"Trips": "No trips yet", "Requests": "No requests yet", "Vehicles": "Never synced"}.items():
        page.get_by_role("link", name=name).click()
        expect(page.get_by_text(text)).to_be_visible()
    page.get_by_role("link", name="van").click()
    expect(page.get_by_text("No trips yet")).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    expect(page).to_have_url(re.compile("/login$"))

    page.goto("about:blank")
    page.add_init_script("window.setInterval = () => 0")  # a refresh could learn of the revocation before the click
    page.goto(f"{empty_fleet.url}/login#token={empty_fleet.token(user='analyst-2')}")
    expect(page.get_by_text("Never synced")).to_be_visible()
    assert "token" not in page.url
    revoke_tokens(empty_fleet.engine, name="analyst-2")
    page.get_by_role("link", name="Trips").click()
    expect(page).to_have_url(re.compile("/login#/trips$"))


def test_health_and_profiles_keep_hostile_text_as_text(page, fleet):
    health = Health(agent=HOSTILE, devices={"GPS": HOSTILE * 9, "IMU": "ok"}, backlog_trips=2, backlog_seconds=600)
    fleet.post(pack(Batch(source="other", health=health)), HOSTILE).raise_for_status()
    page.clock.install()
    sign_in(page, fleet)
    worst = page.locator("tbody tr").first
    for text in ("Needs attention", f"GPS: {HOSTILE}", "2 trips, 10 min"):
        expect(worst).to_contain_text(text)
    support.assert_fits(page)
    page.route("**/api/v1/vehicles?*", lambda route: route.abort())
    page.clock.fast_forward(6000)
    expect(page.get_by_role("alert")).to_contain_text("out of date")
    page.unroute("**/api/v1/vehicles?*")

    page.set_viewport_size({"width": 380, "height": 800})
    worst.get_by_role("link").click()
    expect(page.locator("h1")).to_have_text(HOSTILE)
    support.assert_fits(page)
    page.get_by_role("link", name="Drivers").click()
    page.get_by_role("link", name=HOSTILE).click()
    profile = fleet.get("drivers/profile", name=HOSTILE)
    expect(page.locator(".statistics")).to_contain_text(f"{profile['kilometres']:.1f}".removesuffix(".0") + " km")
    expect(page.locator(".behaviour")).to_contain_text("Left turn")
    expect(page.locator("a.tile")).to_have_count(1)
    support.assert_fits(page)
    page.get_by_label("Period").select_option("7")
    expect(page.get_by_text("No trips in this period")).to_be_visible()


def test_a_profiles_figures_follow_its_trips(page, empty_fleet, database):
    page.clock.install()
    config = empty_fleet.config("van")
    sign_in(page, empty_fleet, "/vehicles?name=van")
    for text in ("Never synced", "No trips yet"):
        expect(page.get_by_text(text)).to_be_visible()
    sync_now(database, config)
    page.clock.fast_forward(6000)
    expect(page.locator("a.tile")).to_have_count(5)
    expect(page.locator(".statistics")).to_contain_text("5 trips")
    expect(page.get_by_text("Never synced")).to_have_count(0)


def test_a_query_is_drawn_on_the_timeline_and_its_results_exported(page, fleet):
    sign_in(page, fleet, "/search")
    description = page.get_by_label("Description")
    drag(page, page.locator(".steps.action"), 0.01, 0.39)
    page.locator(".popover").get_by_role("button", name="Any braking").click()
    expect(description).to_have_value("action=brake for=2s then for=3s")
    page.locator(".moments").wait_for()
    drag(page, page.locator(".steps.intention"), 0.99, 0.41)
    page.locator(".popover").get_by_role("button", name="Left turn").click()
    query = "action=brake for=2s then intention=left_turn for=3s"
    expect(description).to_have_value(query)
    hits = fleet.get("search", query=query, top=24)
    expect(page.locator(".moments .tile")).to_have_count(len(hits))
    with page.expect_download() as download:
        page.get_by_role("button", name="JSON").click()
    assert json.loads(download.value.path().read_text()) == hits

    page.get_by_text("Filters").click()
    page.get_by_label("Driver", exact=False).last.select_option(FORMULA)
    expect(page.locator(".moments .tile", has_not_text=FORMULA)).to_have_count(0)
    page.locator(".moments .tick").first.check()
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    (row,) = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert (row["driver"], row["trip"]) == (f"'{FORMULA}", QUICK)
    with reading(fleet.engine) as connection:
        logged = {entry.subject: entry.detail for entry in connection.execute(entries("export.results", None, None))}
    assert logged == {"json": {"moments": len(hits)}, "csv": {"moments": 1}}

    description.fill("intention=turn then attention=person,bicycle")
    description.press("Enter")
    expect(page.locator(".block:not(.open)")).to_have_text(["Any turn", "Pedestrian or Bicycle"])
    description.fill(f"intention={HOSTILE}")
    description.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Unknown intention")
    page.goto(row["link"])
    expected = float(row["time"]) - support.START - 86_400
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuenow", f"{expected:g}")


def test_results_say_what_they_lack_and_only_the_complete_are_requested(page, fleet, database, cli, tmp_path):
    sign_in(page, fleet, "/search?query=intention=left_turn attention=person&driver=driver-1")
    expect(page.locator(".shortfall")).to_contain_text("None of these has everything you asked for: no camera.")
    expect(page.get_by_role("button", name="request full data")).to_be_disabled()
    page.locator(".moments .tick").first.check()
    page.get_by_role("button", name="Request full data for 1").click()
    expect(page.locator(".toast")).to_contain_text("Requested")
    page.get_by_label("Driver").last.select_option("")
    expect(page.locator(".shortfall")).to_contain_text("1 of these has everything")
    notes = page.locator(".corner .badge:last-child").all_inner_texts()
    assert set(notes[1:]) >= {"No camera", "No person"}
    with page.expect_response("**/api/v1/requests") as asked:
        page.get_by_role("button", name="Request full data for 1").click()
    assert [one["trip"] for one in asked.value.json()["stretches"]] == [TRAFFIC]

    sync_now(database, fleet.config("van"))
    page.get_by_role("link", name="Requests", exact=True).click()
    seeing, blind = page.locator(".request").first, page.locator(".request").last
    expect(seeing.locator("td.files")).to_have_text("ObjectsSignals")
    expect(blind.locator("td.files")).to_have_text("Signals")
    _, *command = seeing.locator("code").inner_text().split()
    saved = cli(*command, "--output", tmp_path / "saved", env={"EDGE_AGENT_TOKEN": fleet.token(user="analyst-1")})
    assert saved.stdout.count(".csv") == 2


def test_full_data_is_requested_shown_corrected_and_trained_on(page, fleet, database, tmp_path):
    page.clock.install()
    sign_in(page, fleet, f"/trips/{SLOW}?t=100")
    expect(page.locator(".lane.signal")).to_have_count(1)
    page.get_by_role("button", name="Request this minute").click()
    expect(page.locator(".note")).to_contain_text("Requested")
    sync_now(database, fleet.config("van"))
    page.clock.fast_forward(6000)
    expect(page.locator(".lane.signal", has_text="Battery voltage")).to_contain_text("13")

    page.get_by_role("button", name="Correct label").click()
    page.get_by_label("From").fill("1:40")
    page.get_by_label("To", exact=True).fill("1:45")
    page.locator(".popover").get_by_role("button", name="Right merge").click()
    expect(page.locator(".lane.intention .value")).to_have_text("Right merge")
    (best,) = fleet.get("search", query="intention=right_merge", top=1)
    assert (best["trip"], best["time"], best["distance"]) == (SLOW, support.START + 100, 0)

    page.get_by_role("link", name="Requests", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Signals").click()
    download.value.save_as(tmp_path / "ticks.csv")
    (drive,) = load_drives([tmp_path / "ticks.csv"])
    assert (drive.targets["intention"] == INTENTIONS.index("right_merge")).sum() == 50
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Withdraw").click()
    expect(page.get_by_text("No requests yet")).to_be_visible()

    page.goto(f"{fleet.url}/#/search?query=intention=right_merge")
    page.locator(".moments .tick").first.check()
    page.get_by_role("button", name="Request full data").click()
    page.get_by_role("link", name="See requests").click()
    expect(page.locator("tbody tr")).to_contain_text("Waiting for the vehicle")


def test_review_reads_postgresql_as_it_reads_the_vehicle(database, review, tmp_path):
    def both(path):
        return fleet.http.get(f"/review/trips/{SLOW}{path}").json(), local.get(f"/review/trips/{SLOW}{path}").json()

    with (
        Cluster() as cluster,
        Fleet(tmp_path / "fleet", cluster.new_database()) as fleet,
        httpx.Client(base_url=review, trust_env=False) as local,
    ):
        sync_now(database, fleet.config("van"))
        there, here = both("")
        assert all(there[name] == here[name] for name in ("labels", "ticks", "start", "driver"))
        assert there["score"]["value"] == here["score"]["value"]
        there, here = (found["passes"][1] for found in both("/passes?tick=1100"))
        assert (there["trip"]["id"], there["tick"]) == (QUICK, pytest.approx(here["tick"], abs=15))

        moments = [{"trip": SLOW, "time": support.START + time} for time in (50, 40, 100)]
        fleet.http.post("/api/v1/requests", json={"moments": moments}).raise_for_status()
        sync_now(database, fleet.config("van"))
        assert both("")[0]["fullRate"] == [[300, 650], [900, 1150]]
        there, here = both("/ticks?tick=320&count=300")
        assert there == here

        path = f"/review/trips/{SLOW}/corrections"
        (made,) = fleet.http.post(f"{path}?label=right_merge&tick=1000&last=1049").json()["corrections"]
        local.post(f"{path}?kind=action&label=left_brake&tick=0&last=9")  # makes the vehicle send the trip again
        sync_now(database, fleet.config("van"))
        assert fleet.get("search", query="intention=right_merge", top=1)[0]["distance"] == 0
        assert fleet.http.delete(f"{path}/{made['id']}").json()["corrections"] == []
        assert all(hit["trip"] != SLOW for hit in fleet.get("search", query="intention=right_merge"))
