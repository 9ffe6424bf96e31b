"""Checks an installation, live. Every failure names its likely cause and the fix."""

import os
import shutil
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any, Literal, NamedTuple

import numpy as np

from edge_agent.commissioning.physics import Motion, judge_all
from edge_agent.commissioning.survey import Survey
from edge_agent.config import Config
from edge_agent.config.can import CanConfig
from edge_agent.daemon.clock import EARLIEST
from edge_agent.daemon.readers import Inbox, Reader, reading
from edge_agent.errors import UserError
from edge_agent.fusion import Fusion
from edge_agent.pipeline import Models
from edge_agent.records import Floats, Samples, Series, tick_at_or_after
from edge_agent.sources.inputs import Decoders, inputs_of
from edge_agent.store import Store
from edge_agent.vehicles import Profile, load_profile
from edge_agent.vocabulary import GRAVITY, IMU_ACCEL, SIGNALS, UTC

CLOCK_TOLERANCE_S = 5
GRAVITY_TOLERANCE = 0.15
MOST_REJECTED = 0.05  # of packets
LOW_DISK_BYTES = 500_000_000
SLOW_HZ = 1.5
SLOW_CAMERA_HZ = 3


class Check(NamedTuple):
    status: Literal["ok", "warn", "fail"]
    subject: str
    message: str


@dataclass
class Heard:
    """What one input gave while the doctor listened."""

    reader: Reader
    problem: str | None
    packets: int
    rejected: int
    series: list[Series] = field(default_factory=list)

    def by_signal(self) -> dict[str, Floats]:
        parts = defaultdict(list)
        for one in self.series:
            parts[one.signal].append(one.values)
        return {name: np.concatenate(values) for name, values in parts.items()}


def examine(config: Config, seconds: float) -> Iterator[Check]:
    profile = load_profile(config.vehicle) if config.vehicle else None
    if not inputs_of(config):
        yield Check("fail", "devices", "none is configured; add a [[can]], [gps] or [imu] section")
    heard, camera = _listen(config, profile, seconds)
    yield from judge(config, profile, heard, seconds, camera)


def judge(
    config: Config, profile: Profile | None, heard: dict[str, Heard], seconds: float, camera: Iterable[Check] = ()
) -> Iterator[Check]:
    for name, one in heard.items():
        yield from _check_input(name, one, seconds, profile)
    series = [series for one in heard.values() for series in one.series]
    yield from _check_physics(series)
    yield from _check_fusion(series, _stored_calibration(config))
    yield from camera
    yield _check_models(config)
    yield _check_clock(series)
    yield _check_disk(config)
    yield _check_server(config)


def _listen(config: Config, profile: Profile | None, seconds: float) -> tuple[dict[str, Heard], list[Check]]:
    inputs, camera, camera_checks = inputs_of(config), None, []
    inbox, decoders = Inbox(list(inputs)), Decoders(inputs, profile)
    series: dict[str, list[Series]] = defaultdict(list)
    with ExitStack() as running:
        if config.camera:
            from edge_agent.camera import LiveCamera

            try:
                camera = LiveCamera(config.camera)
                camera.start()
                running.callback(camera.stop)
            except UserError as error:
                camera_checks.append(Check("fail", "camera", str(error)))
        readers = running.enter_context(reading(inputs, profile, inbox))
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            time.sleep(min(left, 0.5))
            for name, decoded in decoders.decode(inbox.take()[1]).items():
                series[name] += decoded
        if camera:
            camera_checks.append(_check_camera(camera.problem, camera.frames / seconds))
        heard = {
            name: Heard(reader, reader.problem, inbox.received[name], decoders.by_input[name].rejected, series[name])
            for name, reader in readers.items()
        }
    return heard, camera_checks


def _check_input(name: str, heard: Heard, seconds: float, profile: Profile | None) -> Iterator[Check]:
    signals, config = heard.by_signal(), heard.reader.config
    if heard.problem or not signals or (name == "GPS" and "latitude" not in signals):
        yield Check("fail", name, heard.problem or heard.reader.device.silence_hint())
        return
    if heard.rejected > max(2, MOST_REJECTED * heard.packets):
        yield Check("warn", name, f"{heard.rejected} messages were corrupt or short; check the wiring and its ground")
    else:
        yield Check("ok", name, "has a fix" if name == "GPS" else "delivers data")
    if isinstance(config, CanConfig) and profile:
        yield _check_silence(name, config, heard.reader)
        for signal in dict.fromkeys(one.name for one in profile.on_bus(config.bus)):
            if signal not in signals:
                advice = "check its message and bus in the profile, or listen for longer with --seconds"
                yield Check("fail", f"{name} {signal}", f"never arrived; {advice}")
    for signal, values in signals.items():
        if signal != UTC:
            yield _check_signal(f"{name} {signal}", signal, values, seconds)


def _check_silence(name: str, config: CanConfig, reader: Reader) -> Check:
    if config.poll_obd:
        return Check("ok", f"{name} mode", "sends OBD-II requests while the car is awake, as configured")
    if reader.warning:
        return Check("fail", f"{name} mode", reader.warning)
    return Check("ok", f"{name} mode", "the agent never transmits")


def _check_signal(subject: str, name: str, values: Floats, seconds: float) -> Check:
    signal, rate = SIGNALS.get(name), len(values) / seconds
    low, high = np.nanmin(values), np.nanmax(values)
    summary = f"{rate:.1f} Hz, {low:.6g} to {high:.6g} {signal.unit if signal else ''}".rstrip()
    if signal and np.mean((values < signal.low) | (values > signal.high)) > MOST_REJECTED:
        limits = f"{signal.low:g} to {signal.high:g}"
        return Check("fail", subject, f"{summary}, outside {limits}; correct its unit, scale or offset in the profile")
    if name in ("yaw_rate", "steering_angle", "accel_long", "accel_lat") and rate < SLOW_HZ:
        return Check("warn", subject, f"{summary}, too slow to follow a manoeuvre; look for a faster message")
    return Check("ok", subject, summary)


def _check_physics(series: list[Series]) -> Iterator[Check]:
    """What `vehicle check` finds, on what was just heard."""
    if not any(one.source == "can" for one in series):
        return
    survey = Survey([[Samples(time.monotonic(), series)]])
    findings = judge_all(Motion(len(survey), survey.signals))
    for wrong in (finding for finding in findings if finding.verdict == "wrong"):
        fix = wrong.fix or "choose another signal for it"
        yield Check("fail", f"physics {wrong.signal}", f"{wrong.evidence}; in the profile, {fix}")
    if unconfirmed := [finding.signal for finding in findings if finding.verdict == "unconfirmed"]:
        advice = "listen with --seconds 120 while someone drives, with turns and stops"
        yield Check("warn", "physics", f"not yet confirmed: {', '.join(unconfirmed)}; {advice}")


def _stored_calibration(config: Config) -> dict[str, Any]:
    try:
        with Store(config.database) as store:
            return store.calibration(config.vehicle)
    except UserError:  # not there yet, or broken, which the disk check reports
        return {}


def _check_fusion(series: list[Series], calibration: dict[str, Any]) -> Iterator[Check]:
    if not series:
        return
    fusion = Fusion(calibration)
    fusion.add(series)
    ticks = fusion.advance(int(tick_at_or_after(time.monotonic())))
    if np.isnan(ticks.signal("speed")).all():
        yield Check("fail", "speed", "no device gives it, and the models need it; add a GPS, or `speed` to the profile")
    axes = [[one.values for one in series if one.signal == axis] for axis in IMU_ACCEL]
    if all(axes):
        felt = float(np.linalg.norm([np.concatenate(axis).mean() for axis in axes]))
        if abs(felt / GRAVITY - 1) > GRAVITY_TOLERANCE:
            yield Check("fail", "IMU gravity", f"reads {felt:.1f} m/s², not 9.8; check the IMU's range and units")
    if fusion.progress == 1:
        yield Check("ok", "IMU calibration", "its mounting is learnt")
    elif fusion.progress is not None:
        advice = "it learns while `edge-agent run` records a few minutes of turning and braking"
        yield Check("warn", "IMU calibration", f"{fusion.progress:.0%} learnt; {advice}")


def _check_camera(problem: str | None, rate: float) -> Check:
    if problem or not rate:
        return Check("fail", "camera", problem or "no frame came; check its cable and `device`, or raise --seconds")
    if rate < SLOW_CAMERA_HZ:
        return Check("warn", "camera", f"{rate:.1f} frames a second, not 5; check cooling, or use a lighter detector")
    return Check("ok", "camera", f"{rate:.1f} frames a second; check its aim with `edge-agent perceive`")


def _check_models(config: Config) -> Check:
    try:
        versions = Models(config.models).versions
    except UserError as error:
        return Check("fail", "models", f"{error}; correct [models], or install edge-agent again")
    return Check("ok", "models", ", ".join(f"{kind} {version}" for kind, version in versions.items()))


def _check_clock(series: list[Series]) -> Check:
    now = datetime.now(timezone.utc)
    advice = "enable NTP (`timedatectl set-ntp true`) or fit a real-time clock"
    if fix := next((one for one in series if one.signal == UTC), None):
        ahead = now.timestamp() - time.monotonic() - (fix.values[-1] - fix.times[-1])
        if abs(ahead) > CLOCK_TOLERANCE_S:
            return Check("warn", "clock", f"{ahead:+.0f} s from GPS time. Trips use GPS, but TLS does not: {advice}")
        return Check("ok", "clock", "agrees with GPS")
    if now.timestamp() < EARLIEST:
        return Check("fail", "clock", f"says {now:%Y-%m-%d}, so it was never set; {advice}")
    return Check("ok", "clock", f"{now:%Y-%m-%d %H:%M} UTC, with no GPS time to compare")


def _check_disk(config: Config) -> Check:
    database = config.database.absolute()
    folder = next(parent for parent in database.parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        return Check("fail", "disk", f"cannot write in {folder}; mount it writable, or change its owner or `database`")
    try:
        if database.exists():
            Store(database).db.close()
    except UserError as error:
        return Check("fail", "disk", f"{error}; move that file away, or change `database`")
    free = shutil.disk_usage(folder).free
    if free < LOW_DISK_BYTES:
        return Check("fail", "disk", f"only {free / 1e6:.0f} MB is free in {folder}; make room, or fit a larger card")
    return Check("ok", "disk", f"{free / 1e9:.1f} GB free in {folder}")


def _check_server(config: Config) -> Check:
    if not config.sync:
        return Check("ok", "server", "none is configured, so trips stay on the vehicle")
    from edge_agent.sync import check_server

    try:
        check_server(config.sync)
    except UserError as error:
        return Check("fail", "server", str(error))
    return Check("ok", "server", f"{config.sync.server} accepts this vehicle's token")
