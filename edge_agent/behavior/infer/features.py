"""The signals of each 5 Hz step, as the networks take them. A missing value is zero, with its flag off."""

from itertools import accumulate, pairwise
from typing import Final

import numpy as np

from edge_agent.arrays import any_true, clipped
from edge_agent.records import Floats, Ints, Singles, Ticks
from edge_agent.vocabulary import ACTIONS, STEP_HZ, TICKS_PER_STEP

STANDING: Final = 0.5  # m/s
TURNED_SPANS: Final = (5, 10, 20, 40)  # steps over which the change of heading is an input
SHIFTED_SPANS: Final = (1, 3, 8, 20)  # and the same for the sideways movement
SWERVE_SPANS: Final = (8, 16, 28)  # and for the departure from the road's course
WINDING_SPANS: Final = (60, 150)  # and for how much the road has wound
OWN_BEND: Final = 15  # the latest steps, which are left out of that: they hold the bend that is being judged
ROAD_SPAN: Final = 12  # steps before a swerve that give that course
JITTER_SPAN: Final = 30
LANE_JUMP: Final = 1.8  # m in one step: the offset has passed to the next lane

# The columns of `motion`.
MOTION: Final = ("speed", "yaw_rate", "accel_long", "lane_offset", "lane_position", "lead_distance", "action")
SPEED, YAW, ACCEL, OFFSET, POSITION, LEAD, ACTION = range(len(MOTION))
HISTORY: Final = max(WINDING_SPANS) + 1
FEATURES: Final = 14 + len(TURNED_SPANS) + len(WINDING_SPANS) + 2 * len(SWERVE_SPANS) + 2 * len(SHIFTED_SPANS) + ACTION
TURNED: Final = 2  # the input that is the change of heading over 4 s, in units of TURNED_UNIT
TURNED_UNIT: Final = 50  # degrees
WOUND: Final = len(TURNED_SPANS) + 1  # the input that rises towards 2 as the road has wound in the last 30 s
CROSSED: Final = -ACTION - 2  # the input that is 1 or -1 just after crossing a line to the left or right

# What is summed over recent steps, and over which spans. Spans stand in columns, so that one call serves them all.
TURNING, WINDING, JITTER, SHIFTING, CROSSING = range(5)
_SUMS = (TURNED_SPANS, [span - OWN_BEND for span in WINDING_SPANS], (JITTER_SPAN,), SHIFTED_SPANS, SHIFTED_SPANS)
_SUMMED, _SPANS = np.array([(amount, span) for amount, spans in enumerate(_SUMS) for span in spans]).T[..., None]
_SUMS_OF = [slice(*ends) for ends in pairwise(accumulate(map(len, _SUMS), initial=0))]
_TURNED_UNITS = TURNED_UNIT * np.sqrt(np.c_[list(TURNED_SPANS)] / 20)
_SHIFTED_SCALES = 4 / (np.c_[list(SHIFTED_SPANS)] + 1)
_SWERVE_SPANS = np.c_[list(SWERVE_SPANS)]
_SWERVE_SUMS, _SWERVE_SCALES = _SWERVE_SPANS * (_SWERVE_SPANS + 1) / 2, 4 / STEP_HZ / _SWERVE_SPANS

_WHEEL = np.array([1, 1, 1, 0, 0, 0, -1, -1, -1, 0.0])  # by action; MISSING takes the last
_PEDAL = np.array([1, 0, -1] * (len(ACTIONS) // 3) + [0.0])


def step_rows(ticks: Ticks) -> slice:
    """Which of some consecutive ticks are steps."""
    return slice(-int(ticks.numbers[0]) % TICKS_PER_STEP, None, TICKS_PER_STEP)


def motion(ticks: Ticks, rows: slice) -> Floats:
    """One row of MOTION per step. Speed is negative in reverse."""
    table = ticks.table((*MOTION[:ACTION], "reverse", "steering_angle"))[:, rows]
    speed, yaw, reverse, steering = table[SPEED], table[YAW], table[-2], table[-1]
    backwards = reverse > 0
    # The gear is often unknown, but only a reversing car turns against its steering.
    if any_true(far := np.abs(steering) > 120):
        backwards |= far & (yaw * np.sign(steering) < -3) & (speed < 4)
    if any_true(backwards):
        speed[backwards] = -np.abs(speed[backwards])
    table[ACTION] = ticks.label("action")[rows]
    return table[: len(MOTION)].T


def no_history() -> Floats:
    history = np.full((HISTORY, len(MOTION)), np.nan)
    history[:, ACTION] = -1
    return history


def _swerves(heading: Floats, speed: Floats, steps: Ints) -> Floats:
    """For each span, the sideways speed and distance from where the car would be had it kept to its earlier bend."""
    drift, starts = heading.cumsum(), steps - _SWERVE_SPANS
    scale = speed * (np.pi / 180 / 100 / STEP_HZ)
    then = heading[starts]
    bend = (then - heading[starts - ROAD_SPAN]) / ROAD_SPAN
    sideways = (heading[HISTORY:] - then - bend * _SWERVE_SPANS) * (scale / 2)
    metres = (drift[HISTORY:] - drift[starts] - _SWERVE_SPANS * then - bend * _SWERVE_SUMS) * scale * _SWERVE_SCALES
    return np.asarray(2 * np.tanh(np.concatenate([sideways, metres], axis=1))).reshape(2 * len(starts), -1)


def _sums(yaw: Floats, speed: Floats, offset: Floats, steps: Ints) -> Floats:
    """A row for each span in _SUMS."""
    amounts = np.zeros((CROSSING + 1, len(yaw)))
    amounts[TURNING] = yaw / STEP_HZ
    amounts[WINDING, OWN_BEND:] = np.where(speed > 3.5, np.maximum(np.abs(yaw) - 3, 0), 0)[:-OWN_BEND] / STEP_HZ
    amounts[JITTER, 2:] = np.minimum(np.abs(yaw[2:] - 2 * yaw[1:-1] + yaw[:-2]), 2)
    shift = offset[1:] - offset[:-1]
    if any_true(shift == shift):
        amounts[SHIFTING, 1:] = np.where(np.abs(shift) <= LANE_JUMP, clipped(shift, -0.5, 0.5), 0)
        amounts[CROSSING, 1:] = np.where(np.abs(shift) > LANE_JUMP, -np.sign(shift), 0)
    # Whole thousandths add up exactly, so a sum does not depend on where the block began.
    totals = np.rint(amounts * 1000).cumsum(axis=1)
    return np.asarray((totals[_SUMMED, steps] - totals[_SUMMED, steps - _SPANS]) / 1000)


def features(steps: Floats) -> Singles:
    """The inputs for rows of `motion`, of which the first HISTORY only give the context."""
    known = steps == steps
    values, now = np.where(known, steps, 0).T, np.arange(HISTORY, len(steps))
    yaws = np.where(values[SPEED] < -STANDING, 0, clipped(values[YAW], -60, 60))
    sums = _sums(yaws, values[SPEED], steps[:, OFFSET], now)
    turned, wound, jitter, shifted, crossed = (sums[rows] for rows in _SUMS_OF)

    speed, _, accel, offset, position, lead, action = values[:, HISTORY:]
    yaw, flags, codes = yaws[HISTORY:], known[HISTORY:, :ACTION].T, action.astype(np.int64)
    radians = yaw * (np.pi / 180)
    rows = [
        speed / 15,
        np.tanh(speed / 5),
        yaw / 15,
        np.tanh(yaw / 3),
        np.tanh(5 * radians / np.maximum(speed, 1.5)) * 2,  # curvature, per 10 m
        np.tanh(radians * speed / 2) * 2,  # lateral acceleration
        np.tanh((yaw - turned[2] * (STEP_HZ / TURNED_SPANS[2])) * speed / 40),  # the same, without the road's bend
        clipped(accel, -5, 5) / 1.5,
        clipped(offset, -2.5, 2.5),
        position,
        np.where(flags[LEAD], 10 / (lead + 10), 0),
        _WHEEL[codes],
        _PEDAL[codes],
    ]
    blocks = [
        turned / _TURNED_UNITS,
        2 * np.tanh(wound / 250),
        np.array(rows),
        jitter / 20,  # how little a small swerve can be trusted
        _swerves(np.rint(yaws * 100).cumsum(), speed, now),
        shifted * _SHIFTED_SCALES,
        clipped(crossed, -1, 1),
        flags,
    ]
    return np.concatenate(blocks).T.astype(np.float32, order="C")
