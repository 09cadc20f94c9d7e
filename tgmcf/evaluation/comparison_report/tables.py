"""The tables of a comparison report."""

from operator import attrgetter
from statistics import fmean, stdev

from tgmcf.evaluation.attributes import ATTRIBUTE_NAMES
from tgmcf.evaluation.comparison import Comparison
from tgmcf.evaluation.metrics import (
    ACLE,
    AOR,
    NORMALIZED_PRECISION,
    PRECISION,
    Metric,
    describe_missing_interval,
    estimate_interval,
)
from tgmcf.evaluation.reports import Cell, Table

_SPEED = Metric("speed", "Speed (fps)", "frames per second", digits=1)
_ABBREVIATIONS = {PRECISION: "Prec.", NORMALIZED_PRECISION: "Norm."}


def format_target_count(count: int) -> str:
    """Return "1 target" or "2 targets"."""
    return f"{count} target{'' if count == 1 else 's'}"


def group_by_attribute(comparison: Comparison) -> dict[str, list[str]]:
    """Return the common targets of each attribute that has at least two, as in the toolkit."""
    targets = [comparison.targets[name] for name in comparison.common_names]
    groups = {code: [t.name for t in targets if code in t.attributes] for code in ATTRIBUTE_NAMES}
    return {code: names for code, names in groups.items() if len(names) >= 2}


def find_complete_sets(comparison: Comparison) -> dict[str, list[str]]:
    """Return the named sets of which no target is missing."""
    benchmarks = {name: comparison.targets[name].benchmark for name in comparison.common_names}
    return {
        title: list(names)
        for benchmark in set(benchmarks.values())
        for title, names in benchmark.sets.items()
        if all(benchmarks.get(name) is benchmark for name in names)
    }


def get_plotted_metrics(comparison: Comparison) -> list[Metric]:
    """Return the metrics that get plots, intervals and tables of their own."""
    first, *others = comparison.benchmark.ranking_metrics
    return [first, *(metric for metric in others if metric in (PRECISION, NORMALIZED_PRECISION))]


def build_summary_table(comparison: Comparison) -> Table:
    """Return each tracker's main scores (the paper's Table 1)."""
    names, benchmark, scores = comparison.common_names, comparison.benchmark, comparison.scores()
    metrics = benchmark.ranking_metrics
    repetitions = {t.label: t.score_repetitions(names) for t in comparison.trackers}
    spread_metrics = get_plotted_metrics(comparison) * (max(map(len, repetitions.values())) > 1)
    rows: list[list[Cell]] = []
    for tracker in comparison.rank_trackers():
        speeds = [fps for name in names if (fps := tracker.results[name].fps)]
        row: list[Cell] = [tracker.label, *(getattr(scores[tracker.label], m.key) for m in metrics)]
        row.append(fmean(speeds) if len(speeds) == len(names) else None)
        if spread_metrics:
            row.append(count := len(repetitions[tracker.label]))
            for metric in spread_metrics:
                values = [getattr(score, metric.key) for score in repetitions[tracker.label]]
                row.append(stdev(values) if count > 1 else None)
        rows.append(row)
    notes, spread_columns = [f"{m.title}: {m.description}." for m in metrics], []
    if spread_metrics:
        spread_columns = ["Repetitions", *(f"{m.title} SD" for m in spread_metrics)]
        notes.append("Scores are means over repetitions. SD: their sample standard deviation.")
    best_speed = int(comparison.has_one_machine)
    return Table(
        "summary",
        f"{comparison.protocol.name.upper()} on {format_target_count(len(names))}",
        ["Tracker", *(metric.title for metric in metrics), "fps", *spread_columns],
        rows,
        " ".join([*notes, _describe_speeds(comparison), benchmark.scoring_note]),
        digits=[0, *(m.digits for m in metrics), 1, *[3] * len(spread_columns)],
        best=[0, *(m.best for m in metrics), best_speed, *[0] * len(spread_columns)],
    )


def build_difference_table(comparison: Comparison, primary: str) -> Table:
    """Return the differences between the primary tracker and each other one."""
    names, metrics = comparison.common_names, get_plotted_metrics(comparison)
    primary_scores = [comparison.get_results(primary)[name].score for name in names]
    weights = [score.weight for score in primary_scores]
    rows: list[list[Cell]] = []
    for other in (tracker for tracker in comparison.rank_trackers() if tracker.label != primary):
        rows.append([other.label])
        for key, *_ in metrics:
            pairs = zip(primary_scores, (other.results[name].score for name in names), strict=True)
            differences = [getattr(a, key) - getattr(b, key) for a, b in pairs]
            rows[-1] += [fmean(differences, weights), *estimate_interval(differences, weights)]
    columns = ["Tracker"]
    for metric in metrics:
        abbreviation = _ABBREVIATIONS.get(metric, metric.title)
        columns += [metric.title, f"{abbreviation} low", f"{abbreviation} high"]
    note = describe_missing_interval(len(names)) or (
        "Low and high bound the 95% interval of a paired bootstrap over targets. "
        "If it includes 0, the difference may be noise."
    )
    return Table("differences", f"{primary} minus each other tracker", columns, rows, note)


def build_detail_tables(comparison: Comparison) -> list[Table]:
    """Return the scores by set, by attribute and by sequence, and speeds (Table 4)."""
    ranked, metrics = comparison.rank_trackers(), get_plotted_metrics(comparison)
    labels = [tracker.label for tracker in ranked]
    codes = group_by_attribute(comparison)
    attributes = {ATTRIBUTE_NAMES[code]: names for code, names in codes.items()}
    attribute_note = max(target.benchmark.attribute_note for target in comparison.targets.values())

    tables = []
    rows: list[list[Cell]]
    for group_type, groups in (("set", find_complete_sets(comparison)), ("attribute", attributes)):
        scores = {group: comparison.scores(names) for group, names in groups.items()}
        note = attribute_note if group_type == "attribute" else ""
        for key, title, *_ in metrics:
            rows = [
                [group, len(names), *(getattr(scores[group][label], key) for label in labels)]
                for group, names in groups.items()
            ]
            columns = [group_type.capitalize(), "Targets", *labels]
            best = [0, 0, *[1] * len(labels)]
            heading = f"{key}_by_{group_type}", f"{title} by {group_type}"
            tables.append(Table(*heading, columns, rows, note, best=best, compares_columns=True))

    averages = [metric for metric in (ACLE, AOR) if metric in comparison.benchmark.ranking_metrics]
    for metric in [*metrics, *averages, _SPEED._replace(best=int(comparison.has_one_machine))]:
        is_speed = metric.key == _SPEED.key
        get_value = attrgetter("fps" if is_speed else f"score.{metric.key}")
        table = Table(
            f"{metric.key}_by_sequence",
            f"{metric.title} by sequence",
            ["Sequence", *labels],
            [[n, *(get_value(t.results[n]) for t in ranked)] for n in comparison.common_names],
            _describe_speeds(comparison) if is_speed else "",
            digits=metric.digits,
            best=[0, *[metric.best] * len(labels)],
            compares_columns=True,
        )
        tables.append(table)
    return [table for table in tables if table.rows]


def _describe_speeds(comparison: Comparison) -> str:
    if comparison.has_one_machine:
        return "fps: all measured on one machine."
    return "fps: as stored in each file, and not ranked, since machines may differ."
