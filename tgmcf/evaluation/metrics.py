"""The paper's Eqs. 13 and 14, and the curves and scores derived from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tgmcf.geometry.iou import overlap
from tgmcf.types import FloatArray

# MATLAB builds 0:0.05:1 from both ends, and the last bit decides some frames.
OVERLAP_THRESHOLDS = np.array([k * 0.05 if k <= 10 else 1 - (20 - k) * 0.05 for k in range(21)])
ERROR_THRESHOLDS = np.arange(51.0)
NORMALIZED_THRESHOLDS = ERROR_THRESHOLDS / 100
# With fewer, a 95% percentile bootstrap interval covers the mean in under 90% of samples.
MIN_INTERVAL_SAMPLES = 10


def center_error(boxes: ArrayLike, truth: ArrayLike) -> FloatArray:
    """Return the distance in pixels between the centers of boxes (Eq. 13).

    Both are `(x, y, width, height)` along the last axis, with the same origin.

    >>> float(center_error([3, 4, 10, 10], [0, 0, 10, 10]))
    5.0
    """
    offset = _compute_centers(boxes) - _compute_centers(truth)
    return np.sqrt((offset**2).sum(axis=-1))


def normalized_error(boxes: ArrayLike, ground_truth: ArrayLike) -> FloatArray:
    """Return the distance between the centers, in widths and heights of the true box.

    >>> float(normalized_error([3, 8, 10, 20], [0, 0, 10, 20]))
    0.5
    """
    size = np.asarray(ground_truth)[..., 2:]
    with np.errstate(all="ignore"):  # A frame without target has no size.
        offset = _compute_centers(boxes) / size - _compute_centers(ground_truth) / size
        return np.sqrt((offset**2).sum(axis=-1))


def compare_boxes(boxes: FloatArray, ground_truth: FloatArray) -> FloatArray:
    """Return the IoU, center error and normalized error of each pair, as three rows."""
    return np.array([f(boxes, ground_truth) for f in (overlap, center_error, normalized_error)])


def success_curve(ious: ArrayLike) -> FloatArray:
    """Return the fraction of frames whose overlap is above each of `OVERLAP_THRESHOLDS`."""
    return np.less.outer(OVERLAP_THRESHOLDS, ious).mean(axis=1)


def precision_curve(errors: ArrayLike, thresholds: FloatArray = ERROR_THRESHOLDS) -> FloatArray:
    """Return the fraction of frames whose center error is at most each of the thresholds."""
    return np.greater_equal.outer(thresholds, errors).mean(axis=1)


@dataclass(frozen=True, eq=False)
class Score:
    """How well one target, or several on average, were tracked.

    Attributes:
        success_curve: One value for each of the 21 `OVERLAP_THRESHOLDS`.
        precision_curve: One value for each of the 51 `ERROR_THRESHOLDS`.
        acle: The average center location error of the annotated frames, in pixels.
        aor: The average overlap ratio of the annotated frames.
        norm_curve: One value for each of the 51 `NORMALIZED_THRESHOLDS`.
        weight: Its weight in a mean of targets.
    """

    success_curve: FloatArray
    precision_curve: FloatArray
    acle: float
    aor: float
    norm_curve: FloatArray
    weight: float = 1.0

    @property
    def auc(self) -> float:
        """The plain mean of the success curve. A perfect tracker has 20/21."""
        return float(self.success_curve.mean())

    @property
    def precision(self) -> float:
        """The fraction of frames within 20 pixels."""
        return float(self.precision_curve[20])

    @property
    def op50(self) -> float:
        """The fraction of frames with an overlap above 0.5: the paper's OP."""
        return float(self.success_curve[10])

    @property
    def op75(self) -> float:
        """The fraction of frames with an overlap above 0.75."""
        return float(self.success_curve[15])

    @property
    def norm_precision(self) -> float:
        """The fraction of frames within 0.2 box sizes, by which LaSOT's toolkit ranks."""
        return float(self.norm_curve[20])

    @property
    def mean_os(self) -> float:
        """The mean success at the 11 thresholds 0, 0.1 ... 1: the paper's mean OS."""
        return float(self.success_curve[::2].mean())


class Metric(NamedTuple):
    """An attribute of `Score`. `best` is 1 if higher is better, and -1 if lower is."""

    key: str
    title: str
    description: str
    best: int = 1
    digits: int = 3


AUC = Metric("auc", "AUC", "mean success at 21 overlap thresholds, as in the MATLAB toolkit")
PRECISION = Metric("precision", "Precision", "fraction of frames within 20 px")
NORMALIZED_PRECISION = Metric("norm_precision", "Norm. precision", "fraction within 0.2 box sizes")
OP = Metric("op50", "OP", "fraction with IoU above 0.5")
MEAN_OS = Metric("mean_os", "Mean OS", "mean success at 11 thresholds")
ACLE = Metric("acle", "ACLE", "average center error in px", best=-1, digits=1)
AOR = Metric("aor", "AOR", "average IoU")
OTB_METRICS = (AUC, PRECISION, OP, MEAN_OS, ACLE, AOR)


def mean_score(scores: Iterable[Score]) -> Score:
    """Average targets by their weights, which are equal unless the benchmark pools frames."""
    scores = list(scores)
    weights = [score.weight for score in scores]

    def average_field(field: str) -> Any:
        return np.average([getattr(score, field) for score in scores], axis=0, weights=weights)

    curves = average_field("success_curve"), average_field("precision_curve")
    acle, aor = float(average_field("acle")), float(average_field("aor"))
    return Score(*curves, acle, aor, average_field("norm_curve"), sum(weights))


def compute_bootstrap_interval(
    differences: ArrayLike, weights: ArrayLike | None = None
) -> tuple[float, float]:
    """Return the 95% bootstrap interval of the mean of per-target values. It is seeded."""
    values = np.asarray(differences, dtype=np.float64)
    indices = np.random.default_rng(0).choice(len(values), (10_000, len(values)))
    weights = None if weights is None else np.asarray(weights)[indices]
    low, high = np.quantile(np.average(values[indices], axis=1, weights=weights), [0.025, 0.975])
    return float(low), float(high)


def estimate_interval(
    values: Sequence[float], weights: Sequence[float]
) -> tuple[float, float] | tuple[None, None]:
    """Return `compute_bootstrap_interval`, or two Nones if there are too few values for it."""
    is_too_few = len(values) < MIN_INTERVAL_SAMPLES
    return (None, None) if is_too_few else compute_bootstrap_interval(values, weights)


def describe_missing_interval(count: int, unit: str = "targets") -> str:
    """Explain why `estimate_interval` has no result for `count` values; "" if it has one."""
    message = f"Too few {unit} for an interval: {count}, and it needs {MIN_INTERVAL_SAMPLES}."
    return message if count < MIN_INTERVAL_SAMPLES else ""


def find_failure_frames(ious: FloatArray) -> list[int]:
    """Return each index from which IoU stays below 0.1 for ten visible frames, or to the end.

    >>> find_failure_frames(np.array([1, 0, 0, 1, np.nan, 0, 0]))
    [5]
    """
    visible = np.flatnonzero(~np.isnan(ious))
    edges = np.diff(ious[visible] < 0.1, prepend=False, append=False).nonzero()[0]
    return [int(visible[a]) for a, b in edges.reshape(-1, 2) if b - a >= 10 or b == len(visible)]


def _compute_centers(boxes: ArrayLike) -> FloatArray:
    array = np.asarray(boxes, dtype=np.float64)
    return array[..., :2] + (array[..., 2:] - 1) / 2
