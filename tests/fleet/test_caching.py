def test_no_browser_may_keep_the_fleets_data(sqlite_fleet):
    def caching(path):
        return sqlite_fleet.http.get(path).raise_for_status().headers["Cache-Control"]

    assert {caching(path) for path in ("/api/v1/trips", "/api/v1/drivers", "/review/trips")} == {"no-store"}
    assert caching("/static/dom.js") == "no-cache"
