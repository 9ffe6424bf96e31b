"""A profile's [signals.NAME] table: where a signal comes from and how it is converted."""

from functools import reduce
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from edge_agent.config.toml import Section
from edge_agent.records import Floats
from edge_agent.vehicles.units import scaled, unit_factor

FLAGS = ("brake_pressed", "reverse")
PEDALS = ("accelerator", "brake")
_NO_UNIT = ("", "-", "1", "unitless", "none", "count", "counts", "raw", "sed", "n/a")


def listed(value: Any) -> Any:
    """Lets a single value stand for a list of one."""
    return value if isinstance(value, list | tuple) else [value]


def _as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _nonzero_by_default(value: Any) -> Any:
    return value if isinstance(value, dict) else dict.fromkeys(map(str, listed(value)), ())


Name = Annotated[str, BeforeValidator(_as_text)]  # a headerless table's columns and a logger's buses are numbers
Names = Annotated[tuple[Name, ...], BeforeValidator(listed)]
Numbers = Annotated[tuple[float, ...], BeforeValidator(listed)]


class SignalMapping(Section):
    inputs: Names = Field(alias="from", min_length=1)  # averaged
    add: Names = ()
    sign_bit: str | None = None  # a CAN signal that is nonzero when the value is negative
    valid: Annotated[dict[str, Numbers], BeforeValidator(_nonzero_by_default)] = Field(default_factory=dict)
    unavailable: Numbers = ()
    equals: Numbers = ()
    unit: str | None = None
    wheel_radius: float | None = Field(None, gt=0)  # m
    full_scale: float | None = Field(None, gt=0)  # the value that is 100 %
    scale: float = 1.0
    offset: float = 0.0
    relative: bool = False  # a steering angle on CAN whose zero has to be found anew after each start
    bus: Name | None = None
    source: Literal["can", "gps", "imu"] | None = None

    def factor(self, signal: str, declared_unit: str = "") -> float:
        """Unit, full scale and scale in one. `declared_unit` is the DBC's or the column's, which `unit` overrides."""
        if self.full_scale:
            return self.scale * 100 / self.full_scale
        unit = declared_unit if self.unit is None else self.unit
        if self.equals or unit.strip().lower() in _NO_UNIT:
            return self.scale
        try:
            return self.scale * unit_factor(unit, signal, self.wheel_radius)
        except ValueError:
            if signal in PEDALS and "scale" in self.model_fields_set:  # from bar or Nm, say
                return self.scale
            raise

    def convert(self, signal: str, values: Floats, factor: float | None = None) -> Floats:
        """From the combined inputs to the signal's own unit. `factor` is self.factor(), if that is known already."""
        if self.equals:
            values = np.where(np.isnan(values), np.nan, among(values, self.equals))
        values = scaled(values, self.factor(signal) if factor is None else factor, self.offset)
        return np.sign(np.abs(values)) if signal in FLAGS else values


def among(values: Floats, choices: tuple[float, ...]) -> Any:
    """Tolerates the rounding of a DBC's factor."""
    return reduce(np.logical_or, [np.abs(values - choice) < 1e-6 for choice in choices])
