"""From each step's scores to labels that do not flicker."""

from typing import Final

import numpy as np
from pydantic import BaseModel

from edge_agent.arrays import any_true
from edge_agent.behavior.infer.features import CROSSED, OFFSET, SPEED, STANDING, TURNED, TURNED_UNIT, WOUND, YAW
from edge_agent.records import Floats, Ints, Singles
from edge_agent.vocabulary import ATTENTIONS, INTENTIONS

FOLLOWING: Final = INTENTIONS.index("following")
LEFT_TURN: Final = INTENTIONS.index("left_turn")
RIGHT_TURN: Final = INTENTIONS.index("right_turn")
U_TURN: Final = INTENTIONS.index("u_turn")
SIDEWAYS: Final = {
    side: (INTENTIONS.index(f"{name}_lane_change"), INTENTIONS.index(f"{name}_merge"))
    for side, name in ((1, "left"), (-1, "right"))
}
NO_ATTENTION: Final = ATTENTIONS.index("none")

SHORTEST: Final = 5  # steps that a manoeuvre's label lasts
REST: Final = 5  # steps of following before the same manoeuvre may begin again
TURNING: Final = 3.0  # deg/s that a turn needs to begin
HAIRPIN_SPEED: Final = 3.5  # m/s
ATTENDED: Final = 0.4  # mean attention below which nothing is attended to
LOYALTY: Final = 0.1  # by how much another category must lead to take the attention over
PATIENCE: Final = 3  # steps for which it must do so


class Thresholds(BaseModel):
    """The probabilities at which a manoeuvre begins, and below which it ends."""

    turn: float = 0.6
    lane_change: float = 0.995  # drivers often drift up to the line and back
    lane_change_crossed: float = 0.85  # once the line has been crossed
    lane_change_unseen: float = 0.65  # without a lane offset
    merge: float = 0.8
    end: float = 0.25
    winding: float = 0.8  # of the WOUND input; beyond it, a sharp bend taken without stopping is a hairpin
    left_degrees: float = 35  # that the car must turn in the last 4 s and, at this rate, the next one
    right_degrees: float = 18  # less, because people call entering a roundabout a right turn


class SteadyIntention:
    def __init__(self, thresholds: Thresholds) -> None:
        def levels(lane_change: float) -> list[float]:
            turn, merge = thresholds.turn, thresholds.merge
            return [np.inf, turn, turn, lane_change, lane_change, merge, merge, turn]

        self._begin = np.array([levels(thresholds.lane_change), levels(thresholds.lane_change_unseen)])
        self._crossed = thresholds.lane_change_crossed
        self._least = self._begin.min(axis=0)  # below these, nothing can begin
        self._least[np.array(list(SIDEWAYS.values()))] = min(self._least.min(), self._crossed / 2)
        self._left_degrees, self._right_degrees = thresholds.left_degrees, thresholds.right_degrees
        self._winding = thresholds.winding
        self._end = thresholds.end
        self._label = self._previous = FOLLOWING
        self._age = REST

    def process(self, probabilities: Singles, steps: Floats, signals: Singles) -> Ints:
        """`steps` and `signals` are the rows of `motion` and `features` that the probabilities belong to."""
        if self._label == FOLLOWING and not any_true(probabilities >= self._least):
            self._age += len(steps)
            return np.full(len(steps), FOLLOWING)
        speed, yaw = steps[:, SPEED], steps[:, YAW]
        # Whatever the network says, a car that stands or reverses is not manoeuvring, and a turn turns.
        moving = ~(speed < STANDING)
        begins = probabilities >= self._begin[np.isnan(steps[:, OFFSET]).astype(np.intp)]
        for side, (change, merge) in SIDEWAYS.items():
            either = probabilities[:, change] + probabilities[:, merge]
            begins[:, change] |= (signals[:, CROSSED] == side) & (either >= self._crossed) & ~begins[:, merge]
        begins &= moving[:, None]
        turned = signals[:, TURNED] * TURNED_UNIT + yaw
        begins[:, LEFT_TURN] &= (yaw > TURNING) & (turned > self._left_degrees)
        begins[:, RIGHT_TURN] &= (yaw < -TURNING) & (turned < -self._right_degrees)
        begins[:, U_TURN] &= np.abs(yaw) > TURNING
        # Not for right turns: the way out of a roundabout also comes after much winding.
        hairpin = (signals[:, WOUND] > self._winding) & (speed > HAIRPIN_SPEED)
        begins[:, LEFT_TURN] &= ~hairpin
        begins[:, U_TURN] &= ~hairpin
        candidates = (probabilities * begins).argmax(axis=1).tolist()
        label, previous, age = self._label, self._previous, self._age
        labels = []
        for step, candidate in enumerate(candidates):
            if label == FOLLOWING:
                wanted = FOLLOWING if candidate == previous and age < REST else candidate
            elif age < SHORTEST:
                wanted = label
            elif candidate != FOLLOWING:
                wanted = candidate
            else:
                wanted = label if moving[step] and probabilities[step, label] >= self._end else FOLLOWING
            if wanted != label:
                label, previous, age = wanted, label, 0
            age += 1
            labels.append(label)
        self._label, self._previous, self._age = label, previous, age
        return np.array(labels, np.int64)


class SteadyAttention:
    def __init__(self) -> None:
        self._label: int | None = None
        self._outvoted = 0

    def step(self, categories: Ints, attention: Singles) -> int:
        """The category of the object with the most attention. A missed detection or a near tie changes nothing."""
        scores = np.zeros(len(ATTENTIONS))
        np.maximum.at(scores, categories, attention)
        scores[NO_ATTENTION] = ATTENDED
        best = int(scores.argmax())
        if self._label is None:
            self._label = best
        self._outvoted = self._outvoted + 1 if scores[best] > scores[self._label] + LOYALTY else 0
        if self._outvoted >= PATIENCE:
            self._label, self._outvoted = best, 0
        return self._label
