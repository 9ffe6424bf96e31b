"""Whole simulated trips, as a pipeline takes them: through town, or through traffic with a camera."""

import math
from itertools import pairwise

import numpy as np

from edge_agent.geometry import METRES_PER_DEGREE
from edge_agent.records import Floats, Samples, Series, Sighting, join_objects
from edge_agent.simulation import town
from edge_agent.simulation.traffic import episode
from edge_agent.simulation.traffic.camera import VirtualCamera
from edge_agent.vocabulary import TICK_HZ, TICKS_PER_STEP

MOTION = ("speed", "yaw_rate", "accel_long", "accel_lat")
MANOEUVRES = ("right_turn", "left_lane_change", "left_turn", "left_merge", "right_lane_change", "u_turn")
PAST_A_PEDESTRIAN = (194, 54, 33)  # seeds of left turns that have one close by, which few do
GENTLY = 1.2  # m/s², from one episode's speed to the next one's
LONGEST_WAIT_FOR_A_STOP_S = 300

Table = dict[str, Floats]


def in_town(seconds: float, route: int, pace: float) -> Samples:
    """The same `route` gives the same streets, driven `pace` times as fast."""
    table = {name: values[:: town.RATE_HZ // TICK_HZ] for name, values in town.drive(seconds, route).items()}
    powers = {"speed": 1, "yaw_rate": 1, "accel_long": 2, "accel_lat": 2, "latitude": 0, "longitude": 0, "reverse": 0}
    times = table["time"] / pace
    return Samples(math.inf, [Series("table", name, times, table[name] * pace**n) for name, n in powers.items()])


def then_parked(seconds: float, route: int, parked_s: float) -> tuple[Table, float]:
    """A town drive that goes on to its next stop and parks there, and the time of that stop."""
    table = town.drive(seconds + LONGEST_WAIT_FOR_A_STOP_S, route)
    stops = np.flatnonzero((table["wheel_speed"] == 0) & (table["time"] >= seconds))
    stop = int(stops[0]) if len(stops) else len(table["time"]) - 1
    rows = np.arange(stop + round(parked_s * town.RATE_HZ))
    parked = {name: values[np.minimum(rows, stop)] for name, values in table.items()}
    for pedal in ("brake", "brake_pressed"):  # held, it would be a wait at a red light
        parked[pedal][stop:] = 0
    return parked | {"time": rows / town.RATE_HZ}, stop / town.RATE_HZ


def in_traffic(seed: int) -> Samples:
    """Episodes of traffic in a row, joined by stretches of empty road."""
    episodes = [episode(name, 1000 * seed + n, VirtualCamera()) for n, name in enumerate(MANOEUVRES)]
    episodes.insert(0, episode("left_turn", PAST_A_PEDESTRIAN[seed % len(PAST_A_PEDESTRIAN)], VirtualCamera()))
    tables = [_ramp(0, episodes[0].signals["speed"][0])]
    seen = []
    next_speeds = [*(one.signals["speed"][0] for one in episodes[1:]), 0]
    for number, (one, next_speed) in enumerate(zip(episodes, next_speeds, strict=True)):
        seen.append(one.objects.copy())
        seen[-1]["tick"] += sum(len(table["speed"]) for table in tables)
        seen[-1]["track"] += 10_000 * number
        tables += [one.signals, _ramp(one.signals["speed"][-1], next_speed)]
    columns = {
        name: np.concatenate([table.get(name, table["speed"] * np.nan) for table in tables])
        for name in (*MOTION, "lead_distance", "lane_offset", "lane_position")
    }
    columns |= _positions(columns, heading=seed * 2.0)
    times, objects = np.arange(len(columns["speed"])) / TICK_HZ, join_objects(seen)
    objects["attention"] = np.nan  # the model works that out
    edges = np.searchsorted(objects["tick"], np.arange(0, len(times) + 1, TICKS_PER_STEP))
    known = {name: ~np.isnan(values) for name, values in columns.items()}
    return Samples(
        math.inf,
        [Series("table", name, times[rows], columns[name][rows]) for name, rows in known.items()],
        [Sighting(times[TICKS_PER_STEP * step], objects[a:b]) for step, (a, b) in enumerate(pairwise(edges))],
    )


def _ramp(start: float, end: float) -> Table:
    steps = math.ceil((abs(end - start) / GENTLY + 2) * TICK_HZ / TICKS_PER_STEP)
    speed = start + (end - start) * (1 - np.cos(np.linspace(0, math.pi, steps * TICKS_PER_STEP))) / 2
    return dict(zip(MOTION, (speed, 0 * speed, np.gradient(speed) * TICK_HZ, 0 * speed), strict=True))


def _positions(columns: Table, heading: float) -> Table:
    course = heading + np.cumsum(np.radians(columns["yaw_rate"])) / TICK_HZ
    place = np.cumsum(columns["speed"] * np.exp(1j * course)) / TICK_HZ / METRES_PER_DEGREE
    longitude, latitude = town.ORIGIN
    return {"latitude": latitude + place.imag, "longitude": longitude + place.real / math.cos(math.radians(latitude))}
