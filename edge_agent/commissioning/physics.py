"""Judges a car's signals by how they must relate to each other."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from edge_agent.commissioning.fitting import MIN_TICKS, Fit, fit, rate_of_change, ratio, rounded, smooth
from edge_agent.records import Floats
from edge_agent.sources.can.steering import yaw_per_steering
from edge_agent.vocabulary import GRAVITY, SIGNALS

TRACK_M = 1.55
MOVING = 1.0  # m/s
FAINT = 0.3  # of a gentle drive's motion; below it, a right signal can be off by two
# Slips that DBC files and profiles really have: a shifted bit or decimal point, or the wrong unit.
_SLIPS = (2, 4, 10, 100)
_UNIT_SLIPS = {"m/s": (3.6, 1.609344, 2.236936), "m/s²": (GRAVITY,), "deg/s": (57.29578,), "deg": (57.29578,)}

Verdict = Literal["ok", "unconfirmed", "wrong"]


class Finding(NamedTuple):
    signal: str
    verdict: Verdict
    evidence: str
    scale: float = 1.0  # the correction: value × scale + offset
    offset: float = 0.0
    support: float = 0.0  # 0 to 1: how well the values behave like this signal, once corrected

    @property
    def fix(self) -> str:
        scale = [f"multiply its scale by {self.scale:g}"] if self.scale != 1 else []
        return " and ".join(scale + ([f"add {self.offset:g} to its offset"] if self.offset else []))


class Motion:
    """What is known of a drive, at 10 Hz: vocabulary signals, gps_speed, left_wheel and right_wheel."""

    def __init__(self, length: int, known: dict[str, Floats]) -> None:
        self.known = known
        self._missing = np.full(length, np.nan)

    def __getitem__(self, name: str) -> Floats:
        return self.known.get(name, self._missing)

    @property
    def speed(self) -> Floats:
        return next((self[n] for n in ("wheel_speed", "speed", "gps_speed") if n in self.known), self._missing)

    @property
    def forward_speed(self) -> Floats:
        """Speeds have no sign, so reversing would turn every relation round."""
        return np.where((self.speed > MOVING) & ~(self["reverse"] > 0), self.speed, np.nan)

    @property
    def acceleration(self) -> Floats:
        return rate_of_change(self.forward_speed)

    def turning(self, excluded: str = "") -> dict[str, Floats]:
        """Estimates of the yaw rate in deg/s, the most trustworthy sign first."""
        speed = self.forward_speed
        course = np.where(speed > 3, self["heading"], np.nan)
        course[np.isfinite(course)] = np.unwrap(course[np.isfinite(course)], period=360)
        wheels = self["right_wheel"] - self["left_wheel"]
        wheels = wheels - (ratio(wheels, speed, 10) or 0) * speed  # tyres differ in size
        estimates = {
            "yaw_rate": ("the yaw rate", self["yaw_rate"] + 0 * speed),
            "heading": ("the GPS course", -rate_of_change(course)),
            "wheels": ("the wheel-speed difference", np.degrees(wheels / TRACK_M) + 0 * speed),
            "steering_angle": ("the steering", self["steering_angle"] * yaw_per_steering(speed)),
        }
        return {text: values for name, (text, values) in estimates.items() if name != excluded}


def judge(signal: str, values: Floats, motion: Motion) -> Finding:
    if not np.isfinite(values).any():
        return Finding(signal, "unconfirmed", "no values")
    finding = _JUDGES[signal](signal, values, motion) if signal in _JUDGES else Finding(signal, "ok", "present")
    if signal in SIGNALS and finding.verdict != "wrong":
        unit, _, low, high = SIGNALS[signal]
        if (outside := np.mean((values < low) | (values > high))) > 0.02:
            return Finding(signal, "wrong", f"{outside:.0%} of its values lie outside {low:g} to {high:g} {unit}")
    return finding


def judge_all(motion: Motion) -> list[Finding]:
    """A signal is corrected before it serves as a reference, so that one fault gives one finding."""
    trusted = Motion(len(motion.speed), {n: v for n, v in motion.known.items() if n != "yaw_rate"})
    findings = []
    for signal in (name for name in JUDGING_ORDER if name in motion.known):
        findings.append(finding := judge(signal, motion[signal], trusted))
        trusted.known[signal] = motion[signal] * finding.scale + finding.offset
        if finding.verdict == "wrong" and not finding.fix:
            del trusted.known[signal]
        for wheel in trusted.known.keys() & {"left_wheel", "right_wheel"} if signal == "wheel_speed" else ():
            trusted.known[wheel] = trusted[wheel] * finding.scale
    return findings


def _correction(signal: str, gain: float, tolerance: float) -> float:
    """The usual slip that explains a gain, or else its plain inverse."""
    slips = (*_UNIT_SLIPS.get(SIGNALS[signal].unit, ()), *_SLIPS)
    if abs(math.log(gain)) < math.log(tolerance):
        return 1.0
    error, slip = min((abs(math.log(gain * s)), s) for slip in slips for s in (slip, 1 / slip))
    return rounded(slip, 6) if error < 0.55 * math.log(tolerance) else rounded(1 / gain)


def _proportional(signal: str, fits: dict[str, Fit], least_spread: float, tolerance: float = 1.4) -> Finding:
    decisive = {name: one for name, one in fits.items() if one.shows_sign}
    if not decisive:
        name, best = max(fits.items(), key=lambda item: (abs(item[1].r), item[1].seconds))
        if abs(best.r) < 0.25 and best.seconds >= 30 and best.spread >= 2 * least_spread and "wheel" not in name:
            return Finding(signal, "wrong", f"does not follow {name} (r = {best.r:.2f} over {best.seconds:.0f} s)")
        evidence = f"follows {name} only weakly (r = {best.r:.2f})" if best.r else "nothing to compare it with"
        return Finding(signal, "unconfirmed", f"{evidence}; drive with turns and stops", support=abs(best.r) / 2)
    name, best = max(decisive.items(), key=lambda item: min(abs(item[1].r), 0.7))  # the first that is clear
    scale = math.copysign(1, best.r)
    clear = {n: f for n, f in decisive.items() if abs(f.r) >= 0.8 and f.seconds >= 10}
    sized = False
    for clear_name, one in clear.items():
        slack = 2.2 if clear_name == "the steering" else tolerance  # steering ratios differ between cars
        if one.spread >= least_spread:
            size = _correction(signal, abs(one.gain), slack)
        else:  # a gentle drive only reveals gross errors, and noise in the reference lowers the gain
            least_slack = 1.5 if one.spread >= FAINT * least_spread else 3
            size = _correction(signal, abs(one.gain / one.r), max(slack, least_slack))
        if one.spread >= least_spread or size != 1:
            scale, sized = scale * size, True
            name, best = (clear_name, one) if one.r * best.r > 0 else (name, best)
            break
    evidence = f"reads {best.gain:.3g} times what {name} implies (r = {best.r:.2f} over {best.seconds:.0f} s)"
    evidence += "" if sized else "; that shows its sign, but not its scale"
    if name == "the steering":
        evidence += "; this takes steering to the left as positive"
    support = max(abs(one.r) for one in decisive.values())
    if scale == 1 and not sized and not 0.5 < best.gain < 2:
        return Finding(signal, "unconfirmed", evidence, support=support)
    return Finding(signal, "ok" if scale == 1 else "wrong", evidence, scale, support=support)


def _with_offset(finding: Finding, errors: Floats, allowed: float) -> Finding:
    """Smaller biases are learnt while driving."""
    errors = errors[np.isfinite(errors)]
    if finding.verdict == "wrong" and not finding.fix:
        return finding
    if len(errors) < MIN_TICKS or abs(bias := float(np.median(errors))) <= allowed or np.std(errors) > abs(bias):
        return finding
    evidence = f"{finding.evidence}; its zero is off by {bias:.3g} {SIGNALS[finding.signal].unit}"
    return finding._replace(verdict="wrong", evidence=evidence, offset=-rounded(bias))


def _speed(signal: str, values: Floats, motion: Motion) -> Finding:
    if signal == "wheel_speed" and not 0.8 < (ratio(motion["left_wheel"], values, MOVING) or 1) < 1.25:
        return Finding(signal, "wrong", "the wheels disagree: a rolling road, or one of them is mapped wrongly")
    other = "speed" if signal == "wheel_speed" else "wheel_speed"
    for name, text in (("gps_speed", "the GPS speed"), (other, other)):
        if (gain := ratio(values, motion[name], MOVING)) is not None:
            r = fit(values, motion[name], drift=False).r
            if gain <= 0 or (r < 0.8 and np.nanstd(motion[name]) > 1):
                return Finding(signal, "wrong", f"does not follow {text} (r = {r:.2f})")
            scale = _correction(signal, gain, 1.15)
            if scale != 1 and name == other and _length_unit_is_right(values, motion):
                return Finding(signal, "ok", "its change matches accel_long", support=r)
            evidence = f"reads {gain:.3g} times {text} (r = {r:.2f})"
            return Finding(signal, "ok" if scale == 1 else "wrong", evidence, scale, support=r)
    return Finding(signal, "unconfirmed", f"reaches {np.nanmax(values) * 3.6:.0f} km/h; no other speed confirms that")


def _length_unit_is_right(speed: Floats, motion: Motion) -> bool:
    found = fit(motion["accel_long"], rate_of_change(speed))
    return abs(found.r) > 0.8 and 0.8 < abs(found.gain) < 1.25


def _accel_long(signal: str, values: Floats, motion: Motion) -> Finding:
    finding = _proportional(signal, {"the change in speed": fit(values, motion.acceleration)}, 0.15)
    return _with_offset(finding, smooth(values * finding.scale - rate_of_change(motion.speed)), 2.0)


def _accel_lat(signal: str, values: Floats, motion: Motion) -> Finding:
    expected = {name: np.radians(turn) * motion.forward_speed for name, turn in motion.turning().items()}
    finding = _proportional(signal, {name: fit(values, one) for name, one in expected.items()}, 0.2)
    errors = np.where(motion.speed < MOVING, values * finding.scale, values * finding.scale - expected["the yaw rate"])
    return _with_offset(finding, smooth(errors), 2.0)


def _yaw_rate(signal: str, values: Floats, motion: Motion) -> Finding:
    finding = _proportional(signal, {name: fit(values, turn) for name, turn in motion.turning(signal).items()}, 1.0)
    return _with_offset(
        finding, np.where((motion.speed < 0.1) | (motion.speed > 15), values * finding.scale, np.nan), 3
    )


def _steering(signal: str, values: Floats, motion: Motion) -> Finding:
    implied = {name: turn / yaw_per_steering(motion.forward_speed) for name, turn in motion.turning(signal).items()}
    finding = _proportional(signal, {name: fit(values, angle) for name, angle in implied.items()}, 5.0, tolerance=2.2)
    for angle in implied.values():
        straight = (np.abs(smooth(angle)) < 15) & (motion.speed > 2)
        if straight.sum() >= MIN_TICKS:
            return _with_offset(finding, np.where(straight, values * finding.scale - smooth(angle), np.nan), 10)
    return finding


def _pedal(signal: str, values: Floats, motion: Motion) -> Finding:
    direction = 1 if signal == "accelerator" else -1
    found = fit(values, direction * motion.acceleration, drift=False)
    if not found.shows_sign:
        cause = "never changes" if np.nanstd(values) < 1e-9 else f"hardly explains the speed (r = {found.r:.2f})"
        return Finding(signal, "unconfirmed", cause, support=max(found.r, 0))
    effect = "speeds up" if direction * found.r > 0 else "slows down"
    evidence = f"the car {effect} as it rises (r = {found.r:.2f})"
    return Finding(signal, "ok" if found.r > 0 else "wrong", evidence, support=max(found.r, 0))


def _engine_speed(signal: str, values: Floats, motion: Motion) -> Finding:
    if not (running := values[values > 0]).size:
        return Finding(signal, "unconfirmed", "the engine never runs")
    plausible = 400 <= (typical := np.median(running)) <= 9000
    return Finding(signal, "ok" if plausible else "wrong", f"typically {typical:.0f} rpm", support=0.5 * plausible)


def _reverse(signal: str, values: Floats, motion: Motion) -> Finding:
    if np.sum((values > 0) & (motion.speed > 10)) > MIN_TICKS:
        return Finding(signal, "wrong", "it is set at over 36 km/h")
    return (
        Finding(signal, "ok", "set only at low speed")
        if (values > 0).any()
        else Finding(signal, "unconfirmed", "never set")
    )


_JUDGES: dict[str, Callable[[str, Floats, Motion], Finding]] = {
    "wheel_speed": _speed,
    "speed": _speed,
    "reverse": _reverse,
    "accel_long": _accel_long,
    "yaw_rate": _yaw_rate,
    "steering_angle": _steering,
    "accel_lat": _accel_lat,
    "accelerator": _pedal,
    "brake": _pedal,
    "brake_pressed": _pedal,
    "engine_speed": _engine_speed,
}
JUDGING_ORDER = tuple(_JUDGES)
