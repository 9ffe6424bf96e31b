"""Units as DBC files, table headers and people spell them."""

import math
import re
from typing import NamedTuple

from edge_agent.records import Floats
from edge_agent.vocabulary import GRAVITY, IMU_ACCEL, IMU_GYRO, SIGNALS

SIGNAL_UNITS = (
    {name: signal.unit for name, signal in SIGNALS.items()}
    | dict.fromkeys(IMU_ACCEL, "m/s²")
    | dict.fromkeys(IMU_GYRO, "deg/s")
)


class Unit(NamedTuple):
    name: str
    base: str  # the unit of the same kind that `size` is in
    size: float


_SPELLINGS = {
    Unit("m/s", "m/s", 1): "mps ms-1",
    Unit("km/h", "m/s", 1 / 3.6): "kph kmh kmph",
    Unit("mph", "m/s", 0.44704): "mi/h",
    Unit("knots", "m/s", 1852 / 3600): "kn kt kts knot",
    Unit("cm/s", "m/s", 0.01): "",
    Unit("mm/s", "m/s", 0.001): "",
    Unit("ft/s", "m/s", 0.3048): "",
    Unit("m/s²", "m/s²", 1): "m/s2 m/s/s m/ss mps2 ms-2 m/s\ufffd",
    Unit("ft/s²", "m/s²", 0.3048): "ft/s2",
    Unit("g", "m/s²", GRAVITY): "gs forceofgravi",
    Unit("mg", "m/s²", GRAVITY / 1000): "",
    Unit("%g", "m/s²", GRAVITY / 100): "/centofforceofgravi",
    Unit("deg", "deg", 1): "\ufffd",
    Unit("rad", "deg", 180 / math.pi): "",
    Unit("deg/s", "deg/s", 1): "dps \ufffd/s",
    Unit("rad/s", "deg/s", 180 / math.pi): "",
    Unit("mrad/s", "deg/s", 0.18 / math.pi): "",
    Unit("rpm", "deg/s", 6): "1/min /min r/min rev/min u/min umin upm tr/min min-1 mininver",
    Unit("%", "%", 1): "/cent pct prozent",
    Unit("fraction", "%", 100): "ratio 0-1",
    Unit("m", "m", 1): "",
    Unit("cm", "m", 0.01): "",
    Unit("mm", "m", 0.001): "",
    Unit("km", "m", 1000): "",
    Unit("ft", "m", 0.3048): "",
}
_UNITS = {spelling: unit for unit, others in _SPELLINGS.items() for spelling in (unit.name, *others.split())}
_ABBREVIATIONS = (
    (r"^unit_|[\s^*_()\[\]]", ""),
    (r"²|squared?|squar", "2"),
    (r"degree?s?(ofarc)?|grad|°|º", "deg"),
    (r"radians?", "rad"),
    (r"met(er|re)s?", "m"),
    (r"kilo", "k"),
    (r"miles?", "mi"),
    (r"feet|foot", "ft"),
    (r"seconds?|secon|secs?|sek", "s"),
    (r"minutes?|minut", "min"),
    (r"hours?|hr", "h"),
    (r"per", "/"),
)


def parse_unit(text: str) -> Unit | None:
    text = text.lower()
    for pattern, short in _ABBREVIATIONS:
        text = re.sub(pattern, short, text)
    return _UNITS.get(text)


def unit_factor(text: str, signal: str, wheel_radius: float | None = None) -> float:
    """What turns a value in the unit `text` into the signal's own. A ValueError says why nothing does."""
    given, own = parse_unit(text), parse_unit(SIGNAL_UNITS.get(signal, ""))
    if own is None:  # flags and extra signals stay as they are
        return 1.0
    if given and given.base == own.base:
        return given.size / own.size
    if given and (given.base, own.base) == ("deg/s", "m/s"):
        if wheel_radius is None:
            raise ValueError(f"'{text}' is a wheel's rotation; add wheel_radius, in m")
        return math.radians(given.size) * wheel_radius
    choices = ", ".join(unit.name for unit in _SPELLINGS if unit.base == own.base)
    pedal = ", or give full_scale" if own.base == "%" else ""
    raise ValueError(f"'{text}' is not a unit of {signal}; set unit to one of {choices}{pedal}")


def scaled(values: Floats, factor: float, offset: float) -> Floats:
    """Most signals need only one of the two steps, or neither. Adding the offset also turns -0 into 0."""
    values = values if factor == 1 else values * factor
    return values + offset if offset or factor < 0 else values
