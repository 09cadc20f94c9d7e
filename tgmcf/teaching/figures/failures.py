"""Figures for failure detection: a frame is flagged if its score is below a threshold."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from tgmcf.teaching.plotting import BLUE, GRAY, ORANGE, RED, Plot, create_figure
from tgmcf.types import FloatArray

_SCORE_COLORS = (ORANGE, BLUE)


def compute_roc(
    scores: FloatArray, is_failure: NDArray[np.bool_], thresholds: FloatArray
) -> FloatArray:
    """Return the false and the true positive rate at each threshold, `(2, thresholds)`."""
    classes = scores[~is_failure], scores[is_failure]
    return np.array([np.sort(each).searchsorted(thresholds) / len(each) for each in classes])


def plot_failure_scores(
    scores: Mapping[str, FloatArray], is_failure: NDArray[np.bool_], threshold: float
) -> Plot:
    """Plot two scores against the frame index, with the failed frames shaded."""
    figure, axes = create_figure(height=2.7)
    frames = np.arange(len(is_failure))
    axes.fill_between(
        frames, 0, 1.2, is_failure.tolist(), color=RED, alpha=0.12, lw=0, label="failure"
    )
    for (name, values), color in zip(scores.items(), _SCORE_COLORS, strict=True):
        axes.plot(values, color=color, label=name)
    axes.axhline(threshold, color=GRAY, linestyle="--", label=f"threshold {threshold:g}")
    axes.set(xlabel="frame", ylabel="score", ylim=(0, 1.2))
    figure.legend(frameon=False, loc="outside right center")
    return figure


def plot_roc(
    scores: Mapping[str, FloatArray], is_failure: NDArray[np.bool_], threshold: float
) -> Plot:
    """Plot the histograms and ROC curves of two scores, and the operating points of `threshold`."""
    figure, (*histograms, roc_axes) = create_figure(3, height=3.4)
    classes = {"tracked": (~is_failure, GRAY), "failed": (is_failure, RED)}
    roc_axes.plot([0, 1], [0, 1], ":", color=GRAY)
    roc_axes.set(xlabel="false positive rate", ylabel="true positive rate")
    has_both_classes = is_failure.any() and not is_failure.all()
    for axes, (name, values), color in zip(histograms, scores.items(), _SCORE_COLORS, strict=True):
        for label, (mask, fill) in classes.items():
            style = {"color": fill, "alpha": 0.6, "label": f"{mask.sum()} {label} frames"}
            axes.hist(values[mask].clip(0, 1), np.linspace(0, 1, 41), **style)
        axes.axvline(threshold, color=color, linestyle="--")
        axes.set(xlabel=name, ylabel="frame count")
        if has_both_classes:
            false_rates, true_rates = compute_roc(
                values, is_failure, np.append(np.unique(values), np.inf)
            )
            area = np.trapezoid(true_rates, false_rates)
            roc_axes.plot(false_rates, true_rates, color=color, label=f"{name}: area {area:.2f}")
            point = compute_roc(values, is_failure, np.array([threshold]))[:, 0]
            roc_axes.plot(*point, "o", color=color)
            title = "Flags {1:.0%} of the failed frames\nand {0:.0%} of the tracked frames"
            axes.set_title(title.format(*point), size=10, color=color)
    histograms[0].legend(frameon=False, fontsize=9)
    if has_both_classes:
        roc_axes.legend(frameon=False, fontsize=9, loc="lower right")
    title = f"ROC curves; dots at threshold {threshold:g}"
    roc_axes.set_title(title if has_both_classes else "No ROC curve: one class is empty", size=10)
    return figure
