"""Signals, units and labels. Left and forward are positive (ISO 8855)."""

from typing import Final, Literal, NamedTuple

TICK_HZ: Final = 10
TICKS_PER_STEP: Final = 2  # INFER and search work in 5 Hz steps: a trip's even ticks
STEP_HZ: Final = TICK_HZ // TICKS_PER_STEP
TRIP_GAP_S: Final = 300
TRIP_GAP_TICKS: Final = TRIP_GAP_S * TICK_HZ
DAY_S: Final = 86_400
GRAVITY: Final = 9.80665  # m/s²
MASK_SIZE: Final = (160, 90)  # pixels across and down INFER's semantic mask


class Signal(NamedTuple):
    unit: str
    decimals: int  # as stored and exported
    low: float  # values beyond low and high are sensor faults
    high: float


SIGNALS: Final = {
    "latitude": Signal("deg", 7, -90, 90),
    "longitude": Signal("deg", 7, -180, 180),
    "heading": Signal("deg", 1, -360, 360),  # clockwise from north
    "speed": Signal("m/s", 3, -30, 110),
    "wheel_speed": Signal("m/s", 3, -30, 110),
    "accelerator": Signal("%", 1, -5, 110),
    "brake": Signal("%", 1, -5, 200),  # 100 is what gives 1 g
    "brake_pressed": Signal("", 0, 0, 1),
    "reverse": Signal("", 0, 0, 1),
    "accel_long": Signal("m/s²", 3, -160, 160),
    "accel_lat": Signal("m/s²", 3, -160, 160),
    "yaw_rate": Signal("deg/s", 2, -300, 300),
    "steering_angle": Signal("deg", 1, -1200, 1200),  # at the steering wheel
    "engine_speed": Signal("rpm", 0, 0, 20_000),
    "lane_offset": Signal("m", 3, -10, 10),  # from the lane's centre
    "lead_distance": Signal("m", 2, 0, 500),
    "lane_position": Signal("", 0, -1, 1),  # 1 left side of the road, 0 middle, -1 right side; missing is unknown
    "east": Signal("m", 1, -4e7, 4e7),  # the dead-reckoned path of a trip that has no position
    "north": Signal("m", 1, -4e7, 4e7),
}

# Inputs that are used up before ticks are made. IMU axes are the sensor's own, right-handed, gravity included.
IMU_ACCEL: Final = ("imu_accel_x", "imu_accel_y", "imu_accel_z")  # m/s²
IMU_GYRO: Final = ("imu_gyro_x", "imu_gyro_y", "imu_gyro_z")  # deg/s
UTC: Final = "utc"  # Unix time according to a live GPS receiver
UNBIASED: Final = "already unbiased"  # 1 in exported ticks, whose biases must not be learnt and removed again
TARGETS: Final = ("intention", "gaze_x", "gaze_y")  # training targets in drive tables

# What measured a sample. A GPS or IMU that talks over CAN is still "gps" or "imu".
Source = Literal["can", "table", "imu", "gps", "camera"]

# A label is stored and uploaded as its index, so these only ever grow at the end.
MISSING: Final = -1
ACTIONS: Final = tuple(
    f"{wheel}_{pedal}" for wheel in ("left", "straight", "right") for pedal in ("accelerate", "cruise", "brake")
)
INTENTIONS: Final = (
    "following",
    "left_turn",
    "right_turn",
    "left_lane_change",
    "right_lane_change",
    "left_merge",
    "right_merge",
    "u_turn",
)
CATEGORIES: Final = ("car", "bus", "truck", "person", "bicycle", "motorcycle", "tricycle", "traffic_light")
ATTENTIONS: Final = (*CATEGORIES, "none")
LABELS: Final[dict[str, tuple[str, ...]]] = {"action": ACTIONS, "intention": INTENTIONS, "attention": ATTENTIONS}


def is_unix_time(time: float) -> bool:
    """From 1990 to 2200. Any other time is on a recording's own axis, or from a clock that was never set."""
    return 631_152_000 <= time < 7_258_118_400


def label_name(kind: str, code: int) -> str | None:
    return None if code == MISSING else LABELS[kind][code]


def color_name(color: int) -> str | None:
    return None if color == MISSING else f"#{color:06x}"
