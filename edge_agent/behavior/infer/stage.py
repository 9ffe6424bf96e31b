"""Runs INFER over ticks: causally, block by block."""

from typing import Final, NamedTuple

import numpy as np

from edge_agent.arrays import unknown
from edge_agent.behavior.infer import mask
from edge_agent.behavior.infer.features import HISTORY, features, motion, no_history, step_rows
from edge_agent.behavior.infer.model import InferModel
from edge_agent.behavior.infer.steady import FOLLOWING, NO_ATTENTION, SteadyAttention, SteadyIntention
from edge_agent.records import Flags, Floats, Ints, Objects, Singles, Ticks
from edge_agent.vocabulary import MISSING, TICKS_PER_STEP

FRAMES_AT_ONCE: Final = 256  # bounds the memory that a long block with a camera takes


class Inference(NamedTuple):
    intention: Ints
    attention: Ints
    object_attention: Floats  # for each of the ticks' objects


class Steps(NamedTuple):
    """What the causal networks make of some steps."""

    motion: Floats
    signals: Singles
    scene: Singles  # the attention-weighted mask's embedding; zero without a camera
    memory: Singles  # the intention LSTM's output
    probabilities: Singles
    attention: Ints
    object_attention: Floats


class InferStage:
    """Takes consecutive ticks. After a gap, make a new one."""

    def __init__(self, model: InferModel) -> None:
        self._model = model
        self._history = no_history()
        self._intention_state = model.intention.start()
        self._attention_state = model.attention.start()
        self._steady_intention = SteadyIntention(model.manifest.thresholds)
        self._steady_attention = SteadyAttention()
        self._last = (FOLLOWING, NO_ATTENTION)

    def process(self, ticks: Ticks, watched: Flags) -> Inference:
        """`watched` says at which ticks a camera frame was fresh."""
        # A lone odd tick is every second call in the car, and only repeats the step before.
        if len(ticks) == 0 or (len(ticks) == 1 and ticks.numbers[0] % TICKS_PER_STEP):
            intention, attention = self._last
            intentions = np.array([intention] * len(ticks), np.int64)
            return Inference(intentions, np.where(watched, attention, MISSING), unknown(len(ticks.objects)))
        steps = self.steps(ticks, watched)
        intentions = self._steady_intention.process(self._probabilities(steps), steps.motion, steps.signals)
        index = (ticks.numbers % TICKS_PER_STEP == 0).cumsum()
        intentions = np.array([self._last[0], *intentions.tolist()])[index]
        attentions = np.array([self._last[1], *steps.attention.tolist()])[index]
        self._last = (int(intentions[-1]), int(attentions[-1]))
        return Inference(intentions, np.where(watched, attentions, MISSING), steps.object_attention)

    def _probabilities(self, steps: Steps) -> Singles:
        return steps.probabilities

    def steps(self, ticks: Ticks, watched: Flags) -> Steps:
        """The networks' own results, for ticks that hold at least one step."""
        rows = step_rows(ticks)
        context = np.concatenate([self._history, motion(ticks, rows)])
        self._history = context[-HISTORY:]
        signals = features(context)

        scene = np.zeros((len(signals), self._model.manifest.scene_size), np.float32)
        attention = np.full(len(signals), NO_ATTENTION)
        object_attention = unknown(len(ticks.objects))
        frames = watched[rows].nonzero()[0]
        for first in range(0, len(frames), FRAMES_AT_ONCE):
            seen = frames[first : first + FRAMES_AT_ONCE]
            numbers = ticks.numbers[rows][seen]
            scene[seen], attention[seen] = self._look(signals[seen], numbers, ticks.objects, object_attention)

        result = self._model.intention(self._intention_state, signals=signals, scene=scene)
        return Steps(
            context[HISTORY:], signals, scene, result["memory"], result["probabilities"], attention, object_attention
        )

    def _look(self, signals: Singles, numbers: Ints, objects: Objects, scores: Floats) -> tuple[Singles, list[int]]:
        """The image branch for the steps at `numbers`. Fills in their objects' `scores`."""
        first, last = np.searchsorted(objects["tick"], (numbers[0], numbers[-1] + 1))
        objects, scores = objects[first:last], scores[first:last]
        starts, stops = np.searchsorted(objects["tick"], (numbers, numbers + 1)).tolist()
        frames = list(map(slice, starts, stops))
        scenes = [mask.scene(objects[frame]) for frame in frames]
        planes = np.array([scene.planes for scene in scenes])
        result = self._model.attention(self._attention_state, signals=signals, planes=planes)
        labels = []
        for frame, scene, attention in zip(frames, scenes, result["attention"], strict=True):
            scores[frame] = means = mask.mean_attention(scene.pixels, attention)
            labels.append(self._steady_attention.step(objects["category"][frame], means))
        return result["scene"], labels
