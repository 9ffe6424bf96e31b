"""The car's motion, tick by tick: each quantity from its best source, corrected or derived."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat
from math import hypot, inf, nan, radians
from typing import Any

import numpy as np

from edge_agent.fusion.biases import YawBias, forward_tilt, gentle_cornering, sideways_tilt
from edge_agent.fusion.calibration import Calibration
from edge_agent.fusion.fixes import Track
from edge_agent.fusion.imu import UNKNOWN, Imu
from edge_agent.fusion.rates import Follower
from edge_agent.fusion.reckoning import STOPPED_BELOW, Reckoner
from edge_agent.fusion.resample import SLOW_HOLD, Held
from edge_agent.fusion.turning import Course, Steering
from edge_agent.records import Floats, Ints
from edge_agent.vocabulary import IMU_ACCEL, IMU_GYRO, SIGNALS, TICK_HZ, UNBIASED

OUTPUTS = ("speed", "yaw_rate", "accel_long", "accel_lat", "heading", "latitude", "longitude", "east", "north")
LOWEST, HIGHEST = np.array([(SIGNALS[name].low, SIGNALS[name].high) for name in OUTPUTS]).T
SPEED_NOISE = 1.0  # m/s
SPEED_DRIFT = 3.0  # m/s²
MAX_ACCELERATION = 8.0  # m/s²
MAX_BRAKING = 13.0  # m/s²
MAX_YAW_BIAS = 5.0  # deg/s
COURSE_ABOVE = 1.0  # m/s; below it a GPS course is noise
SETTLE_TICKS = 10  # a car rocks after it stops
MIN_FIX_HOLD_S = 3.0  # a table's rows may repeat a slower receiver's fix
CHORD_TRUST = 0.5

Column = Iterable[Any]
Timed = tuple[float, float, int]  # a value, its time and its hold

_UNMEASURED, _UNTIMED = repeat(nan), repeat((nan, nan, 0))
_NO_FIX = nan, nan, nan, nan


class Motion:
    """One trip's state. Each tick builds on the one before, so this runs on plain floats; `x != x` tests for NaN."""

    def __init__(self, calibration: Calibration) -> None:
        self.imu = Imu(calibration)
        self._speed = Follower(SPEED_NOISE, SPEED_DRIFT, floor=0.0)
        self._track = Track()
        self._course = Course()
        self._steering = Steering(calibration)
        self._reckoner = Reckoner()
        self._yaw_bias = YawBias(calibration.biases.yaw_rate, MAX_YAW_BIAS)
        self._along = forward_tilt(calibration.biases.accel_long)
        self._across = sideways_tilt(calibration.biases.accel_lat)
        self._tick: int | None = None
        self._moved = -inf  # the last tick that was not known to be at rest
        self._fix_time = self._fix_expiry = -inf
        self._had_imu = False

    def process(self, numbers: Ints, held: Held, rows: Mapping[str, int]) -> Floats:
        """A row for each of OUTPUTS. `rows` says where each signal is in `held`."""

        def values(name: str) -> Column:
            return held.values[rows[name]].tolist() if name in rows else _UNMEASURED

        def timed(name: str) -> Column:
            if (row := rows.get(name)) is None:
                return _UNTIMED
            return zip(held.values[row].tolist(), held.times[row].tolist(), held.holds[row].tolist(), strict=True)

        steps = map(
            self._step,
            numbers.tolist(),
            timed("speed"),
            map(_whole_fix, timed("latitude"), timed("longitude")) if "latitude" in rows else repeat(_NO_FIX),
            timed("heading"),
            *map(values, ("reverse", "steering_angle", "yaw_rate", "accel_long", "accel_lat", UNBIASED)),
            zip(*map(values, (*IMU_ACCEL, *IMU_GYRO)), strict=False) if IMU_ACCEL[0] in rows else repeat(UNKNOWN),
        )
        by_tick = np.fromiter(chain.from_iterable(steps), float, len(numbers) * len(OUTPUTS)).reshape(-1, len(OUTPUTS))
        by_tick[(by_tick < LOWEST) | (by_tick > HIGHEST)] = nan  # derived from a faulty sensor
        for name in ("east", "north"):  # an exported path replays as it was
            if name in rows:
                given = held.values[rows[name]]
                np.copyto(by_tick[:, OUTPUTS.index(name)], given, where=~np.isnan(given))
        return by_tick.T

    def _step(
        self,
        tick: int,
        timed_speed: Timed,
        fix: tuple[float, float, float, float],
        timed_heading: Timed,
        reverse: float,
        steering: float,
        yaw_rate: float,
        along: float,
        across: float,
        unbiased: float,
        imu: Sequence[float],
    ) -> tuple[float, ...]:
        now, reckoner, course = tick / TICK_HZ, self._reckoner, self._course
        if self._tick is not None and tick != self._tick + 1:
            self._interrupt(tick - self._tick - 1)
        self._tick = tick

        new_fix = fix[0] > self._fix_time and self._take_fix(fix, timed_speed[0])
        fix_is_live = now <= self._fix_expiry
        speed, prompt = self._take_speed(timed_speed, fix_is_live)
        velocity, acceleration = speed, self._speed.slope.rate
        if reverse == 1 and speed > 0:
            velocity, acceleration = -speed, -acceleration
        if not (prompt and -STOPPED_BELOW < speed < STOPPED_BELOW):
            self._moved = tick
        resting = tick - self._moved > SETTLE_TICKS
        trust = self._take_course(timed_heading, velocity, fix_is_live)

        biased = unbiased != 1
        if biased and yaw_rate == yaw_rate:
            yaw_rate = self._yaw_bias.correct(yaw_rate, abs(speed), resting, course)
        reference = acceleration if prompt else nan
        if biased and along == along:
            along = self._along.correct(along, reference, resting)
        if imu is not UNKNOWN or self._had_imu:
            other = yaw_rate if yaw_rate == yaw_rate else course.yaw_rate
            imu_yaw_rate, imu_along, imu_across = self._take_imu(
                imu, velocity if prompt else nan, reference, other, resting
            )
            yaw_rate = yaw_rate if yaw_rate == yaw_rate else imu_yaw_rate
            if hypot(imu_along, imu_across) > MAX_BRAKING:  # a blow, which the car's own sensor cuts off below 2 g
                along = across = nan
            along = along if along == along else imu_along
        else:
            imu_across = nan
        yaw_rate = self._any_yaw_rate(yaw_rate, steering, velocity)
        if across != across:
            across = imu_across if imu_across == imu_across else _cornering(velocity, yaw_rate)
        elif biased:
            across = self._across.correct(across, gentle_cornering(velocity, yaw_rate), resting)

        reckoner.move(velocity, yaw_rate, along)
        if trust:
            reckoner.steer(course.value, now - course.time, yaw_rate, trust)
        if new_fix:
            reckoner.place(self._track.fix, now)
        heading, latitude, longitude, east, north = reckoner.pose(fix_is_live)
        heading = heading if heading == heading else timed_heading[0] % 360
        along = along if along == along else acceleration
        return speed, yaw_rate, along, across, heading, latitude, longitude, east, north

    def _interrupt(self, ticks: int) -> None:
        self._speed.lose(nan)
        self._course.lose(nan)
        self._reckoner.skip(ticks)
        self.imu.interrupt()

    def _take_fix(self, fix: tuple[float, float, float, float], speed: float) -> bool:
        self._fix_time, hold_s = fix[0], fix[3]
        believed = self._track.add(fix[:3], abs(speed), hold_s)
        if believed:
            self._fix_expiry = fix[0] + hold_s
        return believed

    def _take_speed(self, timed_speed: Timed, fix_is_live: bool) -> tuple[float, bool]:
        """The speed, and whether it is recent enough to calibrate by."""
        speed, time, hold = timed_speed
        track, speeds = self._track, self._speed
        if fix_is_live and (speed != speed or hold > SLOW_HOLD) and track.speed == track.speed:
            fix_hold = (self._fix_expiry - track.fix[0]) * TICK_HZ
            if speed != speed or fix_hold <= SLOW_HOLD:
                speed, time, hold = track.speed, track.speed_time, int(fix_hold)
        if speed != speed:
            speeds.lose(nan)
        elif time > speeds.time or speeds.value != speeds.value:
            speeds.add(time, speed, MAX_ACCELERATION if speed > speeds.value else MAX_BRAKING)
        return speeds.value, hold <= SLOW_HOLD

    def _take_course(self, timed_heading: Timed, velocity: float, fix_is_live: bool) -> float:
        """How far a new course is to be trusted over the reckoned heading; 0 if there is none."""
        angle, time, _ = timed_heading
        course, trust = self._course, 1.0
        if angle != angle:
            if not fix_is_live:
                course.lose(nan)
                return 0.0
            angle, time, trust = self._track.course, self._track.course_time, CHORD_TRUST
        if velocity < COURSE_ABOVE:
            course.lose(0.0)
            course.time = max(course.time, time)
        elif angle != angle:
            course.lose(course.slope.rate)
        elif time > course.time and course.turn_to(time, angle, velocity):
            return trust
        return 0.0

    def _take_imu(
        self, reading: Sequence[float], velocity: float, acceleration: float, yaw_rate: float, resting: bool
    ) -> tuple[float, float, float]:
        total = reading[0] + reading[1] + reading[2]
        self._had_imu = total == total
        if self._had_imu:
            return self.imu.step(reading, velocity, acceleration, yaw_rate, resting, self._course)
        self.imu.interrupt()
        return UNKNOWN

    def _any_yaw_rate(self, measured: float, steering: float, velocity: float) -> float:
        other = measured if measured == measured else self._course.yaw_rate
        if steering != steering or velocity != velocity:
            return other
        steered = self._steering.yaw_rate(steering, velocity, other)
        return measured if measured == measured else steered


def _whole_fix(latitude: Timed, longitude: Timed) -> tuple[float, float, float, float]:
    """Its time, latitude, longitude and hold in seconds."""
    (north, north_time, hold), (east, east_time, _) = latitude, longitude
    if north != north or east != east:
        return _NO_FIX
    hold_s = hold / TICK_HZ
    time = north_time if north_time < east_time else east_time
    return time, north, east, hold_s if hold_s > MIN_FIX_HOLD_S else MIN_FIX_HOLD_S


def _cornering(velocity: float, yaw_rate: float) -> float:
    """More than tyres can give is a jump of the heading, which must not pass for an impact."""
    across = velocity * radians(yaw_rate)
    return across if abs(across) <= MAX_BRAKING else nan
