"""Figures for Eq. 1."""

import numpy as np

from tgmcf.teaching import linear_filter
from tgmcf.teaching.clips import Clip
from tgmcf.teaching.plotting import (
    BLUE,
    CYAN,
    GRAY,
    GREEN,
    ORANGE,
    RED,
    Plot,
    create_figure,
    draw_colorbar,
    draw_image,
)
from tgmcf.types import FloatArray

_TRIAL_COUNT = 200


def plot_cyclic_shifts(patch: FloatArray, samples: FloatArray, label: FloatArray) -> Plot:
    """Plot a patch, its middle row, the matrix of that row's cyclic shifts, and the labels."""
    figure, (image_axes, row, matrix, label_axes) = create_figure(
        4, height=2.9, width_ratios=(3, 3.2, 3, 1.7)
    )
    half = len(label) // 2
    positions = np.arange(len(label)) - half
    draw_image(image_axes, patch, "One row of pixels…")
    image_axes.axhline(half, color=ORANGE)
    row.plot(positions, samples[half], color=ORANGE)
    row.set(xlabel="position", ylabel="normalized intensity")
    row.set_title("…is the signal x", size=10)
    draw_image(
        matrix,
        samples,
        "X: one shift of x in each row",
        extent=(-half, half, half - 0.5, -half - 0.5),
    )
    matrix.set_axis_on()
    matrix.set(xlabel="position", ylabel="shift", aspect="auto")
    matrix.axhline(0, color=ORANGE, linewidth=1, linestyle=":")
    label_axes.plot(label, positions, color=BLUE)
    label_axes.set(xlabel="score", ylim=matrix.get_ylim(), yticks=[])
    label_axes.set_title("y: each row's label", size=10)
    return figure


def plot_row_filter(
    signal: FloatArray,
    regularization: float,
    label_sigma: float,
    shift: int = 12,
    noise: float = 0.02,
) -> Plot:
    """Train on a 1-D signal; plot one shifted, noisy copy, and the error rate over 200 copies."""
    label = linear_filter.make_label(signal, label_sigma)
    weights = linear_filter.train_filter(signal, label, regularization)
    noise_draws = np.random.default_rng(1).normal(0, noise, (_TRIAL_COUNT, len(signal)))
    test_signals = np.roll(signal, shift) + noise_draws
    responses = np.array([linear_filter.compute_response(weights, each) for each in test_signals])
    positions = np.arange(len(signal)) - len(signal) // 2
    estimates = positions[responses.argmax(axis=1)]
    response, estimated_shift = responses[0], estimates[0]
    error_rate = np.mean(abs(estimates - shift) > 1)

    figure, (signals, weight_axes, scores) = create_figure(3, height=2.9)
    signals.plot(positions, signal, color=GRAY, label="trained on")
    signals.plot(positions, test_signals[0], color=ORANGE, label="tested on")
    signals.set_title(f"The true shift is {shift}", size=10)
    weight_axes.plot(positions, weights, color=BLUE)
    weight_axes.set_title(
        f"The filter: λ = {regularization:.2g}, ‖w‖ = {np.linalg.norm(weights):.1f}", size=10
    )
    scores.plot(positions, np.roll(label, shift), "--", color=GRAY, label="ideal")
    scores.plot(positions, response, color=BLUE, label="response")
    color = GREEN if abs(estimated_shift - shift) <= 1 else RED
    scores.plot(estimated_shift, response.max(), "o", color=color)
    title = f"Peak at {estimated_shift}\nError over 1 in {error_rate:.0%} of noise draws"
    scores.set_title(title, size=10, color=color)
    for axes, name in ((signals, "position"), (weight_axes, "position"), (scores, "shift")):
        axes.set_xlabel(name)
    for axes in (signals, scores):
        axes.margins(y=0.2)
        axes.legend(fontsize=8, frameon=False, ncols=2, loc="lower center")
    return figure


def plot_image_filter(
    clip: Clip, regularization: float, label_sigma: float, frame: int = 2
) -> Plot:
    """Train on a patch of frame 0, and plot the response to the same region of `frame`."""
    training_patch, test_patch = (
        linear_filter.extract_gray_patch(clip),
        linear_filter.extract_gray_patch(clip, frame),
    )
    sample = linear_filter.normalize_sample(training_patch)
    label = linear_filter.make_label(sample, label_sigma)
    weights = linear_filter.train_filter(sample, label, regularization)
    response = linear_filter.compute_response(weights, linear_filter.normalize_sample(test_patch))
    row, column = np.unravel_index(response.argmax(), response.shape)

    figure, axes = create_figure(5, height=2.3)
    draw_image(axes[0], sample, "x: frame 0, windowed")
    draw_image(axes[1], label, "y: the label", "response")
    draw_image(axes[2], weights, "w: the filter (red is +)", "signed")
    draw_image(axes[3], test_patch, f"z: frame {frame}; + is the peak")
    draw_image(axes[4], response, f"Response: up to {response.max():.2f}", "response")
    draw_colorbar(axes[4])
    axes[3].plot(column, row, "+", color=CYAN, markersize=14, markeredgewidth=2)
    return figure
