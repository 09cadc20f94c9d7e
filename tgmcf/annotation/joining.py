"""Joins the forward and the backward pass between two keyframes into one track that meets both.

A pass ends at the opposite keyframe, so its final error is known. That error is attributed to the
frames in which the pass had low confidence, and subtracted. The corrected passes are then averaged
with weights that approach a hard choice where the passes disagree.
"""

from dataclasses import dataclass

import numpy as np

from tgmcf.geometry.iou import overlap
from tgmcf.types import FloatArray

# A row is x, y, width, height and these columns.
CONFIDENCE, LOST, DISAGREEMENT, COLUMN_COUNT = 4, 5, 6, 7


@dataclass(frozen=True)
class JoinParameters:
    """Chosen on a plateau of mean IoU on the development sets.

    Attributes:
        drift_sensitivity: A frame's part of the final error is proportional to
            `exp(drift_sensitivity * (1 - confidence))`.
        failure_delay: Added to the exponent of the position correction when the final IoU is 0. A
            pass that lost the target was accurate before the loss, so it is corrected late.
        final_iou_weight: The coefficient of the logarithm of the final IoU in a pass's log weight.
            It doubles from the pass's start to its end.
        min_final_iou: Added to the final IoU before the logarithm.
        confidence_weight: The coefficient of the confidence in a pass's log weight.
        confidence_sigma: The confidence is first smoothed over this many frames.
        disagreement_gain: The log weights are multiplied by `1 + gain * disagreement`.
        size_sigma: The scale in frames of the low-pass filter for width and height.
        size_smoothing: The weight of the filtered size against the tracked size.
    """

    drift_sensitivity: float = 10.0
    failure_delay: float = 2.0
    final_iou_weight: float = 0.6
    min_final_iou: float = 0.05
    confidence_weight: float = 5.0
    confidence_sigma: float = 2.0
    disagreement_gain: float = 3.0
    size_sigma: float = 15.0
    size_smoothing: float = 0.4


DEFAULT_JOIN_PARAMETERS = JoinParameters()


def join_passes(
    forward: FloatArray, backward: FloatArray, parameters: JoinParameters = DEFAULT_JOIN_PARAMETERS
) -> FloatArray:
    """Return the joined rows.

    Args:
        forward: Shape `(frames, COLUMN_COUNT)`, from one keyframe to the next. Row 0 is a keyframe.
        backward: The same frames in the same order. The last row is a keyframe.
    """
    forward_states, forward_logits = _correct_pass(forward, backward[-1], parameters)
    backward_states, backward_logits = (
        values[::-1] for values in _correct_pass(backward[::-1], forward[0], parameters)
    )
    disagreement = 1 - overlap(forward, backward)
    logits = (forward_logits - backward_logits) * (1 + parameters.disagreement_gain * disagreement)
    weights = (1 + np.tanh(logits / 2)[:, np.newaxis]) / 2  # The logistic function.
    states = weights * forward_states + (1 - weights) * backward_states
    centers, log_sizes = states[:, :2], states[:, 2:]
    smooth_log_sizes = np.stack(
        [_smooth(values, parameters.size_sigma, keep_ends=True) for values in log_sizes.T], axis=1
    )
    sizes = np.exp(log_sizes + parameters.size_smoothing * (smooth_log_sizes - log_sizes))

    rows = weights * forward + (1 - weights) * backward
    rows[:, :4] = np.hstack([centers - sizes / 2, sizes])
    rows[:, LOST] = rows[:, LOST] > 0.5
    rows[:, DISAGREEMENT] = disagreement
    rows[0], rows[-1] = forward[0], backward[-1]
    return rows


def _correct_pass(
    rows: FloatArray, final_keyframe: FloatArray, parameters: JoinParameters
) -> tuple[FloatArray, FloatArray]:
    """Return a pass's states corrected to end at `final_keyframe`, and each frame's log weight."""
    confidence = np.nan_to_num(rows[:, CONFIDENCE]).clip(0, 1)
    drift = np.exp(parameters.drift_sensitivity * (1 - confidence))
    drift[0] = 0
    progress = drift.cumsum() / drift.sum()
    final_iou = float(overlap(rows[-1], final_keyframe))
    position_exponent = 1 + parameters.failure_delay * (1 - final_iou)
    fractions = progress[:, np.newaxis] ** [position_exponent, position_exponent, 1, 1]
    states = _convert_to_states(rows)
    corrected = states + fractions * (_convert_to_states(final_keyframe) - states[-1])
    log_final_iou = np.log(final_iou + parameters.min_final_iou)
    logits = parameters.final_iou_weight * (1 + progress) * log_final_iou
    logits += parameters.confidence_weight * _smooth(confidence, parameters.confidence_sigma)
    return corrected, logits


def _convert_to_states(rows: FloatArray) -> FloatArray:
    """Return the center's x and y, and the logarithms of width and height."""
    return np.concatenate([rows[..., :2] + rows[..., 2:4] / 2, np.log(rows[..., 2:4])], axis=-1)


def _smooth(values: FloatArray, sigma: float, keep_ends: bool = False) -> FloatArray:
    """Apply a Gaussian filter. With `keep_ends`, the end values and any linear trend remain."""
    radius = round(3 * sigma)
    kernel = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    padded = np.pad(values, radius, "reflect", reflect_type="odd" if keep_ends else "even")
    return np.convolve(padded, kernel / kernel.sum(), "valid")
