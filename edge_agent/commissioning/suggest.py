"""Writes a profile for an unknown car from a log and its DBC files."""

import json
import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edge_agent.commissioning import names
from edge_agent.commissioning.physics import Motion
from edge_agent.commissioning.proposals import Proposal, Proposer
from edge_agent.commissioning.sensors import find_sensors, sensor_signal, validity_flag
from edge_agent.commissioning.survey import survey_files
from edge_agent.errors import UserError
from edge_agent.records import Floats
from edge_agent.sources.can import logs
from edge_agent.sources.can.channels import ChannelRouter
from edge_agent.sources.files import RecordingFile
from edge_agent.sources.recording import read_file
from edge_agent.vehicles.dbc import Dbc
from edge_agent.vehicles.mapping import SignalMapping
from edge_agent.vehicles.messages import Field
from edge_agent.vehicles.profile import CanSignal
from edge_agent.vocabulary import TICK_HZ

_WITNESSES = {"speed": "gps_speed", "heading": "heading"}


def suggest_profile(paths: Sequence[Path], dbc_paths: Sequence[Path]) -> str:
    """`paths` are CAN logs, and perhaps a GPS log on the same clock."""
    files, dbcs = [RecordingFile(path) for path in paths], [Dbc(path) for path in dbc_paths]
    probes = tuple(_probe(f"field {index}", field) for index, field in enumerate(_candidates(dbcs)))
    router = ChannelRouter(str(files[0]), probes, strict=False)
    can_logs = [file for file in files if logs.recognizes(file)] or files
    survey = survey_files(
        {file: logs.decode_log(file, probes, router) if file in can_logs else read_file(file, None) for file in files}
    )
    seen = {probe.inputs[0]: probe.name for probe in probes if probe.name in survey.signals}
    values = {field: survey.signals[name] for field, name in seen.items()}
    sensors = [_sensor(signal, field) for signal, field in find_sensors(list(seen))]
    gps: dict[str, Floats] = {name: survey.signals[name] for name in _WITNESSES.values() if name in survey.signals}
    for sensor in sensors:
        measured = sensor.convert(values.pop(sensor.fields[0]))
        if sensor.signal in _WITNESSES:
            gps.setdefault(_WITNESSES[sensor.signal], measured)
    rates = {field: survey.rate(name) for field, name in seen.items()}
    ranked = Proposer(values, rates, Motion(len(survey), gps)).propose()
    tables = [*filter(None, ranked.values()), *([sensor] for sensor in sensors)]
    _mark_relative_steering(ranked, router)
    if not tables:
        ids = logs.describe_ids(logs.first_addresses(can_logs[0]))
        listed = ", ".join(map(str, dbc_paths))
        raise UserError(f"{can_logs[0]}: no frame carries a driving signal of {listed}; is it this car's DBC? {ids}")
    found = {table[0].signal for table in tables}
    if not (found & {"speed", "wheel_speed"} and found & {"yaw_rate", "steering_angle", "heading"}):
        can_logs[0].warn(
            f"only {', '.join(sorted(found))} found, and labelling needs a speed and a source of turning, unless a GPS "
            "gives them. Is it this car's DBC, and the right bus?"
        )
    checked = f"Suggested from {len(survey) / TICK_HZ:.0f} s of {paths[0].name}"
    lines = [
        "# Written by `edge-agent vehicle suggest`. Read each doubt before relying on that signal.",
        f"name = {_toml(dbc_paths[0].stem)}",
        f"checked = {_toml(checked)}",
        f"dbc = {_toml([str(path.resolve()) for path in dbc_paths])}",
    ]
    for proposals in tables:
        best = proposals[0]
        if len(router.seen) > 1:
            best.keys["bus"] = router.channels[None, best.fields[0].message]
        repeated = sum(table[0].signal == best.signal for table in tables) > 1
        lines += [
            "",
            f"[[signals.{best.signal}]]" if repeated else f"[signals.{best.signal}]",
            *_table(best, proposals[1:4], dbcs),
        ]
    if missing := [signal for signal in ranked if not ranked[signal]]:
        lines += ["", *_comment(f"Not found: {', '.join(missing)}. `edge-agent vehicle signals DBC` lists the names.")]
    return "\n".join(lines) + "\n"


def _mark_relative_steering(ranked: dict[str, list[Proposal]], router: ChannelRouter) -> None:
    """An offset would hold only for this log, if the sensor's name says that its zero moves."""
    trio = [found[0] for found in (ranked["steering_angle"], ranked["yaw_rate"], ranked["speed"]) if found]
    if len(trio) < 3 or len({router.channels[None, one.fields[0].message] for one in trio}) > 1:
        return
    if {"rel", "relative"} & set(names.words(trio[0].fields[0].name).split()):
        trio[0].keys.pop("offset", None)
        trio[0].keys["relative"] = True


def _candidates(dbcs: Sequence[Dbc]) -> list[Field]:
    fields = [field for dbc in dbcs for field in dbc.fields if not field.flaw]
    likely = {
        field: None
        for field in fields
        if sensor_signal(field) or any(names.name_score(role, field) for role in names.ROLES)
    }
    angles = [field for field in likely if names.name_score("steering_angle", field)]
    fine = [
        one for angle in angles for one in angle.message.fields if not one.flaw and names.is_fraction_of(one, angle)
    ]
    return list(likely | dict.fromkeys(fine))


def _probe(name: str, field: Field) -> CanSignal:
    """The field as the DBC decodes it, less the values that would count as not available."""
    absent = field.physical(np.array(field.unavailable(measurement=True)[1], np.float64)).tolist()
    mapping = SignalMapping.model_validate({"from": str(field), "unavailable": absent})
    flag = validity_flag(field) if sensor_signal(field) else None
    return CanSignal(
        name, mapping, (field,), conditions=((flag, ()),) if flag else (), sign_bit=names.sign_bit_of(field)
    )


def _sensor(signal: str, field: Field) -> Proposal:
    sensor = Proposal(signal, [field], notes=["its name and unit only"])
    if flag := validity_flag(field):
        sensor.keys["valid"] = str(flag)
    if signal == "speed":
        sensor.keys["source"] = "gps"
    return sensor


def _table(proposal: Proposal, others: Sequence[Proposal], dbcs: Sequence[Dbc]) -> list[str]:
    sources = [_qualified(field, dbcs) for field in proposal.fields]
    lines = [line for note in proposal.notes for line in _comment(f"Evidence: {note}.")]
    lines += [line for doubt in proposal.doubts for line in _comment(f"Doubt: {doubt}.")]
    if others:
        lines += _comment(f"Also possible: {', '.join(str(other.fields[0]) for other in others)}.")
    lines.append(f"from = {_toml(sources if sources[1:] else sources[0])}")
    return lines + [f"{key} = {_toml(value)}" for key, value in proposal.keys.items()]


def _qualified(field: Field, dbcs: Sequence[Dbc]) -> str:
    holders = [dbc for dbc in dbcs if any(message.name == field.message.name for message in dbc.messages)]
    own = next(dbc for dbc in holders if field.message in dbc.messages)
    return f"{own.path.name}:{field}" if holders[1:] else str(field)


def _comment(text: str) -> list[str]:
    printable = "".join(filter(str.isprintable, text))
    return textwrap.wrap(printable, 110, initial_indent="# ", subsequent_indent="#   ")


def _toml(value: object) -> str:
    """JSON's strings, numbers and lists are also TOML's."""
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value, ensure_ascii=False)
