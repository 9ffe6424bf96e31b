"""What each colour means. The colour model is trained towards `shade`, so the meaning survives retraining.

Left is the purple family and right the orange one, which red-green colour blindness leaves as blue and yellow.
Within a turn, lighter is accelerating and darker is braking. Apart from slow cruising, the colours lie on the
outside of their convex hull, so one plane cuts each from the rest.
"""

from typing import Final

import numpy as np

from edge_agent.arrays import clipped
from edge_agent.records import Floats, Ints

STOPPED_SPEED: Final = 0.3  # m/s
FAST_SPEED: Final = 16.7  # m/s
STEADY_ACCELERATION: Final = 0.4  # m/s²
TURN_RATE: Final = 8.0  # deg/s
HARD_ACCELERATION: Final = 3.0  # m/s²
HARD_BRAKING: Final = 4.5  # m/s²

PALETTE: Final[dict[str, int]] = {
    "stopped": 0x1C2626,
    "cruising slowly": 0x848E9E,
    "cruising fast": 0x0F4BEB,
    "accelerating": 0x28C8A5,
    "accelerating hard": 0x008C7D,
    "braking": 0xEB1932,
    "braking hard": 0x8C0010,
    "left, accelerating": 0xAAA5FA,
    "left": 0xD23CF5,
    "left, braking": 0x8C28C3,
    "right, accelerating": 0x9BC300,
    "right": 0xFFAF19,
    "right, braking": 0xA57805,
    "reversing": 0x3CAAF0,
}
# The far ends of shades that the legend does not need to name.
_CRAWLING, _VERY_FAST = 0x90969E, 0x002DC8
_SHARP_LEFT, _SHARP_RIGHT = 0xD219F0, 0xFF9E0A
_PLACES = np.array([1 << 16, 1 << 8, 1], float)


def unpack(colors: Ints | int) -> Floats:
    """0xRRGGBB to red, green and blue from 0 to 1, on a new last axis."""
    return np.asarray((np.asarray(colors)[..., None] >> np.array([16, 8, 0]) & 255) / 255)


def pack(rgb: Floats) -> Ints:
    return np.asarray(np.add.reduce(np.rint(clipped(rgb, 0, 1) * 255) * _PLACES, axis=-1), np.int64)


def shade(speed: Floats, acceleration: Floats, yaw_rate: Floats) -> Floats:
    """The colour of a second of driving, as rows of red, green and blue. Speed is negative in reverse."""
    color = {name: unpack(value) for name, value in PALETTE.items()}
    pace = 0.05 * _ramp(speed, 8, FAST_SPEED) + 0.95 * _ramp(speed, FAST_SPEED - 0.3, FAST_SPEED + 0.5)
    slow = _mix(unpack(_CRAWLING), color["cruising slowly"], _ramp(speed, 0, 8))
    rgb = _mix(slow, _mix(color["cruising fast"], unpack(_VERY_FAST), _ramp(speed, 22, 45)), pace)
    pedals = (("accelerating", acceleration, HARD_ACCELERATION), ("braking", -acceleration, HARD_BRAKING))
    for name, strength, hard in pedals:
        deepened = _mix(color[name], color[f"{name} hard"], _ramp(strength, 0.5, hard))
        rgb = _mix(rgb, deepened, _ramp(strength, STEADY_ACCELERATION - 0.12, STEADY_ACCELERATION + 0.08))
    for side, sharp, rate in (("left", _SHARP_LEFT, yaw_rate), ("right", _SHARP_RIGHT, -yaw_rate)):
        turning = _mix(color[side], unpack(sharp), _ramp(rate, 12, 40))
        for name, strength, _ in pedals:
            share = _ramp(strength, STEADY_ACCELERATION - 0.08, STEADY_ACCELERATION + 0.08)
            turning = _mix(turning, color[f"{side}, {name}"], share)
        rgb = _mix(
            rgb, turning, 0.08 * _ramp(rate, 2, TURN_RATE) + 0.92 * _ramp(rate, TURN_RATE - 0.9, TURN_RATE + 0.7)
        )
    rgb = _mix(rgb, color["reversing"], _ramp(-speed, 0, STOPPED_SPEED))
    return _mix(color["stopped"], rgb, _ramp(np.abs(speed), STOPPED_SPEED - 0.15, STOPPED_SPEED + 0.1))


def _ramp(values: Floats, start: float, end: float) -> Floats:
    return ((values - start) / (end - start)).clip(0, 1)[:, None]


def _mix(first: Floats, second: Floats, share: Floats) -> Floats:
    return first + (second - first) * share
