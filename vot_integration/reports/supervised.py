"""The tables and plots of a supervised experiment."""

from collections.abc import Callable

from tgmcf.evaluation.reports import Cell, ReportImage, Table
from vot_integration.measures import compute_mean
from vot_integration.measures.supervised import BURN_IN, SENSITIVITY, Scores, SequenceScore
from vot_integration.reports.figures import Plotter
from vot_integration.scoring import ScoredWorkspace


def build_summary_tables(scored: ScoredWorkspace) -> list[Table]:
    """Return the paper's Tables 2 and 3, failures per tag, and the other averages."""
    summary = Table(
        "summary",
        "Accuracy and robustness",
        ["Tracker", "Accuracy", "Mean failures", "Failures", "EAO", "Speed (fps)"],
        _build_rows(
            scored, lambda s: [s.accuracy, s.failures_per_sequence, s.failures, s.eao, s.fps]
        ),
        "Accuracy: unweighted mean over the sequences of the mean IoU, without failures, skipped "
        f"frames and the {BURN_IN} frames from each initialization. Failures: the total; its mean "
        "is per sequence. Repeated runs are averaged. Speed includes image decoding. "
        + _describe_eao(scored),
        digits=[0, 3, 3, 1, 3, 0],
        best=[0, 1, -1, -1, 1, 0],  # Speeds may be from different machines.
    )
    averages = Table(
        "averages",
        "Other averaging rules",
        ["Tracker", "Weighted accuracy", "Pooled accuracy", "Weighted failures"],
        _build_rows(
            scored, lambda s: [s.weighted_accuracy, s.pooled_accuracy, s.weighted_failures]
        ),
        "Weighted: the sequences' values weighted by their length, which gives the A and R of "
        "`vot analysis`. Pooled: the mean over all scored frames.",
        best=[0, 1, 1, -1],
    )
    return [
        summary,
        _build_tag_table(scored, "accuracy", lambda s: s.pooled_accuracy, digits=3),
        _build_tag_table(scored, "failures", lambda s: s.failures, digits=2),
        averages,
    ]


def build_sequence_table(scored: ScoredWorkspace) -> Table:
    return Table(
        "sequences",
        "Each sequence",
        ["Tracker", "Sequence", "Accuracy", "Failures", "Frames", "Runs"],
        [
            [name, sequence, *score]
            for name, scores in scored.rank_trackers()
            for sequence, score in scores.sequences.items()
        ],
        digits=[0, 0, 3, 2, 0, 0],
    )


def build_worst_table(
    scored: ScoredWorkspace, labels: list[str], failure_frames: dict[str, str]
) -> Table:
    """Return the first tracker's scores on the sequences that are keys of `failure_frames`."""
    rows: list[list[Cell]] = []
    for name, frame_numbers in failure_frames.items():
        primary, *others = (scored.scores[label].sequences[name] for label in labels)
        min_failures = [min(other.failures for other in others)] if others else []
        rows.append([name, primary.failures, primary.accuracy, frame_numbers, *min_failures])
    return Table(
        "worst",
        f"Worst sequences of {labels[0]}",
        ["Sequence", "Failures", "Accuracy", "Lost at", *["Fewest"] * (len(labels) > 1)],
        rows,
        "Lost at: the frames of the first run's failures. Fewest: of any other tracker.",
        digits=[0, 1, 3, 0, 1][: len(rows[0])],
    )


def format_score(score: SequenceScore) -> str:
    return f"accuracy {score.accuracy:.3f}"


def draw_plots(plotter: Plotter) -> list[ReportImage]:
    return [
        plotter.draw_accuracy_robustness(
            lambda scores: (scores.robustness, scores.weighted_accuracy),
            f"Robustness (S = {SENSITIVITY})",
            f"Weighted accuracy against robustness, exp(−{SENSITIVITY} × weighted failures / mean "
            "sequence length).",
        ),
        plotter.draw_eao_curves(lambda scores: scores.eao_curve),
    ]


def _describe_eao(scored: ScoredWorkspace) -> str:
    """State the range that EAO is averaged over, which ends early if the longest run does."""
    if not scored.eao_range:
        return "EAO is blank, since the stack gives no range of run lengths for it."
    (low, high), names_by_length = scored.eao_range, dict[int, list[str]]()
    for name, scores in scored.rank_trackers():
        if (max_length := len(scores.eao_curve) - 1) < high:
            names_by_length.setdefault(max_length, []).append(name)
    if not names_by_length:
        return f"EAO: the Python toolkit's, over runs of {low} to {high} frames."
    cases = [
        (f"over only {low} to {length}" if length >= low else f"blank (longest run: {length})")
        + f" for {', '.join(names)}"
        for length, names in names_by_length.items()
    ]
    return (
        f"EAO: the Python toolkit's. The stack specifies runs of {low} to {high} frames, but these "
        f"are shorter, so it is {'; '.join(cases)}. Compare only values over the same range."
    )


def _build_rows(
    scored: ScoredWorkspace, get_cells: Callable[[Scores], list[Cell]]
) -> list[list[Cell]]:
    return [[name, *get_cells(scores)] for name, scores in scored.rank_trackers()]


def _build_tag_table(
    scored: ScoredWorkspace, measure: str, get_pooled: Callable[[Scores], float], digits: int
) -> Table:
    def get_cells(scores: Scores) -> list[Cell]:
        values = [getattr(tag, measure) for tag in scores.tags.values()]
        frame_counts = [tag.frames for tag in scores.tags.values()]
        means = compute_mean(values), compute_mean(values, frame_counts)
        return [*values, *means, get_pooled(scores)]

    tags = next((list(scores.tags) for scores in scored.scores.values()), [])
    definition = "the mean IoU of" if measure == "accuracy" else "the total in"
    return Table(
        f"{measure}_per_tag",
        f"{measure.capitalize()} per tag",
        ["Tracker", *tags, "Mean", "Weighted mean", "Pooled"],
        _build_rows(scored, get_cells),
        f"A cell is {definition} the frames with that tag, across all sequences; empty means no "
        "other tag. Mean: of the cells. Weighted mean: by the tags' frame counts. "
        "Pooled: all frames, each once.",
        digits,
        best=[0, *[1 if measure == "accuracy" else -1] * (len(tags) + 3)],
    )
