"""The colour model's manifest, and how a second of nine signals becomes its input and back."""

from typing import Final, Literal

import numpy as np
from pydantic import BaseModel, Field, field_validator

from edge_agent.arrays import any_true
from edge_agent.inference.manifest import Manifest
from edge_agent.records import Floats, Singles, Ticks

Recipe = Literal["anchored", "paper"]

INPUTS: Final = (
    "speed",
    "wheel_speed",
    "accel_long",
    "accel_lat",
    "yaw_rate",
    "steering_angle",
    "accelerator",
    "brake",
    "engine_speed",
)
SPEED, WHEEL_SPEED, ACCEL_LONG, ACCEL_LAT, YAW_RATE, STEERING, ACCELERATOR, BRAKE, ENGINE = range(len(INPUTS))
SWITCH_ONLY, REVERSING = len(INPUTS), len(INPUTS) + 1  # two more columns, of 0 or 1
COLUMNS: Final = len(INPUTS) + 2
WINDOW: Final = 10  # ticks
WIDTH: Final = len(INPUTS) * WINDOW

PRESSED_BRAKE: Final = 15.0  # %, what an on/off brake counts as
TOP_SPEED: Final = 50.0  # m/s
_SPEEDS = slice(SPEED, WHEEL_SPEED + 1)


class Input(BaseModel, allow_inf_nan=False):
    signal: str
    centre: float = 0.0
    scale: float = Field(gt=0)
    error_limit: float | None = Field(None, gt=0)  # in the signal's unit; a worse reconstruction is unusual


class ColorManifest(Manifest):
    kind: Literal["colors"] = "colors"
    recipe: Recipe
    inputs: list[Input]
    black: tuple[float, float, float] = (-1, -1, -1)  # the features that are shown as black, and as white
    white: tuple[float, float, float] = (1, 1, 1)
    trained_on: list[str] = Field(default_factory=list)

    @field_validator("inputs")
    @classmethod
    def _the_nine(cls, inputs: list[Input]) -> list[Input]:
        if tuple(each.signal for each in inputs) != INPUTS:
            raise ValueError(f"the signals must be {', '.join(INPUTS)}")
        return inputs


def columns(ticks: Ticks) -> Singles:
    """A row per tick: the nine signals, SWITCH_ONLY and REVERSING."""
    rows = ticks.table((*INPUTS, "brake_pressed", "reverse")).astype(np.float32)
    if any_true(switch_only := np.isnan(rows[BRAKE]) & ~np.isnan(pressed := rows[SWITCH_ONLY])):
        rows[BRAKE, switch_only] = pressed[switch_only] * PRESSED_BRAKE
    rows[SWITCH_ONLY] = switch_only
    rows[REVERSING] = (rows[REVERSING] > 0.5) | (rows[SPEED] < 0)
    rows[_SPEEDS] = np.abs(rows[_SPEEDS])
    return rows.T


def windows(table: Singles) -> Singles:
    """(tick, column, oldest to newest) for each row after the first nine. The newest value fills in missing ones."""
    table = np.ascontiguousarray(table)
    shape = len(table) + 1 - WINDOW, table.shape[1], WINDOW
    # What sliding_window_view gives, without the checks that cost a live tick as much as the network does.
    return fill_gaps(np.ndarray(shape, table.dtype, table, strides=(*table.strides, table.strides[0])))


def fill_gaps(stacked: Singles) -> Singles:
    newest = stacked[..., -1:]
    return np.where(np.isnan(stacked + newest), newest, stacked)


class Scaling:
    """Only arithmetic and square roots, which every processor rounds alike."""

    def __init__(self, manifest: ColorManifest) -> None:
        self._anchored = manifest.recipe == "anchored"
        self._centre = np.array([[each.centre] for each in manifest.inputs], np.float32)
        self._scale = np.array([[each.scale] for each in manifest.inputs], np.float32)
        self._black, self._span = np.array(manifest.black), np.subtract(manifest.white, manifest.black)

    def encode(self, stacked: Singles) -> Singles:
        """90 values from -1 to 1, missing ones 0. The anchored recipe adds a flag for each column."""
        values = stacked[:, : len(INPUTS)] - self._centre
        if not self._anchored:
            return np.where(np.isnan(values), 0, (values / self._scale).clip(-1, 1)).reshape(-1, WIDTH)
        # Eight bits of speed are too coarse to show acceleration, so older speeds go in as changes.
        speeds = stacked[:, _SPEEDS, -1]
        values[:, _SPEEDS] -= speeds[..., None]
        # This keeps most of the codes for ordinary driving, and still never clips.
        values /= np.abs(values) + self._scale
        values[:, _SPEEDS, -1] = np.sqrt(np.minimum(speeds, TOP_SPEED) * (4 / TOP_SPEED)) - 1
        missing = np.isnan(values[..., -1])
        values[missing] = 0
        return np.concatenate([values.reshape(-1, WIDTH), ~missing, stacked[:, len(INPUTS) :, -1]], axis=1)

    def decode(self, reconstruction: Singles) -> Singles:
        """(tick, signal, oldest to newest) in the signals' own units."""
        values = reconstruction.reshape(-1, len(INPUTS), WINDOW)
        if not self._anchored:
            return values * self._scale + self._centre
        speeds = np.square(values[:, _SPEEDS, -1:] + 1) * (TOP_SPEED / 4)
        values = values * self._scale / np.maximum(1 - np.abs(values), 0.1) + self._centre
        values[:, _SPEEDS, -1] = 0
        values[:, _SPEEDS] += speeds
        return np.asarray(values)

    def rgb(self, features: Singles) -> Floats:
        return np.asarray((features - self._black) / self._span)
