import math

import pytest

from edge_agent.errors import UserError
from edge_agent.geometry import METRES_PER_DEGREE
from edge_agent.search.filter_text import parse_area, parse_speed, parse_time
from edge_agent.search.index import Index
from edge_agent.search.lacks import lacks
from edge_agent.search.query import parse
from edge_agent.search.request import SearchRequest
from tests.search.trips import CRUISE, LEFT, find, hits, stretch, track, trip


def test_a_sequence_finds_the_order_asked_for():
    trips = [
        trip("wanted", (10, CRUISE), (2, "straight_brake following car"), (3, f"{LEFT} person"), (10, CRUISE)),
        trip("reversed", (10, CRUISE), (3, f"{LEFT} person"), (2, "straight_brake following car"), (10, CRUISE)),
    ]
    hits = find(trips, "action=brake for=2s then intention=left_turn attention=person")
    assert hits[0] == ("wanted", 10, 0)
    assert hits[1][0] == "reversed"
    assert hits[1][2] > 0


def test_a_car_without_a_camera_is_found_behind_one_that_saw_the_person():
    trips = [trip("blind", (5, LEFT)), trip("seeing", (5, f"{LEFT} person")), trip("nothing alike", (9, CRUISE))]
    assert find(trips, "intention=left_turn attention=person") == [("seeing", 0, 0), ("blind", 0, 25)]


def test_a_long_manoeuvre_is_one_moment_even_if_its_label_flickers():
    long_turn = trip("a", (9, CRUISE), (12.4, LEFT), (0.4, CRUISE), (12, LEFT), (9, CRUISE), (6, LEFT), (9, CRUISE))
    assert [distance for *_, distance in find([long_turn], "intention=left_turn")] == [0, 0]


def test_long_braking_is_one_moment():
    assert len(find([trip("a", (9, CRUISE), (30, "straight_brake following"), (9, CRUISE))], "action=brake")) == 1


@pytest.mark.parametrize("origin", [None, (139.7, 35.6), (179.9999, -60.0)])
def test_ties_go_to_the_clip_with_the_most_turn_in_it(origin):
    def turning(name, degrees):
        """Labelled as a left turn for 20 s, of which only seconds 12 to 17 turn."""
        heading, x, y, points = 0.0, 0.0, 0.0, [(0.0, 0.0)]
        for half_second in range(40):
            heading += math.radians(degrees) / 10 * (24 <= half_second < 34)
            x, y = x + 3 * math.cos(heading), y + 3 * math.sin(heading)
            points.append((x, y))
        if origin:
            per_degree = METRES_PER_DEGREE * math.cos(math.radians(origin[1]))
            points = [
                ((origin[0] + x / per_degree + 180) % 360 - 180, origin[1] + y / METRES_PER_DEGREE) for x, y in points
            ]
        return trip(name, (20, LEFT), segments=[stretch(0, 20, points, 6, geographic=bool(origin))])

    hits = find([turning("slight", 20), turning("wrong way", -90), turning("corner", 90)], "intention=left_turn")
    assert hits[:2] == [("corner", 12, 0), ("slight", 12, 0)]


def test_a_clip_is_placed_along_its_segment():
    segments = [stretch(0, 4, [(0, 0), (3e6, 0)], geographic=False), stretch(4, 14, [(10, 50), (10, 50.001)], 11.1)]
    like = {"trip": "a", "time": 6}
    [hit] = hits([trip("a", (14, CRUISE), segments=segments)], like=like)
    assert (hit.time, hit.longitude, hit.latitude, hit.speed) == (6, 10, 50.00046, 11.1)


def test_filters():
    def at(name, longitude, speed, **details):
        return trip(name, (5, LEFT), segments=[stretch(0, 5, [(longitude, 1)], speed)], **details)

    trips = [
        at("a", 179, 5, vehicle="van", models={"infer": "v1"}),
        at("b", -179, 20, vehicle="car", models={"infer": "v2"}, driver="Prüfer"),
        at("c", 0, None, vehicle="car", start=100.1),
        trip("d", (5, LEFT)),
    ]

    def passing(**filters):
        return "".join(sorted(name for name, *_ in find(trips, "action=left", filters=filters)))

    assert passing(vehicles=["car"]) == "bc"
    assert passing(vehicles=["car", "van"], models=["v1", "infer=v2"]) == "ab"
    assert passing(drivers=["Prüfer"]) == "b"
    assert passing(area={"west": 170, "south": 0, "east": -170, "north": 2}) == "ab"
    assert passing(area={"west": -180, "south": -90, "east": 180, "north": 90}) == "abc"
    assert (passing(min_speed=6), passing(max_speed=6)) == ("b", "a")
    assert (passing(since=100.1), passing(until=100.1)) == ("c", "abd")
    with pytest.raises(UserError, match="did you mean 'van'"):
        passing(vehicles=["Vann"])
    with pytest.raises(UserError, match="'since' is after 'until'"):
        passing(since=2, until=1)


def test_growing_trips_reuse_the_room_they_leave():
    index = Index(block_seconds=5000)
    for minutes in range(1, 40):
        for car in range(6):
            growing, labels, _ = trip(f"trip {car}", *[(54, CRUISE), (6, LEFT)] * minutes, closed=False)
            index.put(growing, track(growing, labels))
    assert len(index.search(SearchRequest(query="intention=left_turn", top=1000))) == 6 * 39
    assert sum(block.capacity for block in index._blocks) < 3 * index.clips


@pytest.mark.parametrize(
    ("like", "message"),
    [
        ({"trip": "x", "time": 0}, "no trip 'x'"),
        ({"trip": "ab", "time": 0}, "2 trips begin with"),
        ({"trip": "ab1", "time": 3}, "from 1000.0 to 1015.0"),
        ({"trip": "ab1", "time": 1012}, "no labels at that moment"),
        ({"trip": "ab2", "time": 0}, "shorter than a clip"),
    ],
)
def test_bad_examples(like, message):
    with pytest.raises(UserError, match=message):
        find([trip("ab1", (10, CRUISE), (10, ""), start=1000.0), trip("ab2", (4, CRUISE))], like=like)


@pytest.mark.parametrize(
    "text",
    [
        " Intention = LEFT_TURN , right-turn ",
        "intention=left_turn,right_turn and attention=*",
        "intention=right_turn,left_turn for=5",
    ],
)
def test_other_spellings_mean_the_same(text):
    assert parse(text) == parse("intention=left_turn,right_turn")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("intention=left_trun", "did you mean intention=left_turn"),
        ("intention=turn_left", "did you mean intention=left_turn"),
        ("attention=pedestrian", "did you mean attention=person"),
        ("action=left_turn", "did you mean intention=left_turn"),
        ("intension=left_turn", "did you mean intention?"),
        ("u_turn", "did you mean intention=u_turn"),
        ("action=zzzz", "Known: left_accelerate"),
        ("action=brake action=left", "given twice"),
        ("action=brake then", "a term on each side"),
        ("action=brake for=4s then action=left for=2s", "does not fit"),
        ("action=brake for=nan", "such as for=2s"),
        ("left turns in the rain", "mean intention=left_turn. That leaves out 'rain'"),
        ("left turns without a pedestrian", "mean intention=left_turn. That leaves out 'without a pedestrian'"),
        ("tag=winter zzzz", "such as intention=left_turn$"),
        ("pedestrain", "did you mean attention=person"),
        ("event=impact action=brake then", "a term on each side"),
        ("", "asks for nothing"),
    ],
)
def test_bad_queries(text, message):
    with pytest.raises(UserError, match=message):
        parse(text)


BRAKING_THEN_TURN = "event=harsh_braking action=brake then intention=right_turn"


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("left turns with a pedestrian", "intention=left_turn attention=person"),
        ("Turning left near cyclists or buses", "intention=left_turn attention=bicycle,bus"),
        ("braking left turn", "action=brake intention=left_turn"),
        ("intention=turn attention=pedestrian,car", "intention=turn attention=person,car"),
        ("action=hard_brake", "event=harsh_braking"),
        ("Hard braking, then a right turn", BRAKING_THEN_TURN),
        ("action=hard_brake then intention=right_turn", BRAKING_THEN_TURN),
        ("event=harsh_braking then intention=right_turn", BRAKING_THEN_TURN),
        ("intention=merge then event=swerving", "intention=merge then event=swerving for=2s"),
    ],
)
def test_other_words_get_a_whole_query_that_works(text, meant):
    with pytest.raises(UserError, match=f"did you mean {meant}[?]($| Known)"):
        parse(text)
    parse(meant)


@pytest.mark.parametrize(
    ("text", "attention", "notes"),
    [
        ("intention=turn attention=person", ["none", "person"], []),
        ("intention=turn attention=person", [], ["no camera"]),
        ("intention=turn attention=person,bicycle", ["car"], ["no person or bicycle"]),
        ("action=brake then intention=lane_change then action=brake", [], ["no braking", "no lane change"]),
    ],
)
def test_what_a_result_lacks(text, attention, notes):
    assert lacks(parse(text), {"action": ["left_cruise"], "intention": ["left_turn"], "attention": attention}) == notes


def test_filter_text():
    assert parse_time("2016-01-08") == parse_time("20160108") == parse_time("2016-01-08T09:00+09:00") == 1452211200
    assert parse_time("2016-01-07", end_of_day=True) == parse_time("2016-01-08 00:00", end_of_day=True) == 1452211200
    assert (parse_time("2016"), parse_time("-3.5")) == (2016, -3.5)
    assert parse_speed("36 km/h") == parse_speed("10") == 10
    assert parse_area("1, 2,3,4") == {"west": 1, "south": 2, "east": 3, "north": 4}
    for reader, text in [(parse_time, "03/04/2016"), (parse_time, "2016-01"), (parse_speed, "-1"), (parse_area, "1,2")]:
        with pytest.raises(UserError, match="is not a"):
            reader(text)
