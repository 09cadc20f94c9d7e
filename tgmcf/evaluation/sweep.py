"""Vary one setting at a time, and plot AUC, ACLE and AOR (the paper's Fig. 2)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from tgmcf.adapters.specification import TrackerSpec, parse_assignments, parse_tracker
from tgmcf.errors import InputError
from tgmcf.evaluation.datasets import Dataset
from tgmcf.evaluation.metrics import Score, describe_missing_interval, estimate_interval, mean_score
from tgmcf.evaluation.parallel import TaskError
from tgmcf.evaluation.provenance import build_metadata
from tgmcf.evaluation.reports import ReportImage, Table, write_report
from tgmcf.evaluation.runs import ONE_PASS, EvaluationProtocol
from tgmcf.evaluation.tracking import Batch, score_batches, split_into_batches

PAPER_VARIATIONS = (
    "padding=1.0,1.4,1.8,2.2,2.6",
    "kernel_sigma=0.3,0.4,0.5,0.6,0.7",
    "max_nodes=1,3,5,7,9,11",
    "threshold=0.17,0.22,0.27,0.32,0.37",
    "frames_per_node=1,2,4,6,8",
)
MAX_POINTS = 1000


class Point(NamedTuple):
    """One value of one setting, and the tracker that has it."""

    setting: str
    value: Any
    tracker: TrackerSpec


def parse_points(
    tracker: str, assignments: Sequence[str], variations: Sequence[str], api: str = "auto"
) -> list[Point]:
    """Expand each `key=a,b,c` into trackers whose other settings are `assignments`.

    Without `variations`, a preset varies those of the paper's settings that it uses.
    """
    if not variations:
        if not (base := parse_tracker(tracker, assignments, api=api)).is_preset:
            raise InputError(
                f"The paper's settings apply only to presets. Name the settings of {tracker} "
                "to vary, as in --vary KEY=A,B,C."
            )
        unused = {"kernel_sigma"} - base.settings.keys()
        variations = [text for text in PAPER_VARIATIONS if text.partition("=")[0] not in unused]
    points: list[Point] = []
    for variation in variations:
        key, _, values = variation.partition("=")
        texts = list(dict.fromkeys(filter(None, map(str.strip, values.split(",")))))
        if not texts:
            raise InputError(f"Write {variation!r} as key=value,value, such as padding=1.4,1.8.")
        if len(points) + len(texts) > MAX_POINTS:
            raise InputError(f"A sweep may have at most {MAX_POINTS} values.")
        for assignment in (f"{key}={text}" for text in texts):
            spec = parse_tracker(tracker, [*assignments, assignment], api=api)
            [(setting, value)] = parse_assignments([assignment]).items()
            points.append(Point(setting, spec.settings.get(setting, value), spec))
    return points


@dataclass
class Sweep:
    """The scores of several settings on the same targets. `errors` is keyed by target name."""

    points: Sequence[Point]
    protocol: EvaluationProtocol = ONE_PASS
    errors: dict[str, str] = field(default_factory=dict)
    _scores: dict[str, dict[str, Score]] = field(default_factory=dict)

    def run(
        self, dataset: Dataset, names: Sequence[str], jobs: int = 1, scheduler: str | None = None
    ) -> Iterator[tuple[int, int]]:
        """Track all points on all targets, yielding the finished and the total task count."""
        # The default values of all settings give the same tracker.
        specs = list({repr(point.tracker): point.tracker for point in self.points}.values())
        requests: list[Batch] = []
        for name in names:
            try:
                target = dataset[name]
                target.get_start_rows(self.protocol)
                requests.append((target, specs))
                self._scores[name] = {}
            except InputError as error:
                self.errors[name] = str(error)
        batches = split_into_batches(requests, self.protocol, jobs)
        yield 0, len(batches)
        outcomes = score_batches(batches, self.protocol, jobs, scheduler)
        for finished_count, ((target, batch), scores) in enumerate(outcomes, start=1):
            if isinstance(scores, TaskError):
                self.errors[target.name] = scores.message
            else:
                self._scores[target.name] |= zip(map(repr, batch), scores, strict=True)
            yield finished_count, len(batches)

    @property
    def finished_names(self) -> list[str]:
        """The targets on which every point was tracked."""
        return [name for name in self._scores if name not in self.errors]

    def write(self, directory: Path) -> Table:
        """Write the plot, the table and the page, and return the table."""
        tracker, names = self.points[0].tracker, self.finished_names
        scope = names[0] if len(names) == 1 else f"{len(names)} targets"
        title = f"{tracker.label} on {scope}, {self.protocol.name.upper()}"
        rows: list[list[Any]] = []
        for setting, value, spec in self.points:
            scores = [self._scores[name][repr(spec)] for name in names]
            interval = estimate_interval([s.auc for s in scores], [s.weight for s in scores])
            mean = mean_score(scores)
            rows.append([setting, value, mean.acle, mean.aor, mean.auc, mean.precision, *interval])
        interval_note = describe_missing_interval(len(names)) or (
            "Low and high bound the 95% bootstrap interval over targets."
        )
        table = Table(
            "sweep",
            title,
            ["Setting", "Value", "ACLE", "AOR", "AUC", "Precision", "AUC low", "AUC high"],
            [[setting, str(value), *numbers] for setting, value, *numbers in rows],
            f"One setting changes at a time. ACLE: center error in px. AOR: IoU. {interval_note}",
            digits=[0, 0, 1, 3, 3, 3, 3, 3],
        )
        _plot_rows(directory / "sweep.png", title, rows)
        write_report(
            directory,
            "Parameter sweep",
            [table],
            [ReportImage("sweep.png", title, wide=len({row[0] for row in rows}) > 2)],
            problems=[f"{name} is excluded: {error}" for name, error in self.errors.items()],
            data={
                "targets": names,
                "trackers": [build_metadata(p.tracker, load=False) for p in self.points],
            },
        )
        return table


def _plot_rows(path: Path, title: str, rows: Sequence[Sequence[Any]]) -> None:
    from tgmcf.evaluation.reports.plots import escape_matplotlib_text, open_figure

    settings = list(dict.fromkeys(row[0] for row in rows))
    width = 0.7 + 1.4 * max(len(settings), 2)
    with open_figure(path, (width, 4.4)) as figure:
        layout = {"left": 0.72 / width, "right": 1 - 0.1 / width, "top": 0.94, "bottom": 0.09}
        layout |= {"wspace": 0.12, "hspace": 0.08}
        grid = figure.subplots(
            3, len(settings), sharex="col", sharey="row", squeeze=False, gridspec_kw=layout
        )
        for (auc_axes, acle_axes, aor_axes), setting in zip(grid.T, settings, strict=True):
            series = [row[1:] for row in rows if row[0] == setting]
            if all(type(value) in (int, float) for value, *_ in series):
                series.sort(key=lambda row: row[0])
            else:
                series = [(escape_matplotlib_text(str(value)), *rest) for value, *rest in series]
            values, acles, aors, aucs, _, lows, highs = zip(*series, strict=True)
            auc_axes.plot(values, aucs, ".-", color="tab:green")
            if None not in lows:
                auc_axes.vlines(values, lows, highs, color="tab:green", alpha=0.35, linewidth=3)
            acle_axes.plot(values, acles, ".-", color="tab:red")
            aor_axes.plot(values, aors, ".-", color="tab:blue")
            aor_axes.set_xlabel(setting)
            if len(values) <= 7:
                aor_axes.set_xticks(values)
        for axes in grid.flat:
            axes.grid(alpha=0.3)
        grid[0, 0].set_ylabel(
            "AUC,\nhigher is better" if None in lows else "AUC and its\n95% interval"
        )
        grid[1, 0].set_ylabel("ACLE (px),\nlower is better")
        grid[2, 0].set_ylabel("AOR,\nhigher is better")
        figure.suptitle(escape_matplotlib_text(title))
