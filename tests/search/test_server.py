import pytest

from edge_agent.fleet.database import writing
from edge_agent.fleet.schema import tracks
from edge_agent.protocol.segments import PackedSegments, SegmentTable
from tests.fleet.postgres import Cluster
from tests.fleet.support import Fleet, Vehicle
from tests.search.trips import CRUISE, LEFT, TABLE, find, stretch, trip

TURN = [(10, CRUISE), (5, LEFT), (10, CRUISE)]


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request):
    return request.getfixturevalue("cluster").new_database() if request.param == "postgresql" else None


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with Fleet(tmp_path_factory.mktemp("fleet")) as running:
        segments = [stretch(0, 25, [(8.0, 50.0)], 7.5)]
        running.upload("van", *trip("a", *TURN, segments=segments, start=100.5, vehicle="profile", driver="Prüfer"))
        running.upload("car", *trip("b", *TURN))
        yield running


def search(fleet, **request):
    response = fleet.http.post("/api/v1/search", json=request)
    assert response.status_code == 200, response.text
    return response.json()


def moments(fleet, query):
    return [(hit["trip"], hit["time"], hit["distance"]) for hit in search(fleet, query=query, top=1000)]


def as_uploaded(store):
    """With paths rounded as on the wire, since they decide ties."""
    for each in store.trips():
        yield each, store.timeline(each), PackedSegments.of(SegmentTable.of(store.segments(each))).table().records()


def test_every_change_taken_by_one_server_is_found_through_another(tmp_path, url):
    with Fleet(tmp_path, url) as taking, Fleet(tmp_path, url) as asked, Vehicle(tmp_path / "car.db") as car:
        changes = [
            lambda: car.drive("first", 900, closed=False),
            lambda: car.drive("first", 4000, closed=False),
            lambda: car.drive("second", 500),
            lambda: car.drive("first", 333),
            lambda: car.relabel("first"),
            lambda: car.store.retime(car.store.trip("second"), 1.8e9, "gps"),
            lambda: car.remove("first"),
        ]
        earlier = []
        for change in changes:
            change()
            car.sync(taking)
            found = moments(asked, "action=brake")
            assert found != earlier
            assert found == find(as_uploaded(car.store), "action=brake", top=1000)
            with Fleet(tmp_path, url) as restarted:
                assert moments(restarted, "action=brake") == found
            earlier = found


def test_tracks_of_another_format_are_worked_out_afresh(tmp_path, url):
    with Fleet(tmp_path, url) as fleet:
        fleet.upload("car", *trip("a", *TURN))
        with writing(fleet.engine) as connection:
            assert connection.execute(tracks.update().values(data=b"\xff" * 20)).rowcount == 1
    with Fleet(tmp_path, url) as fleet:
        assert moments(fleet, "intention=left_turn") == [("a", 10, 0)]


def test_results_name_the_vehicle_by_its_token(fleet):
    assert search(fleet, query="intention=left_turn", filters={"vehicles": ["van"]}) == [
        {"vehicle": "van", "trip": "a", "time": 110.5, "distance": 0}
        | {"driver": "Prüfer", "latitude": 50, "longitude": 8, "speed": 7.5}
    ]
    assert len(fleet.get("search", query="intention=left_turn", top=1)) == 1


def test_examples(fleet):
    hits = search(fleet, like={"trip": "b", "time": 8.2})
    assert [(hit["time"], hit["distance"]) for hit in hits[:2]] == [(8, 0), (108.5, 0)]
    hits = search(fleet, clip={"intention": [None] * 20 + ["left_turn"] * 5}, top=1)
    assert hits[0]["distance"] == 0


def test_an_uploaded_table(fleet):
    def nearest(**table):
        return search(fleet, table={"csv": TABLE, **table}, filters={"vehicles": ["car"]})[0]["time"]

    assert 7 <= nearest() <= 13
    assert not 5 < nearest(time=3) < 15


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("{}", "give either a query"),
        ('{"query": "action=left", "like": {"trip": "a", "time": 1}}', "give either a query"),
        ('{"query": "attention=persn"}', "did you mean attention=person"),
        ('{"query": "action=\\ud800"}', "query"),
        ('{"query": "action=left", "top": 1001}', "top"),
        ('{"query": "action=left", "filters": {"since": NaN}}', "since"),
        ('{"query": "action=left", "filters": {"drivers": ["prüfer"]}}', "did you mean 'Prüfer'"),
        ('{"table": {"csv": ""}}', "the uploaded table"),
        ('{"table": {"csv": "a,b\\n1,2\\n"}}', "the uploaded table"),
        ('{"table": {"csv": "time,speed\\n0,1\\n0.1,1\\n"}}', "shorter than a clip"),
        ('{"table": {"csv": "time,speed\\n0,1\\n1,1\\n9000,1\\n9001,1\\n"}}', "more than 60 minutes"),
    ],
)
def test_bad_requests(fleet, body, message):
    response = fleet.http.post("/api/v1/search", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code in (400, 422)
    assert message in response.json()["detail"]
    assert "table.csv" not in response.text
