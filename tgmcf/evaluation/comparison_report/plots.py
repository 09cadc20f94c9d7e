"""Success and precision plots in the MATLAB toolkit's style, and the attribute radar plot."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tgmcf.evaluation import metrics
from tgmcf.evaluation.metrics import Score
from tgmcf.evaluation.reports import PlotSelection, plots
from tgmcf.types import FloatArray


class Curve(NamedTuple):
    """A type of plot. `field` is the attribute of `Score` that has its values."""

    name: str
    title: str
    field: str
    thresholds: FloatArray
    x_label: str
    y_label: str


_SUCCESS = Curve(
    *("success", "Success", "success_curve", metrics.OVERLAP_THRESHOLDS),
    *("Overlap threshold", "Success rate"),
)
CURVES = {
    "auc": _SUCCESS,
    "aor": _SUCCESS,
    "precision": Curve(
        *("precision", "Precision", "precision_curve", metrics.ERROR_THRESHOLDS),
        *("Location error threshold (px)", "Precision"),
    ),
    "norm_precision": Curve(
        *("norm_precision", "Norm. precision", "norm_curve", metrics.NORMALIZED_THRESHOLDS),
        *("Normalized location error threshold", "Normalized precision"),
    ),
}
"""The plot of each metric that has one."""


def plot_curves(
    path: Path, key: str, title: str, scores: Mapping[str, Score], selection: PlotSelection
) -> None:
    """Draw each drawn tracker's curve, and rank the legend by the metric `key` (Figs. 3 and 4)."""
    curve, values = CURVES[key], {name: getattr(scores[name], key) for name in selection.drawn}
    order = sorted(values, key=lambda name: -values[name])
    labels = [f"{name} [{values[name]:.3f}]" for name in order]
    with plots.open_column_plot(path, title, labels) as axes:
        for name in order:
            style = selection.get_line_style(name)
            axes.plot(curve.thresholds, getattr(scores[name], curve.field), **style)
        axes.set(xlabel=curve.x_label, ylabel=curve.y_label)
        axes.set(xlim=(0, curve.thresholds[-1]), ylim=(0, 1.01))


def plot_radar(
    path: Path,
    key: str,
    title: str,
    axis_scores: Mapping[str, Mapping[str, Score]],
    selection: PlotSelection,
) -> None:
    """Draw each drawn tracker's metric `key` on one axis per attribute, all with the same scale."""
    rows = [*axis_scores.values(), next(iter(axis_scores.values()))]  # The polygon is closed.
    values = np.array([[getattr(row[name], key) for row in rows] for name in selection.drawn])
    angles = np.linspace(0, 2 * np.pi, len(rows))
    low, high = max(np.ceil(values.min() * 10 - 1.5), 0) / 10, np.floor(values.max() * 10 + 1) / 10
    bottom = plots.compute_legend_height(selection.drawn, plots.COLUMN_INCHES) + 0.3
    diameter, height = 2.3, bottom + 2.85
    with plots.open_figure(path, (plots.COLUMN_INCHES, height)) as figure:
        width = diameter / plots.COLUMN_INCHES
        axes = figure.add_axes(
            ((1 - width) / 2, bottom / height, width, diameter / height), polar=True
        )
        for name, radii in zip(selection.drawn, values, strict=True):
            axes.plot(angles, radii, linewidth=1.1, **selection.get_line_style(name))
        axes.set(theta_offset=np.pi / 2, theta_direction=-1, ylim=(low, high))
        axes.set(rlabel_position=180 / len(axis_scores))
        axes.set_xticks(angles[:-1], list(axis_scores))
        axes.set_yticks(np.arange(low + 0.1, high + 0.05, 0.1 if high - low < 0.65 else 0.2))
        axes.tick_params(axis="x", pad=7)
        axes.grid(alpha=0.5)
        figure.text(0.5, 1 - 0.16 / height, title, ha="center")
        plots.add_legend(figure, list(axes.lines), selection.drawn)
