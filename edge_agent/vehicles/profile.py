"""Loads a profile and finds its signals in its DBC files."""

import difflib
import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
from pydantic import BeforeValidator, field_validator

from edge_agent import shipped
from edge_agent.config.toml import RelativePath, Section, load_toml
from edge_agent.errors import UserError
from edge_agent.vehicles.dbc import Dbc
from edge_agent.vehicles.mapping import SignalMapping, listed
from edge_agent.vehicles.messages import Field, Message
from edge_agent.vehicles.table import TableMapping
from edge_agent.vehicles.units import SIGNAL_UNITS
from edge_agent.vocabulary import IMU_ACCEL, IMU_GYRO, UTC, Source

MAX_SIGNALS = 500
RESERVED_NAMES = ("time", "trip", "tick", "color", "action", "attention", UTC)
_DEFAULT_SOURCES: dict[str, Source] = {
    **dict.fromkeys(("latitude", "longitude", "heading"), "gps"),
    **dict.fromkeys(IMU_ACCEL + IMU_GYRO, "imu"),
}


class ProfileFile(Section):
    name: str | None = None
    checked: str = ""  # what the profile was checked against
    dbc: Annotated[tuple[RelativePath, ...], BeforeValidator(listed)] = ()
    protocol: Literal["j1939", "obd2"] | None = None
    table: TableMapping | None = None
    signals: dict[str, Annotated[tuple[SignalMapping, ...], BeforeValidator(listed)]] = pydantic.Field(
        default_factory=dict, max_length=MAX_SIGNALS
    )

    @field_validator("signals", mode="before")
    @classmethod
    def _fold_names(cls, signals: Any) -> Any:
        if not isinstance(signals, dict):
            return signals
        folded = {name.lower(): mapping for name, mapping in signals.items()}
        if len(folded) < len(signals):
            raise ValueError("a signal appears twice, in different letter case")
        for name in folded.keys() - SIGNAL_UNITS.keys():
            if name in RESERVED_NAMES or not re.fullmatch(r"[a-z][a-z0-9_]{0,62}", name):
                rule = f"use letters, digits and _, and none of {', '.join(RESERVED_NAMES)}"
                raise ValueError(f"unknown key '{name}' cannot name an extra signal: {rule}")
            # A misspelt signal would otherwise be logged as an extra one, and never used.
            for meant in difflib.get_close_matches(name, SIGNAL_UNITS, n=1, cutoff=0.88):
                if meant not in name:
                    raise ValueError(f"unknown key '{name}'; did you mean '{meant}'?")
        return folded


@dataclass(frozen=True, eq=False)
class CanSignal:
    """A signal's mapping, with its names looked up."""

    name: str
    mapping: SignalMapping
    inputs: tuple[Field, ...]
    added: tuple[Field, ...] = ()
    conditions: tuple[tuple[Field, tuple[float, ...]], ...] = ()
    factor: float = 1.0
    sign_bit: Field | None = None

    @cached_property
    def source(self) -> Source:
        return self.mapping.source or _DEFAULT_SOURCES.get(self.name, "can")

    @property
    def fields(self) -> tuple[Field, ...]:
        flags = [field for field, _ in self.conditions] + ([self.sign_bit] if self.sign_bit else [])
        return (*self.inputs, *self.added, *flags)


def messages_of(signals: tuple[CanSignal, ...]) -> list[Message]:
    return list(dict.fromkeys(field.message for signal in signals for field in signal.fields))


def by_bus(signals: tuple[CanSignal, ...]) -> dict[str | None, tuple[CanSignal, ...]]:
    buses = dict.fromkeys(signal.mapping.bus for signal in signals)
    return {bus: tuple(signal for signal in signals if signal.mapping.bus == bus) for bus in buses}


@dataclass(frozen=True, eq=False)
class Profile:
    name: str  # a shipped profile's, or the `name` in the file
    path: Path
    title: str
    checked: str
    fingerprint: str  # changes with the profile or its DBC files
    table: TableMapping | None
    signals: dict[str, tuple[SignalMapping, ...]]  # the mappings of table columns, preferred first
    can_signals: tuple[CanSignal, ...]  # preferred first

    @property
    def buses(self) -> list[str]:
        return list(dict.fromkeys(signal.mapping.bus for signal in self.can_signals if signal.mapping.bus))

    def on_bus(self, bus: str | None) -> tuple[CanSignal, ...]:
        """The signals to look for on a bus: all of them, unless it is one that the profile names."""
        if bus not in self.buses:
            return self.can_signals
        return tuple(signal for signal in self.can_signals if signal.mapping.bus in (None, bus))


def shipped_profiles() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped.VEHICLES.glob("*.toml"))}


def load_profile(name_or_path: str | Path) -> Profile:
    known = shipped_profiles()
    key = str(name_or_path).lower().replace("-", "_")
    path = known.get(key, Path(name_or_path).expanduser())
    if not path.exists():
        raise UserError(f"{name_or_path}: no such file, and not a shipped profile ({', '.join(known)})")
    if path.suffix.lower() == ".dbc":
        raise UserError(f"{path}: a DBC is not a profile; write one with `edge-agent vehicle suggest LOG --dbc {path}`")
    file = load_toml(path, ProfileFile)
    if not file.signals and file.table is None:
        raise UserError(f"{path}: maps no signals; add a table such as [signals.speed]")
    dbcs = [Dbc(dbc) for dbc in file.dbc]
    for message in (message for dbc in dbcs for message in dbc.messages):
        message.protocol = file.protocol or message.protocol
    columns, can_signals = _resolve(path, file, _Catalogue(dbcs))
    content = "\0".join([path.read_text(encoding="utf-8-sig"), *(dbc.text for dbc in dbcs)])
    fingerprint = hashlib.sha256(content.encode()).hexdigest()[:16]
    title = file.name or path.stem
    name = key if key in known else title
    return Profile(name, path, title, file.checked, fingerprint, file.table, columns, can_signals)


def _resolve(
    path: Path, file: ProfileFile, catalogue: "_Catalogue"
) -> tuple[dict[str, tuple[SignalMapping, ...]], tuple[CanSignal, ...]]:
    columns: dict[str, tuple[SignalMapping, ...]] = {}
    can_signals = []
    for name, mappings in file.signals.items():
        for mapping in mappings:
            try:
                if mapping.relative:
                    _check_relative(name, mapping, file)
                if file.dbc and (file.table is None or mapping.inputs[0] in catalogue):
                    can_signals.append(catalogue.look_up(name, mapping))
                elif mapping.sign_bit or mapping.relative:
                    raise ValueError("sign_bit and relative are only for CAN signals")
                else:
                    mapping.factor(name)
                    columns[name] = (*columns.get(name, ()), mapping)
            except ValueError as error:
                raise UserError(f"{path}{_line_of(path, name)}: signals.{name}: {error}") from error
    return columns, tuple(can_signals)


def _check_relative(name: str, mapping: SignalMapping, file: ProfileFile) -> None:
    beside = {other for other, mappings in file.signals.items() if any(one.bus == mapping.bus for one in mappings)}
    if name != "steering_angle" or "yaw_rate" not in beside or not beside & {"speed", "wheel_speed"}:
        raise ValueError("relative is for steering_angle, and needs yaw_rate and a speed on the same bus")


def _line_of(path: Path, signal: str) -> str:
    lines = enumerate(path.read_text(encoding="utf-8-sig").lower().split("\n"), 1)
    return next((f", line {number}" for number, line in lines if re.search(rf"signals\.{signal}\b", line)), "")


class _Catalogue:
    """Fields by MESSAGE.SIGNAL or FILE:MESSAGE.SIGNAL, in any letter case."""

    def __init__(self, dbcs: list[Dbc]) -> None:
        self._dbcs = dbcs
        self._fields: dict[str, list[Field]] = {}
        for dbc in dbcs:
            for field in dbc.fields:
                for name in (str(field), f"{dbc.path.name}:{field}"):
                    self._fields.setdefault(name.lower(), []).append(field)

    def __contains__(self, name: str) -> bool:
        return name.strip().lower() in self._fields

    def look_up(self, name: str, mapping: SignalMapping) -> CanSignal:
        inputs = tuple(map(self._field, mapping.inputs))
        factors = {mapping.factor(name, field.unit) for field in inputs if field.unit} or {mapping.factor(name)}
        if len(factors) > 1:
            raise ValueError("the signals in `from` have different units; set unit if the DBC is wrong about that")
        conditions = tuple((self._field(flag), values) for flag, values in mapping.valid.items())
        sign_bit = self._field(mapping.sign_bit) if mapping.sign_bit else None
        added = tuple(map(self._field, mapping.add))
        return CanSignal(name, mapping, inputs, added, conditions, factors.pop(), sign_bit)

    def _field(self, name: str) -> Field:
        if name not in self:
            raise ValueError(self._explain_absence(name))
        fields = self._fields[name.strip().lower()]
        fields = [field for field in fields if name.endswith(str(field))] or fields
        if len({(f.message.address, f.start, f.bits, f.factor, f.offset) for f in fields}) > 1 and len(self._dbcs) > 1:
            raise ValueError(
                f"'{name}' has several definitions; name the file, as in '{self._dbcs[0].path.name}:{name}'"
            )
        if fields[0].flaw:
            raise ValueError(f"'{name}' cannot be decoded: {fields[0].flaw}")
        return fields[0]

    def _explain_absence(self, name: str) -> str:
        for dbc in self._dbcs:
            for number, line in dbc.flaws.items():
                if set(name.lower().split(".")) & set(re.findall(r"\w+", line.lower())):
                    return f"'{name}' is on a line that cannot be read: {dbc.path}, line {number}: {line}"
        files = ", ".join(dbc.path.name for dbc in self._dbcs)
        close = [key for key, fields in self._fields.items() if fields[0].name.lower() == name.lower()]
        for meant in close or difflib.get_close_matches(name.lower(), self._fields, n=1):
            return f"'{name}' is not in {files}; did you mean '{self._fields[meant][0]}'?"
        return f"'{name}' is not in {files}; `edge-agent vehicle signals DBC` lists the names"
