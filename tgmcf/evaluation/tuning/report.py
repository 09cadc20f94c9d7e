"""The tables and the page of a tuning result."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

from tgmcf.adapters.specification import format_assignments
from tgmcf.evaluation.metrics import describe_missing_interval, estimate_interval
from tgmcf.evaluation.provenance import RunMetadata
from tgmcf.evaluation.reports import Cell, Table, write_report
from tgmcf.evaluation.tuning.search import TuningResult, Values
from tgmcf.evaluation.tuning.space import SearchSpace
from tgmcf.types import FloatArray


def write_tuning_report(
    directory: Path,
    space: SearchSpace,
    result: TuningResult,
    target_names: Sequence[str],
    metadata: RunMetadata,
) -> tuple[list[Table], list[str]]:
    """Write the report, and return its two main tables and its notes."""
    values, auc = result.searches[-1].best_trial
    settings = {**space.fixed_settings, **values}
    options = shlex.join(word for text in format_assignments(settings) for word in ("--set", text))
    notes = [
        f"Chosen on all targets: {options}" if values else "No trial beat the default settings.",
        f"Their AUC on the targets that chose them is {auc:.3f}, which is optimistic. "
        "Report the held-out AUC.",
    ]
    if not result.compares_scenes:
        notes.append(
            "The targets show too few distinct scenes, so folds separate only those without "
            "identical images. The held-out AUC applies to these scenes only."
        )
    tables = [_build_summary_table(result), _build_fold_table(result)]
    write_report(
        directory,
        f"Tuning of {space.build_spec({}).label}",
        [*tables, _build_trial_table(space, result), _build_target_table(result, target_names)],
        notes=notes,
        data={"settings": settings, "tracker": metadata},
        problems=[f"A trial failed: {error}" for error in result.trial_errors],
    )
    return tables, notes


def _build_summary_table(result: TuningResult) -> Table:
    def build_row(label: str, aucs: FloatArray) -> list[Cell]:
        # Resampling whole videos accounts for the correlation between their targets.
        means = [fmean(aucs[video]) for video in result.videos]
        return [label, fmean(aucs), *estimate_interval(means, list(map(len, result.videos)))]

    video_count = len(result.videos)
    interval_note = describe_missing_interval(video_count, "videos") or (
        "Low and high bound the 95% bootstrap interval over videos. If that of the difference "
        "includes 0, the gain may be noise."
    )
    return Table(
        "tuning",
        f"Held-out AUC on {len(result.default_aucs)} targets from {video_count} videos",
        ["Settings", "AUC", "Low", "High"],
        [
            build_row("Default", result.default_aucs),
            build_row("Chosen", result.held_out_aucs),
            build_row("Difference", result.held_out_aucs - result.default_aucs),
        ],
        f"Each target is scored with the settings chosen without its fold. {interval_note}",
    )


def _build_fold_table(result: TuningResult) -> Table:
    rows: list[list[Cell]] = []
    for number, (fold, search) in enumerate(zip(result.folds, result.searches, strict=False), 1):
        means = (fmean(aucs[fold]) for aucs in (result.default_aucs, result.held_out_aucs))
        rows.append([number, len(fold), *means, _format_values(search.best_trial[0])])
    columns = ["Fold", "Targets", "Default AUC", "Chosen AUC", "Chosen on the other folds"]
    return Table("folds", "Folds", columns, rows)


def _build_trial_table(space: SearchSpace, result: TuningResult) -> Table:
    rows: list[list[Cell]] = [
        [number, auc, *(str(values.get(key, "default")) for key in space.distributions)]
        for number, (values, auc) in enumerate(result.searches[-1].trials)
    ]
    columns = ["Trial", "AUC", *space.distributions]
    return Table("trials", "Trials on all targets", columns, rows, "These AUCs are not held out.")


def _build_target_table(result: TuningResult, names: Sequence[str]) -> Table:
    numbers = np.zeros((2, len(names)), dtype=int)
    for row, groups in zip(numbers, (result.videos, result.folds), strict=True):
        for number, indices in enumerate(groups, 1):
            row[indices] = number
    rows = list(zip(names, *numbers, result.default_aucs, result.held_out_aucs, strict=True))
    columns = ["Sequence", "Video", "Fold", "Default AUC", "Chosen AUC"]
    return Table("targets", "Held-out AUC by target", columns, rows)


def _format_values(values: Values) -> str:
    return " ".join(format_assignments(values)) or "default"
