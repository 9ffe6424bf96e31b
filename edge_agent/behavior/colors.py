"""Driving as colour: the three hidden features of a deep sparse autoencoder (Liu et al., 2017) as red, green, blue."""

from pathlib import Path

import numpy as np

from edge_agent.arrays import any_true
from edge_agent.behavior.colors_input import COLUMNS, ENGINE, WINDOW, ColorManifest, Scaling, columns, windows
from edge_agent.behavior.palette import pack
from edge_agent.behavior.unusual import UnusualDriving
from edge_agent.config import Runtime
from edge_agent.inference.manifest import ModelFolder
from edge_agent.records import Event, Ints, Singles, Ticks
from edge_agent.vocabulary import MISSING

NETWORK, FLOAT_NETWORK = "dsae", "dsae_float"
BLOCK = 1024  # ticks at a time, so that their windows stay in the cache
JUDGED_TOGETHER = 15  # ticks; an unusual moment is known only seconds after its end anyway


class ColorModel:
    def __init__(self, folder: Path, runtime: Runtime = "onnx", network: str = NETWORK) -> None:
        files = ModelFolder(folder, ColorManifest)
        self.manifest = files.manifest
        self.version = files.manifest.version
        self.scaling = Scaling(files.manifest)
        self._network = files.network(network, runtime)

    def __call__(self, stacked: Singles) -> tuple[Ints, Singles]:
        """Each window's colour, and its reconstruction in the signals' own units."""
        colors, reconstruction = self.run(stacked)
        return colors, self.scaling.decode(reconstruction)

    def run(self, stacked: Singles) -> tuple[Ints, Singles]:
        """The same, with the reconstruction left as the network gives it."""
        outputs = self._network({"window": self.scaling.encode(stacked)})
        colors = pack(self.scaling.rgb(outputs["features"]))
        if any_true(missing := np.isnan(stacked[:, :ENGINE, -1])):  # an engine alone says nothing about driving
            colors[missing.all(axis=1)] = MISSING
        return colors, outputs["reconstruction"]


class ColorStage:
    """Colours and unusual moments for one stretch of consecutive ticks."""

    def __init__(self, model: ColorModel) -> None:
        self._model = model
        self._history = np.full((WINDOW - 1, COLUMNS), np.nan, np.float32)
        self._unusual = UnusualDriving(model.manifest)
        self._unjudged: list[tuple[Ticks, Singles, Singles]] = []
        self._unjudged_ticks = 0

    def process(self, ticks: Ticks) -> tuple[Ints, list[Event]]:
        colors, events = np.empty(len(ticks), np.int64), []
        for start in range(0, len(ticks), BLOCK):
            block = ticks if len(ticks) <= BLOCK else ticks[start : start + BLOCK]
            table = np.concatenate([self._history, columns(block)])
            self._history = table[1 - WINDOW :]
            stacked = windows(table)
            colors[start : start + BLOCK], reconstruction = self._model.run(stacked)
            self._unjudged.append((block, stacked, reconstruction))
            self._unjudged_ticks += len(block)
            if self._unjudged_ticks >= JUDGED_TOGETHER:
                events += self._judge()
        return colors, events

    def finish(self) -> list[Event]:
        return (self._judge() if self._unjudged else []) + self._unusual.finish()

    def _judge(self) -> list[Event]:
        blocks, stacked, reconstructions = zip(*self._unjudged, strict=True)
        self._unjudged, self._unjudged_ticks = [], 0
        reconstruction = self._model.scaling.decode(np.concatenate(reconstructions))
        return self._unusual.process(blocks, np.concatenate(stacked), reconstruction)
