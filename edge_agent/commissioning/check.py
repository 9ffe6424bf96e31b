"""Checks an existing profile against a recording."""

import difflib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_agent.commissioning.names import wheel_of
from edge_agent.commissioning.physics import JUDGING_ORDER, Finding, Motion, judge, judge_all
from edge_agent.commissioning.survey import survey_files
from edge_agent.sources.files import RecordingFile
from edge_agent.sources.recording import read_file
from edge_agent.vehicles import Profile
from edge_agent.vehicles.profile import CanSignal
from edge_agent.vehicles.units import SIGNAL_UNITS


class CheckedSignal(NamedTuple):
    finding: Finding
    rate: float = 0.0  # Hz
    low: float = np.nan
    high: float = np.nan


def check_profile(paths: Sequence[Path], profile: Profile) -> list[CheckedSignal]:
    probed = replace(profile, can_signals=(*profile.can_signals, *_wheel_probes(profile)))
    survey = survey_files({file: read_file(file, probed) for file in map(RecordingFile, paths)})
    motion = Motion(len(survey), survey.signals)
    findings = {finding.signal: finding for finding in judge_all(motion)}
    mapped = ["gps_speed" if (s.source, s.name) == ("gps", "speed") else s.name for s in profile.can_signals]
    checked = []
    for name in dict.fromkeys([*mapped, *profile.signals]):
        values = motion[name]
        if np.isfinite(values).any():
            if name in SIGNAL_UNITS or name == "gps_speed":
                finding = findings.get(name) or judge(name, values, motion)
            else:
                finding = _extra(name, [*mapped, *profile.signals])
            checked.append(CheckedSignal(finding, survey.rate(name), np.nanmin(values), np.nanmax(values)))
        else:
            checked.append(CheckedSignal(Finding(name, "unconfirmed", "absent from the recording, or never valid")))
    return checked


def _extra(name: str, mapped: Sequence[str]) -> Finding:
    unmapped = [signal for signal in JUDGING_ORDER if signal not in mapped]
    meant = [signal for signal in unmapped if name in signal] or difflib.get_close_matches(name, unmapped, 1, 0.75)
    hint = f"; did you mean {' or '.join(meant)}?" if meant else ""
    return Finding(name, "unconfirmed", f"an extra signal, which is logged but not used{hint}")


def _wheel_probes(profile: Profile) -> list[CanSignal]:
    """The left and right wheel of one axle, whose difference tells which way the car turns."""
    for signal in (signal for signal in profile.can_signals if signal.name == "wheel_speed"):
        wheels = {wheel_of(field): field for field in signal.inputs}
        for axle in ("rear", "front"):
            if f"{axle}_left" in wheels and f"{axle}_right" in wheels:
                return [replace(signal, name=f"{s}_wheel", inputs=(wheels[f"{axle}_{s}"],)) for s in ("left", "right")]
    return []
