"""Figures for Eq. 2."""

from collections.abc import Mapping, Sequence

import numpy as np

from tgmcf.filters.fourier import fft, inverse_fft
from tgmcf.inspection import StepView
from tgmcf.teaching.clips import Clip
from tgmcf.teaching.images import render_histograms, render_hog
from tgmcf.teaching.plotting import (
    BLUE,
    DPI,
    GRAY,
    GREEN,
    ORANGE,
    RED,
    WHITE,
    WIDTH,
    Plot,
    create_figure,
    draw_box,
    draw_colorbar,
    draw_image,
    get_extent,
)
from tgmcf.teaching.recording import Recording, record_run
from tgmcf.teaching.synthetic_clips import make_shift_clip
from tgmcf.types import FloatArray
from tgmcf.window import make_hann_window


def plot_hog(
    view: StepView, magnitude: FloatArray, histograms: FloatArray, fhog_histograms: FloatArray
) -> Plot:
    """Plot a search window, its gradient magnitude, and two `(9, rows, columns)` histograms."""
    figure, axes = create_figure(4, height=4.2)
    extent = get_extent(view.window)
    draw_image(axes[0], view.patch, "Search window", extent=extent)
    draw_image(axes[1], magnitude, "Gradient magnitude", extent=extent)
    draw_image(
        axes[2],
        render_histograms(histograms.transpose(1, 2, 0)),
        "Orientation histograms",
        extent=extent,
    )
    draw_image(
        axes[3],
        render_histograms(fhog_histograms.transpose(1, 2, 0)),
        "fHOG: normalized",
        extent=extent,
    )
    return figure


def plot_boundary_effect(view: StepView) -> Plot:
    """Plot a cyclic shift of a search window, with and without the cosine window."""
    rows, columns, _ = view.patch.shape
    cosine_window = make_hann_window(rows, columns)
    windowed = (128 + (view.patch - 128.0) * cosine_window[..., np.newaxis]).astype(np.uint8)
    shift = (rows // 4, columns // 4)
    images = {
        "Cyclic shift:\ndiscontinuities": np.roll(view.patch, shift, (0, 1)),
        "Cosine (Hann) window": cosine_window,
        "Windowed patch": windowed,
        "Its cyclic shift:\nno discontinuity": np.roll(windowed, shift, (0, 1)),
    }
    figure, grid = create_figure(4, height=3.4)
    for axes, (title, image) in zip(grid, images.items(), strict=True):
        draw_image(axes, image, title, extent=get_extent(view.window))
    return figure


def plot_dual_coefficients(label: FloatArray, alpha: FloatArray, weights: FloatArray) -> Plot:
    """Plot the labels and the dual coefficients α against the shift, and the primal weights."""
    figure, grid = create_figure(3, height=2.5)
    shifts = np.arange(len(label)) - len(label) // 2
    grid[0].plot(shifts, label, color=GRAY)
    grid[1].bar(shifts, alpha, color=[ORANGE if each > 0 else BLUE for each in alpha])
    grid[2].plot(shifts, weights, color=BLUE)
    titles = "y: the labels", "α: the dual coefficients", "w: the weighted sum of the samples"
    for axes, title, name in zip(grid, titles, ("shift", "shift", "position"), strict=True):
        axes.set_title(title, size=10)
        axes.set_xlabel(name)
    return figure


def plot_kernel_comparison(
    template: FloatArray, rows: Mapping[str, FloatArray], scores: Mapping[str, Sequence[float]]
) -> Plot:
    """Plot two test signals over the template, and each kernel's score for them."""
    figure, (*plots, bars) = create_figure(len(rows) + 1, height=2.6)
    for axes, (name, row), color in zip(plots, rows.items(), (GREEN, RED), strict=True):
        axes.plot(template, color=GRAY, label="the template")
        axes.plot(row, color=color)
        axes.set(xlabel="position", ylim=1.1 * abs(np.array([*rows.values()])).max() * np.r_[-1, 1])
        axes.set_title(name, size=10, color=color)
    plots[0].legend(frameon=False, fontsize=9)
    for side, (values, color) in enumerate(
        zip(np.transpose([*scores.values()]), (GREEN, RED), strict=True)
    ):
        container = bars.bar(np.arange(len(scores)) + 0.36 * side - 0.18, values, 0.34, color=color)
        bars.bar_label(container, fmt="{:z.2f}")
    bars.set_xticks(range(len(scores)), list(scores))
    bars.margins(y=0.15)
    bars.set_title("The score f(z)", size=10)
    return figure


def plot_detection(clip: Clip, kernel_sigma: float, padding: float, dx: float, dy: float) -> Plot:
    """Translate the first frame by (`dx`, `dy`) target sizes, and plot the tracker's detection."""
    motion = np.multiply((dx, dy), clip.box[2:])
    run = record_run(make_shift_clip(clip, *motion), kernel_sigma=kernel_sigma, padding=padding)
    view = run.views[1]
    estimated = run.boxes[1, :2] - run.boxes[0, :2]
    kernel = _compute_kernel_map(run)

    # Fixed margins, since an automatic layout would double the latency of a slider.
    figure = Plot((WIDTH / DPI, 4.2), DPI)
    margins = {"left": 0.02, "right": 0.95, "top": 0.8, "bottom": 0.03, "wspace": 0.3}
    axes, extent = figure.subplots(1, 4, gridspec_kw=margins), get_extent(view.window)
    draw_image(axes[0], view.patch, "Estimate (yellow) and\nground truth (dashed)", extent=extent)
    draw_box(axes[0], view.estimate.box)
    draw_box(axes[0], (*(run.boxes[0, :2] + motion), *clip.box[2:]), WHITE, linestyle="--")
    draw_image(
        axes[1],
        render_hog(view.features),
        "z: the features, after\nthe cosine window",
        extent=extent,
    )
    title = f"k(z, x) at each shift,\nfrom {kernel.min():z.2f} to {kernel.max():z.2f}"
    draw_image(axes[2], kernel, title, "response", extent)
    if np.ptp(kernel) > 0.005:
        axes[2].contour(kernel, 4, colors=GRAY, linewidths=0.6, extent=extent, origin="upper")
    title = f"The response f(z),\nup to {view.fused.max():z.2f}"
    draw_image(axes[3], view.fused, title, "response", extent)
    for each in axes[2:]:
        draw_colorbar(each)
    color = GREEN if np.hypot(*(estimated - motion)) < 0.2 * min(clip.box[2:]) else RED
    text = "True shift ({:.1f}, {:.1f}) pixels; estimate ({:.1f}, {:.1f})".format(
        *motion, *estimated
    )
    figure.suptitle(text, size=11, color=color)
    return figure


def plot_search_range(clip: Clip, paddings: Sequence[float]) -> Plot:
    """Plot the estimated against the true shift, and the peak, for up to three paddings."""
    steps = np.linspace(0, 2, 31)
    clips = [make_shift_clip(clip, step * clip.box.width, 0) for step in steps]
    figure, (shift_axes, peak_axes) = create_figure(2)
    shift_axes.plot(steps, steps, "--", color=GRAY, label="ground truth")
    for padding, color in zip(paddings, (ORANGE, BLUE, GREEN), strict=False):
        runs = [record_run(each, padding=padding) for each in clips]
        estimated = [(run.boxes[1, 0] - clip.box.x) / clip.box.width for run in runs]
        shift_axes.plot(steps, estimated, ".-", color=color, label=f"padding {padding:g}")
        peak_axes.plot(steps, [run.peaks[1] for run in runs], ".-", color=color)
    shift_axes.set(xlabel="true shift, in target widths", ylabel="estimated shift")
    peak_axes.set(xlabel="true shift, in target widths", ylabel="response peak", ylim=(0, 1.05))
    shift_axes.legend(frameon=False, fontsize=9)
    return figure


def _compute_kernel_map(run: Recording) -> FloatArray:
    kernel_filter, (template_fft, energy, _) = run.train_filter(run.get_features(0))
    kernel_fft = kernel_filter.compute_kernels_fft(
        [template_fft], np.array([energy]), fft(run.get_features(1))
    )
    return np.fft.fftshift(inverse_fft(kernel_fft, kernel_filter.columns)[0])
