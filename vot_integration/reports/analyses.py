"""The tables and plots of the experiments that the toolkit's analyses score."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from tgmcf.evaluation.reports import Cell, ReportImage, Table
from vot_integration.measures.analyses import AnalysisScores
from vot_integration.reports.figures import Plotter
from vot_integration.scoring import ScoredWorkspace
from vot_integration.stacks import Protocol

# Each measure's column title, and whether higher (1) or lower (-1) is better, in column order.
_COLUMNS = {
    "eao": ("EAO", 1),
    "f_score": ("F-score", 1),
    "precision": ("Precision", 1),
    "recall": ("Recall", 1),
    "quality": ("Quality", 1),
    "average_overlap": ("Average overlap", 1),
    "j_and_f": ("J&F", 1),
    "j": ("J", 1),
    "f": ("F", 1),
    "accuracy": ("Accuracy", 1),
    "robustness": ("Robustness", 1),
    "nre": ("NRE", -1),
    "dre": ("DRE", -1),
    "adq": ("ADQ", 1),
    "reported_absent": ("Reported absent", 0),
}
_DEFINITIONS: dict[Protocol | None, str] = {
    Protocol.MULTISTART: "A run from an anchor ends at its first failure. Accuracy: mean IoU "
    "before the failure. Robustness: the fraction of frames before it.",
    Protocol.UNSUPERVISED: "Average overlap: mean IoU without restarts, after the stack's burn-in.",
    Protocol.LONG_TERM: "Precision: mean IoU in the frames whose confidence reaches a threshold. "
    "Recall: the sum of those IoUs divided by the number of frames with a target. All three are "
    "at the threshold with the highest F-score.",
    Protocol.VOTS: "Quality: mean IoU, where a correctly reported absence counts as 1. Accuracy: "
    "mean IoU while tracking. Of the frames with a target, robustness is the fraction tracked, NRE "
    "the fraction reported absent, and DRE the fraction with IoU 0. ADQ: the fraction of absences "
    "reported.",
    Protocol.SEGMENTATION: "J: mean IoU. F: contour accuracy. Both are averaged over the objects, "
    "and J&F is their mean.",
}
_REPORTED_ABSENT = "Reported absent: the fraction of all frames with an empty region. "


def build_summary_tables(scored: ScoredWorkspace) -> list[Table]:
    measures = _list_measures(scored.scores.values())
    is_scored = any(scores.ranking_measure for scores in scored.scores.values())
    return [
        Table(
            "summary",
            f"{_get_protocol_title(scored)} measures",
            ["Tracker", *_get_titles(measures), "Speed (fps)"],
            [
                [name, *_get_cells(scores, measures), scores.fps]
                for name, scores in scored.rank_trackers()
            ],
            (f"{_DEFINITIONS[scored.protocol]} " if is_scored else "")
            + (_REPORTED_ABSENT if "reported_absent" in measures else "")
            + _describe_eao(scored)
            + "Speed includes image decoding.",
            digits=[0, *[3] * len(measures), 0],
            best=[0, *(_COLUMNS[measure][1] for measure in measures), 0],
        )
    ]


def build_sequence_table(scored: ScoredWorkspace) -> Table:
    rows = [
        (name, target, target_scores)
        for name, scores in scored.rank_trackers()
        for target, target_scores in scores.sequences.items()
    ]
    measures = _list_measures(target_scores for _, _, target_scores in rows)
    return Table(
        "sequences",
        "Each sequence",
        ["Tracker", "Sequence", *_get_titles(measures)],
        [[name, target, *_get_cells(scores, measures)] for name, target, scores in rows],
        "Each row has its own best threshold." if scored.protocol is Protocol.LONG_TERM else "",
    )


def build_worst_table(
    scored: ScoredWorkspace, labels: list[str], failure_frames: dict[str, str]
) -> Table:
    """Return the first tracker's scores on the targets that are keys of `failure_frames`."""
    primary, *others = (scored.scores[label].sequences for label in labels)
    measures = _list_measures(primary.values())
    ranking_measure = next(filter(None, (each.ranking_measure for each in primary.values())), None)
    if ranking_measure is None:
        return Table(
            "worst",
            f"Sequences of {labels[0]}",
            ["Sequence", *_get_titles(measures)],
            [[name, *_get_cells(primary[name], measures)] for name in failure_frames],
        )
    rows: list[list[Cell]] = []
    for name, frame_numbers in failure_frames.items():
        value, *other_values = (
            scores[name].measures.get(ranking_measure, math.nan) for scores in (primary, *others)
        )
        rows.append([name, value, frame_numbers, *([max(other_values)] if others else [])])
    is_multistart = scored.protocol is Protocol.MULTISTART
    return Table(
        "worst",
        f"Worst sequences of {labels[0]}",
        ["Sequence", _COLUMNS[ranking_measure][0], "Lost at", *["Best other"] * bool(others)],
        rows,
        "Lost at: the frame of the failure in the longest run."
        if is_multistart
        else "Lost at: the frames from which IoU stays below 0.1 for ten frames with a target, or "
        "to the end.",
    )


def format_score(scores: AnalysisScores) -> str:
    measure = scores.ranking_measure or next(iter(scores.measures), None)
    return f"{_COLUMNS[measure][0]} {scores.measures[measure]:.3f}" if measure else ""


def draw_plots(plotter: Plotter) -> list[ReportImage]:
    scores = next(iter(plotter.scored.scores.values()))
    images = []
    if "robustness" in scores.measures:
        images.append(
            plotter.draw_accuracy_robustness(
                lambda each: (each.measures["robustness"], each.measures["accuracy"]),
                "Robustness",
                "Accuracy against robustness.",
            )
        )
    if "eao_curve" in scores.curves:
        images.append(plotter.draw_eao_curves(lambda each: each.curves["eao_curve"]))
    if "success_curve" in scores.curves:
        images.append(
            plotter.draw_curves(
                ReportImage("success.png", "The fraction of frames with IoU above each threshold."),
                "Quality plot" if plotter.scored.protocol is Protocol.VOTS else "Success plot",
                ("IoU threshold", "Fraction of frames"),
                lambda each: each.curves["success_curve"],
            )
        )
    if "f_score_curve" in scores.curves:
        images += [
            plotter.draw_curves(
                ReportImage("precision_recall.png", "The dot marks the highest F-score."),
                "Tracking precision and recall",
                ("Recall", "Precision"),
                lambda each: each.curves["precision_recall_curve"],
                lambda each: (each.measures["recall"], each.measures["precision"]),
            ),
            plotter.draw_curves(
                ReportImage("f_score.png", "F-score as the confidence threshold decreases."),
                "Tracking F-score",
                ("Threshold rank, from highest to lowest", "F-score"),
                _get_f_score_points,
            ),
        ]
    return images


def _get_f_score_points(scores: AnalysisScores) -> Any:
    """The toolkit's thresholds are equally spaced quantiles of the confidence."""
    curve = scores.curves["f_score_curve"]
    return np.column_stack([np.linspace(0, 1, len(curve)), curve])


def _describe_eao(scored: ScoredWorkspace) -> str:
    if not scored.eao_range or not scored.traces:
        return ""
    low, high = scored.eao_range
    traces = next(iter(scored.traces.values())).values()
    max_length = max(len(trace.run.frame_indices) for trace in traces)
    description = f"EAO: over runs of {low} to {high} frames. "
    if max_length < high:
        description += (
            f"The longest run has only {max_length}; beyond it the toolkit counts failed runs "
            "alone, so do not compare this EAO with one on longer sequences. "
        )
    return description


def _get_protocol_title(scored: ScoredWorkspace) -> str:
    name = str(scored.protocol)
    return name[0].upper() + name[1:]


def _list_measures(all_scores: Iterable[AnalysisScores]) -> list[str]:
    names = {name for scores in all_scores for name in scores.measures}
    return [name for name in _COLUMNS if name in names]


def _get_titles(measures: list[str]) -> list[str]:
    return [_COLUMNS[measure][0] for measure in measures]


def _get_cells(scores: AnalysisScores, measures: list[str]) -> list[Cell]:
    return [scores.measures.get(measure) for measure in measures]
