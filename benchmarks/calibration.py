"""Fit the confidence model, and validate it on videos that it was not fitted on.

To fit it again after a change to tracking or to a cue: python -m benchmarks.calibration DATA
"""

import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import lsq_linear
from scipy.special import expit

import tgmcf
from benchmarks import ROOT, Record, accuracy
from benchmarks.accuracy import RecordingTracker, RunSummary
from otb_wrapper.boxes import from_otb
from otb_wrapper.dataset import Target
from tgmcf.components.confidence import (
    AVERAGE_RATES,
    ConfidenceModel,
    ConfidenceWeights,
    compute_limit,
)
from tgmcf.evaluation.metrics import overlap
from tgmcf.evaluation.tuning.folds import assign_folds, group_by_video
from tgmcf.types import FloatArray

WEIGHTS_PATH = ROOT / "tgmcf/components/confidence_weights.py"
FOLD_COUNT, BIN_COUNT, REGULARIZATION = 4, 10, 1e-3
FRAMES_BEFORE_LOSS, FRAMES_AFTER_LOSS = 30, 25
# Every other cue may only raise the confidence. The cues are correlated, so free weights would
# cancel each other in ways that hold only for the fitted videos.
CUE_SIGNS = dict.fromkeys(("collapse", "cut", "hidden", "ambiguity"), -1)
CUE_SIGNS |= dict.fromkeys(("size", "step", "speed"), 0)
# Their averages are not used, so that the confidence recovers as soon as the target is back.
TRANSIENT_CUES = ("collapse", "hidden")
# A prior: the sets have too few unresolved crossings for the fit to give this cue a weight.
MIN_AMBIGUITY_WEIGHT = 0.5
Cues = Sequence[Mapping[str, float]]


class Samples(NamedTuple):
    """One tracker's frames.

    Attributes:
        inputs: `(frames, cues, 3)`, the model's inputs.
        ious: 0 if the target is absent.
        target_indices: Each frame's target.
        is_simulated: Whether the frame is from `simulate_losses`. Those are never scored.
    """

    cue_names: list[str]
    inputs: FloatArray
    ious: FloatArray
    target_indices: np.ndarray
    is_simulated: np.ndarray


def simulate_losses(target: Target, other: Target) -> dict[str, list[tuple[Cues, FloatArray]]]:
    """Return each preset's cues and IoUs in two runs: with a cut, and with a full occlusion.

    The sets contain no cut and few full occlusions, so the model could not learn those.
    """
    cv2.setNumThreads(1)
    count, [row] = FRAMES_BEFORE_LOSS, target.get_start_rows()
    frames = [cv2.imread(path) for path in target.images[row : row + count + FRAMES_AFTER_LOSS]]
    boxes, size = from_otb(target.truth[row : row + len(frames)]), frames[0].shape[1::-1]
    cut = [cv2.resize(cv2.imread(path), size) for path in other.images[:FRAMES_AFTER_LOSS]]
    occluded = [frame.copy() for frame in frames[count:]]
    for frame, box in zip(occluded, np.nan_to_num(boxes[count:]), strict=True):
        left, top = np.maximum(box[:2] - box[2:] / 4, 0).astype(int)
        region = np.s_[top : top + int(1.5 * box[3]), left : left + int(1.5 * box[2])]
        frame[region] = cut[0][region]

    def run_tracker(name: str, ending: list[np.ndarray]) -> tuple[Cues, FloatArray]:
        tracker = RecordingTracker(tgmcf.create(name))
        tracker.init(frames[0], boxes[0])
        track = [tracker.update(frame).box for frame in frames[1:count] + ending]
        ious = np.nan_to_num(overlap(track[: count - 1], boxes[1:count]))
        return tracker.cues, np.pad(ious, (0, len(ending)))

    return {name: [run_tracker(name, cut), run_tracker(name, occluded)] for name in tgmcf.PRESETS}


def compute_inputs(cues: Cues) -> FloatArray:
    """Return the moving averages that the tracker's model has after each frame."""
    model = ConfidenceModel(ConfidenceWeights(0, dict.fromkeys(cues[0], (0, 0, 0))), 0)
    return np.array([(model.compute_confidence(each), model.averages.copy())[1] for each in cues])


def collect_samples(
    targets: Sequence[Target], runs: Sequence[Mapping[str, list[RunSummary]]]
) -> dict[str, Samples]:
    """Return each preset's samples from its `runs` on each target, and from simulated losses."""
    simulations = Parallel(-1)(
        delayed(simulate_losses)(targets[index], targets[index - len(targets) // 2])
        for index in range(0, len(targets), 2)
    )

    def iter_runs(name: str) -> Iterator[tuple[Cues, FloatArray, int, bool]]:
        for index, summaries in enumerate(runs):
            yield from ((each.cues, each.ious[1:], index, False) for each in summaries[name])
        for index, simulation in enumerate(simulations):
            for cues, ious in simulation[name] * accuracy.START_COUNT:  # As a real run weighs.
                yield cues, ious, 2 * index, True

    def build_samples(name: str) -> Samples:
        cues, ious, indices, flags = zip(*iter_runs(name), strict=True)
        labels = (np.repeat(values, list(map(len, ious))) for values in (indices, flags))
        return Samples(
            list(cues[0][0]), np.vstack([*map(compute_inputs, cues)]), np.hstack(ious), *labels
        )

    return {name: build_samples(name) for name in tgmcf.PRESETS}


def fit_logistic_regression(
    inputs: FloatArray, labels: np.ndarray, signs: FloatArray, min_magnitudes: Any = 0.0
) -> tuple[FloatArray, float]:
    """Return the weights and bias by Newton's method, with an L2 penalty on standardized inputs.

    Each weight has its input's sign, and its minimum magnitude. A sign of 0 leaves it free.
    """
    mean, scale = inputs.mean(axis=0), inputs.std(axis=0) + 0.01
    design = np.column_stack([(inputs - mean) / scale, np.ones(len(inputs))])
    weights, signs = np.zeros(design.shape[1]), np.append(signs, 0)
    limits = np.append(min_magnitudes * scale, 0)
    bounds = np.where(signs > 0, limits, -np.inf), np.where(signs < 0, -limits, np.inf)
    penalty = np.diag([REGULARIZATION * len(labels)] * inputs.shape[1] + [0])
    for _ in range(8):
        probabilities = expit(design @ weights)
        hessian = design.T * (probabilities * (1 - probabilities)) @ design + penalty
        gradient = design.T @ (labels - probabilities) - penalty @ weights
        root = np.linalg.cholesky(hessian, upper=True)
        unconstrained = weights + np.linalg.solve(hessian, gradient)
        weights = lsq_linear(root, root @ unconstrained, bounds, "bvls").x
    return weights[:-1] / scale, float(weights[-1] - weights[:-1] @ (mean / scale))


def fit_samples(samples: Samples, is_selected: Any = slice(None)) -> tuple[FloatArray, float]:
    """Return the `(cues, 3)` weights and the bias."""
    inputs, labels = samples.inputs[is_selected], samples.ious[is_selected] > 0
    is_transient = np.isin(samples.cue_names, TRANSIENT_CUES)
    inputs = inputs * np.where(is_transient[:, np.newaxis], np.equal(AVERAGE_RATES, 1), 1)
    signs = np.repeat([CUE_SIGNS.get(name, 1) for name in samples.cue_names], inputs.shape[2])
    minimums = np.zeros(inputs.shape[1:])
    if "ambiguity" in samples.cue_names:
        index = samples.cue_names.index("ambiguity")
        minimums[index, 0] = MIN_AMBIGUITY_WEIGHT * inputs[:, index].any()
    weights, bias = fit_logistic_regression(
        inputs.reshape(len(inputs), -1), labels, signs, minimums.ravel()
    )
    return weights.reshape(inputs.shape[1:]), bias


def split_videos(targets: Sequence[Target]) -> list[list[int]]:
    return assign_folds(group_by_video(targets), FOLD_COUNT, seed=0)


def predict_held_out(
    samples: Samples, folds: Sequence[Sequence[int]], min_contrast: float = 0.0
) -> FloatArray:
    """Return each frame's confidence, from a model that was fitted on the other folds."""
    confidences = np.empty(len(samples.ious))
    for fold in folds:
        is_held_out = np.isin(samples.target_indices, fold)
        weights, bias = fit_samples(samples, ~is_held_out)
        confidences[is_held_out] = expit(np.tensordot(samples.inputs[is_held_out], weights) + bias)
    frames = (dict(zip(samples.cue_names, row, strict=True)) for row in samples.inputs[:, :, 0])
    return np.minimum(confidences, [compute_limit(cues, min_contrast) for cues in frames])


def summarize_calibration(confidences: FloatArray, ious: FloatArray) -> Record:
    """Return the expected calibration error, and the reliability diagram's bins of equal width.

    A bin has its mean confidence, its fraction of frames on the target, and its frame count.
    """
    indices = np.minimum((confidences * BIN_COUNT).astype(int), BIN_COUNT - 1)
    predicted, observed, counts = (np.bincount(indices, w) for w in (confidences, ious > 0, None))
    sums = zip(predicted.tolist(), observed.tolist(), counts.tolist(), strict=True)
    return {
        "calibration_error": round(abs(predicted - observed).sum() / len(ious), 4),
        "reliability": [[round(p / n, 4), round(o / n, 4), n] for p, o, n in sums if n],
    }


def write_weights(samples_by_preset: Mapping[str, Samples]) -> None:
    """Fit each preset's model on all frames, and write the module that the trackers import."""
    models = {}
    for name, samples in samples_by_preset.items():
        weights, bias = fit_samples(samples)
        rows = zip(samples.cue_names, (weights.round(3) + 0.0).tolist(), strict=True)
        cues = {cue: tuple(row) for cue, row in rows if any(row)}
        models[name] = ConfidenceWeights(round(bias, 3), cues)
    WEIGHTS_PATH.write_text(
        '"""Generated by `python -m benchmarks.calibration`. Do not edit."""\n\n'
        f"from tgmcf.components.confidence import ConfidenceWeights\n\nWEIGHTS = {models}\n",
        encoding="utf-8",
    )
    subprocess.run([sys.executable, "-m", "ruff", "format", "-q", WEIGHTS_PATH], check=True)


if __name__ == "__main__":
    sets = accuracy.load_sets(Path(sys.argv[1]), accuracy.ALL_SETS)
    all_targets = [target for targets in sets.values() for target in targets]
    all_runs = accuracy.run_targets(all_targets, accuracy.PRESET_FACTORIES)
    write_weights(collect_samples(all_targets, all_runs))
