"""The two kinds of plot that all protocols use: one point, or one curve, per tracker."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes

from tgmcf.evaluation.reports import PlotSelection, ReportImage, plots
from vot_integration.scoring import ScoredWorkspace


@dataclass(frozen=True)
class Plotter:
    """Draws the selected trackers, in the order of their rank, into files in `directory`."""

    scored: ScoredWorkspace
    selection: PlotSelection
    directory: Path

    def draw_accuracy_robustness(
        self, get_point: Callable[[Any], tuple[float, float]], x_label: str, caption: str
    ) -> ReportImage:
        """Draw each tracker at `get_point(scores)`, which returns `(robustness, accuracy)`."""
        image = ReportImage("accuracy_robustness.png", f"{caption} The upper right is best.")
        with self._open_axes(image, "Accuracy–robustness plot") as axes:
            for name, scores in self._drawn_scores.items():
                axes.plot(*get_point(scores), **self.selection.get_marker_style(name))
            axes.set(xlabel=x_label, ylabel="Accuracy", xlim=(0, 1))
        return image

    def draw_eao_curves(self, get_curve: Callable[[Any], Any]) -> ReportImage:
        image = ReportImage(
            "eao.png", "Expected average overlap. EAO is its mean over the shaded range."
        )
        with self._open_axes(image, "EAO curve") as axes:
            for name, scores in self._drawn_scores.items():
                curve = get_curve(scores)
                axes.plot(range(1, len(curve)), curve[1:], **self.selection.get_line_style(name))
            if self.scored.eao_range:
                axes.axvspan(*self.scored.eao_range, color="0.92", zorder=0)
            axes.set(xlabel="Frames since initialization", ylabel="Expected average overlap")
            axes.set(xlim=(0, None))
        return image

    def draw_curves(
        self,
        image: ReportImage,
        title: str,
        axis_labels: tuple[str, str],
        get_curve: Callable[[Any], Any],
        get_marker: Callable[[Any], tuple[float, float]] | None = None,
    ) -> ReportImage:
        """Draw `get_curve(scores)`, of shape `(point_count, 2)`, in the unit square."""
        with self._open_axes(image, title) as axes:
            for name, scores in self._drawn_scores.items():
                style = self.selection.get_line_style(name)
                axes.plot(*get_curve(scores).reshape(-1, 2).T, **style)
                if get_marker:
                    axes.scatter(*get_marker(scores), s=16, c=style["color"], zorder=4)
            axes.set(xlabel=axis_labels[0], ylabel=axis_labels[1], xlim=(0, 1))
        return image

    @property
    def _drawn_scores(self) -> dict[str, Any]:
        ranking = self.scored.rank_trackers()
        return {name: scores for name, scores in ranking if name in self.selection.drawn}

    @contextmanager
    def _open_axes(self, image: ReportImage, title: str) -> Iterator[Axes]:
        with plots.open_column_plot(
            self.directory / image.file, title, [*self._drawn_scores]
        ) as axes:
            yield axes
            axes.set(ylim=(0, 1))
