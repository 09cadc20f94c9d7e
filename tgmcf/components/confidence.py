"""The probability that the box overlaps the target: a logistic regression on named cues.

The model reads each cue's current value and two moving averages of it. The slow average is its
memory: a switch to a distractor leaves no other trace in later frames. The confidence never
affects the track.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tgmcf.jit import jit
from tgmcf.types import Box, Estimate, FloatArray

AVERAGE_RATES = (1.0, 0.25, 0.02)
"""The weight of a frame in each of a cue's three values."""
_WEAK_SCORE = math.log(1.45 + 0.3)  # The cue at the default `failure.uncertain_score`.


class ConfidenceWeights(NamedTuple):
    """A fitted model: the log-odds at zero, and each cue's weights by `AVERAGE_RATES`."""

    bias: float
    cues: Mapping[str, tuple[float, float, float]]


@jit
def _update_averages(
    averages: FloatArray, cues: FloatArray, weights: FloatArray, count: int
) -> float:
    """Blend `cues` into the `(cues, 3)` averages, and return their weighted sum."""
    total = 0.0
    for i in range(len(cues)):
        for k in range(3):
            averages[i, k] += max(AVERAGE_RATES[k], 1 / count) * (cues[i] - averages[i, k])
            total += weights[i, k] * averages[i, k]
    return total


def compute_limit(cues: Mapping[str, float], min_contrast: float) -> float:
    """Return the highest confidence that is allowed after a cut, or a sudden drop in contrast.

    Those events are too rare in the fitted videos for the regression to flag them at once.
    """
    is_cut = cues["cut"] and cues["score"] < _WEAK_SCORE
    return 0.1 if is_cut or cues["contrast"] < min_contrast else 1.0


class ConfidenceModel:
    """Holds one target's moving averages.

    Attributes:
        averages: `(cues, 3)`, the regression's inputs in the last frame.
    """

    def __init__(
        self, weights: ConfidenceWeights, lost_below: float, min_contrast: float = 0.0
    ) -> None:
        self._min_contrast = min_contrast
        self._bias, self._names, self._lost_below = weights.bias, tuple(weights.cues), lost_below
        self._weights = np.array([*weights.cues.values()], float)
        self.averages, self._frame_count = np.zeros_like(self._weights), 0

    def compute_confidence(self, cues: Mapping[str, float]) -> float:
        """Add a frame's cues to the averages, and return the probability."""
        self._frame_count += 1
        values = np.array([cues[name] for name in self._names], float)
        log_odds = _update_averages(self.averages, values, self._weights, self._frame_count)
        return (1 + math.tanh((self._bias + log_odds) / 2)) / 2

    def make_estimate(
        self, box: Box, cues: Mapping[str, float], is_blank: bool = False
    ) -> Estimate:
        """A blank window is no evidence about the track, so it does not enter the averages."""
        confidence = 0.0 if is_blank else self.compute_confidence(cues)
        confidence = min(confidence, compute_limit(cues, self._min_contrast))
        return Estimate(box, confidence, confidence < self._lost_below)
