"""The style that all figures share. Nothing here modifies matplotlib's global state."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from tgmcf.types import Box

BLUE, ORANGE, GREEN, RED, PURPLE = "#0072b2", "#e69f00", "#009e73", "#d5401e", "#b05fa0"
FOREGROUND, GRAY, LIGHT_GRAY, LIGHT_BLUE = "#222222", "#737373", "#dddddd", "#a9d3ec"
YELLOW, CYAN, WHITE = "#ffe03b", "#35e0ff", "#ffffff"
DARK_THEME_COLORS = {
    FOREGROUND: "#e8e8e8",
    GRAY: "#a8a8a8",
    LIGHT_GRAY: "#484848",
    LIGHT_BLUE: "#35637f",
    BLUE: "#56b4e9",
}
WIDTH, DPI = 900, 90


class Plot(Figure):
    """A figure that Jupyter displays as a cell's result, without pyplot."""

    def encode_png(self) -> bytes:
        """Return the figure as a PNG file."""
        stream = io.BytesIO()
        self.savefig(stream, format="png", dpi=DPI, pil_kwargs={"compress_level": 2})
        return stream.getvalue()

    def _repr_png_(self) -> bytes:
        return self.encode_png()


def create_figure(
    columns: int = 1, rows: int = 1, height: float = 3, **options: Any
) -> tuple[Plot, Any]:
    """Return a figure as wide as the page, and its axes, like `pyplot.subplots`."""
    figure = Plot((WIDTH / DPI, height), DPI, layout="constrained")
    grid = figure.subplots(rows, columns, **options)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, grid


def draw_image(
    axes: Axes,
    image: np.ndarray,
    title: str = "",
    kind: str = "gray",
    extent: Sequence[float] | None = None,
    max_value: float | None = None,
) -> None:
    """Draw a BGR image, or a 2-D array whose `kind` is "gray", "signed" or "response".

    A response has a fixed color scale, from 0 to `max_value` (default 1).
    """
    options: dict[str, Any] = {"extent": extent, "interpolation": "nearest"}
    if image.ndim == 3:
        axes.imshow(image[..., ::-1], extent=options["extent"])
    elif kind == "signed":
        limit = max_value or float(abs(image).max()) or 1
        axes.imshow(image, cmap="RdBu_r", vmin=-limit, vmax=limit, **options)
    elif kind == "response":
        axes.imshow(image, cmap="magma", vmin=0, vmax=max_value or 1, **options)
    else:
        axes.imshow(image, cmap="gray", **options)
    axes.set_title(title, fontsize=10, parse_math=False)
    axes.set_axis_off()


def draw_colorbar(axes: Axes) -> None:
    """Draw the colorbar of the image in `axes`."""
    colorbar = axes.figure.colorbar(axes.images[0], cax=axes.inset_axes((1.04, 0, 0.07, 1)))
    colorbar.ax.tick_params(labelsize=8)


def draw_box(axes: Axes, box: Sequence[float], color: str = YELLOW, **options: Any) -> None:
    """Draw an (x, y, width, height) box, without moving the axes' limits."""
    x, y, width, height = box
    style: dict[str, Any] = {"fill": False, "edgecolor": color, "linewidth": 1.8} | options
    axes.add_artist(Rectangle((x, y), width, height, **style))


def get_extent(box: Box) -> tuple[float, float, float, float]:
    """Return the `extent` that maps an image to `box` in frame coordinates."""
    return box.x, box.x + box.width, box.y + box.height, box.y
