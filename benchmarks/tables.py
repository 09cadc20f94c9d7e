"""The docs' tables, as Markdown, each from the records of the data file."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from benchmarks import Record, longterm
from tgmcf.evaluation.metrics import compute_bootstrap_interval
from tgmcf.presets import PRESETS

Records = Mapping[str, Record]
Column = Callable[[Record], str]

PRESET_NAMES = ("tgmcf-net", "tgmcf-plus", "tgmcf", "kcf")
BASELINE_NAMES = tuple(f"OpenCV {name}" for name in ("Nano", "Vit", "CSRT", "KCF", "MOSSE"))
NANO, SET_NAMES = BASELINE_NAMES[0], ("otb", "wide")
CROWD_BASELINE_NAMES = *BASELINE_NAMES[2:], NANO  # The last is the reference.
COSTS = (
    "The first start after installing, to the first box",
    "A later start, to the first box",
    "`track` on 1080p H.264, a frame",
    "The same with `--plain --video`",
    "The same with `--video` and its panel",
    "`track` with 100 targets, a frame",
    "Memory growth of `track` over 20,000 frames",
    "The same target in 4K against 640×480, tgmcf-plus",
    "20 trackers in two threads against one, tgmcf-plus",
    "20 trackers in two threads against one, tgmcf-net",
    "`otb run` of `tgmcf` on 36 targets",
    "`otb run` with two jobs against one",
    "`otb report`, 100 targets and 7 trackers",
    "`vot report`, 60 sequences and 70 trackers",
    "TraX, what the server adds to a frame, tgmcf-plus",
    "The slowest whole notebook",
)


def get_aucs(record: Record, *sets: str) -> np.ndarray:
    return np.array([auc for name in sets for _, auc in sorted(record[name].items())])


def format_markdown(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    titles = list(header)
    lines = [f"| {' | '.join(cells)} |" for cells in (titles, *rows)]
    return "\n".join([lines[0], "|---" * len(titles) + "|", *lines[1:]])


def format_tracker_table(selected: Iterable[Record], columns: Mapping[str, Column]) -> str:
    def format_name(name: str) -> str:
        return f"`{name}`" if name in PRESETS else name

    rows = (
        [format_name(each["name"]), *(cell(each) for cell in columns.values())] for each in selected
    )
    return format_markdown(["Tracker", *columns], rows)


def build_field_column(key: str, format_spec: str) -> Column:
    return lambda record: format(record[key], format_spec)


def build_fps_column(records: Records) -> Column:
    return lambda record: f"{records[f'Speed of {record["name"]}']['fps']:,}"


def build_auc_column(name: str) -> Column:
    return lambda record: f"{get_aucs(record, name).mean():.3f}"


def format_gain(record: Record, baseline: Record, *sets: str) -> str:
    """Return the mean gain in AUC, with its interval. It is bold if that excludes zero."""
    if record is baseline:
        return ""
    differences = get_aucs(record, *sets) - get_aucs(baseline, *sets)
    mean, (low, high) = f"{differences.mean():+.3f}", compute_bootstrap_interval(differences)
    mean = f"**{mean}**" if low * high > 0 else mean
    return f"{mean} ({low:+.3f} to {high:+.3f})".replace("-", "−")


def format_value(record: Record) -> str:
    return f"{record['value']:g} {record['unit']}".rstrip()


def format_with_target(record: Record) -> str:
    """Return a record's line in the benchmark's output.

    >>> format_with_target({"name": "Start", "value": 9.5, "unit": "s", "most": 8})
    'Start: 9.5 s (at most 8: MISSED)'
    """
    if "value" not in record:
        return record["name"]
    line = f"{record['name']}: {format_value(record)}"
    for bound, sign in ("most", 1), ("least", -1):
        if bound in record:
            missed = sign * record["value"] > sign * record[bound]
            line += f" (at {bound} {record[bound]}{': MISSED' * missed})"
    return line


def format_changes(selected: Sequence[Record]) -> str:
    """Compare each tracker with the first."""
    return format_tracker_table(
        selected,
        {
            "OTB AUC": build_auc_column("otb"),
            "Wide AUC": build_auc_column("wide"),
            "Change on both": lambda record: format_gain(record, selected[0], *SET_NAMES),
            "VOT failures": build_field_column("failures", ".1f"),
            "VOT accuracy": build_field_column("accuracy", ".3f"),
        },
    )


def format_headline(records: Records) -> str:
    columns = {"OTB AUC": build_auc_column("otb"), "Wide set AUC": build_auc_column("wide")}
    columns["Frames a second, one core"] = build_fps_column(records)
    return format_tracker_table((records[name] for name in (*PRESET_NAMES, NANO)), columns)


def format_accuracy_and_speed(records: Records) -> str:
    return format_tracker_table(
        (records[name] for name in (*PRESET_NAMES, *BASELINE_NAMES)),
        {
            "OTB AUC": build_auc_column("otb"),
            "OTB, against Nano": lambda record: format_gain(record, records[NANO], "otb"),
            "Wide AUC": build_auc_column("wide"),
            "Wide, against Nano": lambda record: format_gain(record, records[NANO], "wide"),
            "Frames a second": build_fps_column(records),
        },
    )


def format_vot(records: Records) -> str:
    columns = {
        "Failures": build_field_column("failures", ".1f"),
        "Accuracy": build_field_column("accuracy", ".3f"),
    }
    selected = (records[name] for name in (*PRESET_NAMES, *BASELINE_NAMES, "Staple"))
    return format_tracker_table(selected, columns | {"EAO": build_field_column("eao", ".3f")})


def format_lost_flags(records: Records) -> str:
    columns = {"Off the target, and flagged": build_field_column("flagged_off", ".0%")}
    columns["On it, yet flagged"] = build_field_column("flagged_on", ".1%")
    return format_tracker_table(
        (records[name] for name in (*PRESET_NAMES, *BASELINE_NAMES)), columns
    )


def format_crowd_records(selected: Sequence[Record]) -> str:
    """Compare each tracker with the last."""
    renamed = [each | {"name": each["name"].removeprefix("Crowd, ")} for each in selected]
    columns = {
        "AUC": build_auc_column("crowd"),
        f"Against {renamed[-1]['name']}": lambda record: format_gain(record, renamed[-1], "crowd"),
        "Unflagged misses, of all frames": build_field_column("unflagged_misses", ".1%"),
        "On the target, yet flagged": build_field_column("flagged_on", ".1%"),
    }
    return format_tracker_table(renamed, columns)


def format_crowd(records: Records) -> str:
    names = *PRESET_NAMES, *CROWD_BASELINE_NAMES
    return format_crowd_records([records[f"Crowd, {name}"] for name in names])


def format_calibration(records: Records) -> str:
    columns = {"Expected calibration error": build_field_column("calibration_error", ".3f")}
    return format_tracker_table((records[name] for name in PRESET_NAMES), columns)


def format_published(records: Records) -> str:
    selected = [
        *(records[name] for name in PRESET_NAMES),
        *_get_part_trackers(records, "published"),
    ]
    return format_tracker_table(
        sorted(selected, key=lambda record: -get_aucs(record, "otb").mean()),
        {
            "OTB AUC": build_auc_column("otb"),
            "Against ECO-HC": lambda record: format_gain(record, records["ECO-HC"], "otb"),
            "Precision at 20 px": build_field_column("precision", ".3f"),
        },
    )


def format_paper_variants(records: Records) -> str:
    return format_changes(
        [records["tgmcf"], records["kcf"], *_get_part_trackers(records, "readings")]
    )


def format_ablation(records: Records) -> str:
    return format_changes(_get_part_trackers(records, "ablation"))


def format_network(records: Records) -> str:
    return format_changes(
        [records[name] for name in ("tgmcf-net", "The network alone", "tgmcf-plus")]
    )


def format_claims(records: Records) -> str:
    tree, kcf = records["tgmcf"], records["kcf"]

    def format_pair(other: Record, key: str, format_spec: str) -> str:
        return f"{tree[key]:{format_spec}} against {other[key]:{format_spec}}"

    ious = records["Sweep on Tiger2"]["overlaps"]
    swept = "padding", "max_nodes", "threshold", "frames_per_node"
    best = (max(ious[setting], key=ious[setting].get) for setting in swept)
    rows = {
        "Success 0.139 above KCF's (OTB-100, SRE)": format_gain(tree, kcf, "otb"),
        "Ahead of Staple in precision": format_pair(records["Staple"], "precision", ".3f"),
        "44% fewer VOT failures than KCF": format_pair(kcf, "failures", ".1f"),
        "VOT accuracy 0.55, against KCF's 0.49": format_pair(kcf, "accuracy", ".2f"),
        "Padding 1.8, N = 7, θ = 0.27 and M = 4 are best on Tiger2": "{}, {}, {} and {}".format(
            *best
        ),
    }
    return format_markdown(["The paper, on the whole benchmarks", "Here"], rows.items())


def format_costs(records: Records) -> str:
    return format_markdown(
        ["What", "Measured"], ((name, format_value(records[name])) for name in COSTS)
    )


def format_annotation_rows(records: Records, is_annotator: bool) -> str:
    rows = (
        (name.removeprefix("Annotator, "), format_value(record))
        for name, record in records.items()
        if record["part"] == "annotation"
        and "value" in record
        and name.startswith("Annotator") == is_annotator
    )
    return format_markdown(["What", "Measured"], rows)


def format_machine(records: Records) -> str:
    """Return a row for each combination of version and machine, with the parts measured on it."""
    parts: dict[tuple[str, str], list[str]] = {}
    for record in records.values():
        if "machine" in record:
            parts.setdefault((record["version"], record["machine"]), []).append(record["part"])
    rows = ([", ".join(names), *key] for key, names in sorted(parts.items(), reverse=True))
    return format_markdown(["Parts", "Version", "Machine"], rows)


def _get_part_trackers(records: Records, part: str) -> list[Record]:
    return [record for record in records.values() if record["part"] == part and "otb" in record]


TABLES: dict[str, Callable[[Records], str]] = {
    "headline": format_headline,
    "accuracy_and_speed": format_accuracy_and_speed,
    "vot": format_vot,
    "lost": format_lost_flags,
    "crowd": format_crowd,
    "calibration": format_calibration,
    "published": format_published,
    "readings": format_paper_variants,
    "ablation": format_ablation,
    "network": format_network,
    "claims": format_claims,
    "costs": format_costs,
    "keyframes": partial(format_annotation_rows, is_annotator=False),
    "annotator": partial(format_annotation_rows, is_annotator=True),
    "longterm": longterm.format_table,
    "machine": format_machine,
}
"""The tables by the name in a page's `<!-- measured: NAME -->` comment."""
