"""Publication figures, rendered without a display and with names escaped."""

import functools
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from tgmcf.evaluation.reports.fonts import get_font_families

COLUMN_INCHES, PAGE_INCHES = 3.4, 7.0
_ROW_INCHES, _KEY_INCHES = 0.145, 0.47
_STYLE: dict[str, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "legend.fontsize": 7,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "axes.linewidth": 0.6,
    "grid.linewidth": 0.4,
    "pdf.fonttype": 42,  # Publishers reject Type 3 fonts.
}


@contextmanager
def open_figure(path: Path, size: tuple[float, float]) -> Iterator[Figure]:
    """Yield a figure, of `size` inches, and save it to `path` and as a PDF afterwards."""
    # A user's own style could send every name through TeX.
    style = _STYLE | {"font.family": get_font_families()}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=size, dpi=240)
        yield figure
        figure.savefig(path)
        figure.savefig(path.with_suffix(".pdf"), metadata={"CreationDate": None})


@contextmanager
def open_column_plot(path: Path, title: str, labels: Sequence[str]) -> Iterator[Axes]:
    """Yield axes as wide as a paper's column. `labels` names their lines in the legend."""
    legend_height = compute_legend_height(labels, COLUMN_INCHES) + 0.4
    height = legend_height + 2.25
    with open_figure(path, (COLUMN_INCHES, height)) as figure:
        axes = figure.add_axes((0.135, legend_height / height, 0.835, 2 / height))
        axes.grid(alpha=0.4)
        figure.text(0.5, 1 - 0.16 / height, escape_matplotlib_text(title), ha="center")
        yield axes
        add_legend(figure, list(axes.lines), labels)


def compute_legend_height(labels: Sequence[str], width: float) -> float:
    """Return the height of the legend that `add_legend` gives a figure of this width."""
    return math.ceil(len(labels) / _count_legend_columns(labels, width)) * _ROW_INCHES + 0.08


def add_legend(figure: Figure, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """Add a legend along the lower edge of the figure, outside the axes."""
    figure.legend(
        handles,
        [escape_matplotlib_text(shorten_label(label)) for label in labels],
        loc="lower center",
        ncols=_count_legend_columns(labels, figure.get_figwidth()),
        frameon=False,
        borderaxespad=0,
        labelspacing=0.4,
        columnspacing=1.2,
        handlelength=2.6,
    )


def escape_matplotlib_text(text: str) -> str:
    """Escape text so that matplotlib neither reads it as mathematics nor hides it in a legend."""
    escaped = text.replace("$", r"\$")
    return "\N{ZERO WIDTH SPACE}" + escaped if text.startswith("_") else escaped


def _count_legend_columns(labels: Sequence[str], width: float) -> int:
    label_width = max(_measure_text_width(shorten_label(label)) for label in labels)
    return max(int(width / (label_width + _KEY_INCHES)), 1)


def shorten_label(label: str, max_inches: float = COLUMN_INCHES - _KEY_INCHES) -> str:
    """Elide the middle of a label that is wider than `max_inches` in a legend's font."""
    elided = (f"{label[:length]}…{label[-length:]}" for length in range(30, 0, -1))
    return next(text for text in (label, *elided) if _measure_text_width(text) <= max_inches)


@functools.cache
def _measure_text_width(text: str) -> float:
    font = FontProperties(family="DejaVu Sans", size=_STYLE["legend.fontsize"])
    with warnings.catch_warnings(action="ignore"):  # A glyph may be missing.
        return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72
