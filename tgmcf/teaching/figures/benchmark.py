"""Figures for Eqs. 13 and 14, and the benchmark's plots."""

import html
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from IPython.display import HTML

from tgmcf.evaluation import metrics
from tgmcf.evaluation.reports.plots import escape_matplotlib_text
from tgmcf.teaching.animations import TRACKER_COLORS
from tgmcf.teaching.plotting import BLUE, FOREGROUND, GRAY, ORANGE, Plot, create_figure, draw_box
from tgmcf.teaching.scoring import Results, get_ground_truth, get_measured_gains


def plot_box_pairs(ground_truth: Sequence[float], estimates: Mapping[str, Sequence[float]]) -> Plot:
    """Plot each estimate over the ground truth, with its center error and IoU."""
    figure, grid = create_figure(len(estimates), height=2.7)
    x, y, width, height = ground_truth
    for axes, (name, estimate) in zip(grid, estimates.items(), strict=True):
        error, iou = (
            metrics.center_error(estimate, ground_truth),
            metrics.overlap(estimate, ground_truth),
        )
        draw_box(axes, ground_truth, FOREGROUND, linestyle="--")
        draw_box(axes, estimate, BLUE, fill=True, facecolor=f"{BLUE}44")
        axes.set(xlim=(x - width, x + 2 * width), ylim=(y + 1.7 * height, y - 0.7 * height))
        axes.set_title(f"{name}\nerror {error:.0f} px, IoU {iou:.2f}", size=10)
        axes.set_aspect("equal")
        axes.set_axis_off()
    return figure


def plot_benchmark_curves(
    results: Results, tracker: str, iou_threshold: float, error_threshold: int
) -> Plot:
    """Plot the success and precision curves, and evaluate those of `tracker` at two thresholds."""
    figure, (success, precision) = create_figure(2, height=4)
    plots = (
        (success, metrics.OVERLAP_THRESHOLDS, iou_threshold, "IoU above"),
        (precision, metrics.ERROR_THRESHOLDS, error_threshold, "center error in pixels at most"),
    )
    for name, color in zip(results.tracks, TRACKER_COLORS, strict=False):
        score = results.compute_score(name)
        lines = (
            (score.success_curve, f"{name}: AUC {score.auc:.2f}"),
            (score.precision_curve, f"{name}: {score.precision:.2f} at 20 px"),
        )
        for (axes, thresholds, selected, description), (curve, label) in zip(
            plots, lines, strict=True
        ):
            axes.plot(thresholds, curve, color=color, label=label, lw=3 if name == tracker else 1.2)
            if name == tracker:
                fraction = np.interp(selected, thresholds, curve)
                axes.plot([selected, selected], [0, fraction], "o:", color=color, markevery=[1])
                axes.set_title(
                    f"{name}: {fraction:.0%} of frames have\n{description} {selected:g}", size=10
                )
                axes.set(xlabel=f"{description}…", ylabel="fraction of frames", ylim=(0, 1.03))
    for axes in (success, precision):
        axes.legend(
            fontsize=9, ncols=2, frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.2)
        )
    return figure


def plot_sweep(results: Results, setting: str) -> Plot:
    """Plot mean center error and mean IoU for trackers that are keyed by a setting's value."""
    figure, (errors, ious) = create_figure(2, height=2.8)
    values = list(results.tracks)
    for target in results.targets:
        scores = [results.compute_score(value, target) for value in values]
        errors.plot(values, [each.acle for each in scores], "o-")
        ious.plot(
            values, [each.aor for each in scores], "o-", label=escape_matplotlib_text(target.name)
        )
    errors.set(xlabel=setting, ylabel="mean center error, px", xticks=values, ylim=0)
    ious.set(xlabel=setting, ylabel="mean IoU", xticks=values, ylim=(0, 1))
    figure.legend(frameon=False, loc="outside right center")
    return figure


def plot_sre_scores(results: Results) -> Plot:
    """Plot the AUC of each run on the first target, for trackers that ran under SRE."""
    target = results.targets[0]
    figure, axes = create_figure(height=2.2)
    for row, name in enumerate(results.tracks):
        runs = range(len(results.tracks[name][target.name]))
        ious = [
            metrics.overlap(results.get_boxes(name, target, k), get_ground_truth(target))
            for k in runs
        ]
        aucs = [metrics.success_curve(each).mean() for each in ious]
        axes.plot(aucs, row + np.linspace(-0.2, 0.2, len(aucs)), "o", color=BLUE, alpha=0.6)
        axes.plot([np.mean(aucs)] * 2, [row - 0.35, row + 0.35], color=ORANGE, linewidth=3)
    axes.set_yticks(range(len(results.tracks)), list(results.tracks))
    axes.set(xlabel="AUC", xlim=(0, 1))
    title = f"{target.name}: one dot for each initial box; the bar is their mean"
    axes.set_title(title, size=10, parse_math=False)
    axes.grid(axis="x", color=GRAY, alpha=0.2)
    return figure


def plot_bootstrap(pair: tuple[str, str], sample_size: int, sample_index: int) -> Plot:
    """Plot one sample of the measured gains, and the means of 2,000 samples with replacement."""
    measured = get_measured_gains(*pair)
    names, gains = sorted(measured, key=measured.__getitem__), np.sort([*measured.values()])
    indices = np.random.default_rng(0).integers(len(gains), size=(2000, sample_size))
    selected, means = indices[sample_index], gains[indices].mean(axis=1)

    figure, (gain_axes, histogram_axes) = create_figure(2, height=3.3)
    gain_axes.plot(gains, ".", color=GRAY)
    gain_axes.plot(selected, gains[selected], "o", color=ORANGE)
    gain_axes.axhline(0, color=GRAY, linewidth=0.5)
    gain_axes.set(
        xlabel=f"the {len(gains)} measured targets, sorted",
        ylabel="gain in points of AUC",
        xticks=[],
    )
    sample_names = ", ".join(names[index] for index in selected[:3]) + "…" * (sample_size > 3)
    gain_axes.set_title(
        f"Mean gain of this sample: {means[sample_index]:+.1f}\n{sample_names}",
        size=10,
        color=ORANGE,
    )
    histogram_axes.hist(
        means, np.arange(min(means.min() // 1, -30), max(means.max() + 1, 50)), color=BLUE
    )
    histogram_axes.axvline(means[sample_index], color=ORANGE)
    histogram_axes.axvline(gains.mean(), color=FOREGROUND, linestyle="--")
    histogram_axes.set(
        xlabel=f"mean gain of each of {len(means):,} samples of {sample_size}", yticks=[]
    )
    summary = (
        f"{np.mean(means < 0):.0%} of the means are below 0; {np.mean(means >= 14):.0%} reach 14"
    )
    histogram_axes.set_title(
        f"Mean gain of all targets: {gains.mean():+.1f} (dashed)\n{summary}", size=10
    )
    return figure


def format_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> HTML:
    """Return a table for a notebook, with floats to three decimals."""

    def format_row(tag: str, values: Sequence[Any]) -> str:
        texts = (f"{v:.3f}" if isinstance(v, float | np.floating) else str(v) for v in values)
        return f"<tr>{''.join(f'<{tag}>{html.escape(text)}</{tag}>' for text in texts)}</tr>"

    body = "".join(format_row("td", row) for row in rows)
    return HTML(f"<table><thead>{format_row('th', header)}</thead><tbody>{body}</tbody></table>")
