"""Score trackers on OTB, the wide set, the crowd set and VOT, from several start boxes.

To evaluate a change, storing nothing: python -m benchmarks.accuracy DATA tgmcf "tgmcf max_nodes=3"
"""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from joblib import Parallel, delayed

import tgmcf
from benchmarks import Record, tables, vot
from benchmarks.timing import TimedTracker
from otb_wrapper.boxes import from_otb
from otb_wrapper.dataset import Target, load_targets
from tgmcf.adapters.specification import CustomTrackerAdapter, parse_tracker
from tgmcf.evaluation.metrics import center_error, overlap, success_curve
from tgmcf.evaluation.runs import TrackerRun, interleave_runs
from tgmcf.types import Box, FloatArray

START_COUNT, JITTER = 3, 0.03
# It takes longer than all others together.
UNPERTURBED_ONLY = "OpenCV CSRT"
ALL_SETS = (*tables.SET_NAMES, "crowd")
PRESET_FACTORIES = {name: partial(tgmcf.create, name) for name in tgmcf.PRESETS}
TrackerFactory = Callable[[], Any]


class RunSummary(NamedTuple):
    """One run's scores, and each frame's IoU, lost flag, seconds and confidence cues."""

    auc: float
    precision: float
    ious: FloatArray
    lost: Any
    seconds: list[float]
    cues: list[dict[str, float]]


class RecordingTracker(TimedTracker):
    """Also records each frame's confidence cues, if the tracker is ours."""

    def __init__(self, tracker: Any) -> None:
        super().__init__(tracker)
        self.cues: list[dict[str, float]] = []

    def update(self, frame: Any) -> Any:
        output = super().update(frame)
        if isinstance(self._tracker, tgmcf.Tracker):
            self.cues.append(self._tracker._pipeline.result.cues)
        return output


def get_start_indices(name: str) -> range:
    return range(1 if name == UNPERTURBED_ONLY else START_COUNT)


def perturb_box(box: Sequence[float], start: int) -> Box:
    """Return `box` for start 0, and otherwise a box with seeded jitter in position and size."""
    corner, size = np.array(box[:2]), np.array(box[2:])
    shift, growth = np.random.default_rng(100 + start).uniform(-JITTER, JITTER, (2, 2)) * bool(
        start
    )
    return Box(*(corner + size * (shift - growth / 2)).tolist(), *(size * (1 + growth)).tolist())


def load_sets(data: Path, names: Iterable[str]) -> dict[str, list[Target]]:
    return {name: load_targets(data / name) for name in names}


def run_one_pass(
    target: Target, factories: Mapping[str, TrackerFactory], start_count: int = START_COUNT
) -> dict[str, list[RunSummary]]:
    """Return each tracker's runs by start index.

    They are interleaved, so that changes in CPU speed affect all of them equally.
    """
    cv2.setNumThreads(1)
    [first_row] = target.get_start_rows()
    ground_truth = from_otb(target.truth[first_row:])
    is_present = ground_truth[:, 2] > 0

    def start_run(name: str, start: int) -> tuple[RecordingTracker, TrackerRun]:
        tracker, box = RecordingTracker(factories[name]()), perturb_box(ground_truth[0], start)
        return tracker, TrackerRun(CustomTrackerAdapter(tracker, name), first_row, box)

    def summarize_run(tracker: RecordingTracker, run: TrackerRun) -> RunSummary:
        boxes, _, lost = map(np.array, zip(*run.estimates, strict=True))
        ious, errors = overlap(boxes, ground_truth), center_error(boxes, ground_truth)
        auc, precision = success_curve(ious[is_present]).mean(), np.mean(errors[is_present] <= 20)
        return RunSummary(auc, precision, ious, lost, tracker.seconds, tracker.cues)

    runs = {
        name: [start_run(name, start) for start in get_start_indices(name)[:start_count]]
        for name in factories
    }
    interleave_runs(target.frames, [run for pairs in runs.values() for _, run in pairs])
    return {name: [summarize_run(*pair) for pair in pairs] for name, pairs in runs.items()}


def run_targets(
    targets: Sequence[Target], factories: Mapping[str, TrackerFactory]
) -> list[dict[str, list[RunSummary]]]:
    return Parallel(-1)(delayed(run_one_pass)(target, factories) for target in targets)


def summarize_flags(ious: FloatArray, lost: Any) -> Record:
    """Return the flagged fractions off and on the target, and that of unflagged misses."""
    return {
        "flagged_off": lost[ious == 0].mean().round(4),
        "flagged_on": lost[ious > 0.5].mean().round(4),
        "unflagged_misses": np.mean((ious == 0) & ~lost).round(4),
    }


def summarize_sets(
    name: str, sets: Mapping[str, list[Target]], runs: Sequence[Mapping[str, list[RunSummary]]]
) -> Record:
    """Return a tracker's AUC by set and target, its flags, and its precision on the first set."""
    aucs, precisions = np.array([np.mean([s[:2] for s in each[name]], axis=0) for each in runs]).T
    values, summaries = iter(aucs.round(4).tolist()), [s for each in runs for s in each[name]]
    ious, lost = np.hstack([s.ious for s in summaries]), np.hstack([s.lost for s in summaries])
    return {
        **{key: {target.name: next(values) for target in group} for key, group in sets.items()},
        "precision": precisions[: len(next(iter(sets.values())))].mean().round(4),
        **summarize_flags(ious, lost),
    }


def score_supervised(data: Path, factories: Mapping[str, TrackerFactory]) -> dict[str, Record]:
    outcomes = Parallel(-1)(
        delayed(vot.run_supervised)(directory, factories, get_start_indices, perturb_box)
        for directory in vot.list_sequence_directories(data)
    )
    return {name: vot.summarize_supervised([each[name] for each in outcomes]) for name in factories}


def score_trackers(data: Path, factories: Mapping[str, TrackerFactory]) -> list[Record]:
    """Return each tracker's record on OTB, the wide set and VOT."""
    sets = load_sets(data, tables.SET_NAMES)
    runs = run_targets([*chain(*sets.values())], factories)
    supervised = score_supervised(data, factories)
    return [
        {"name": name} | summarize_sets(name, sets, runs) | supervised[name] for name in factories
    ]


def score_crowd(data: Path, factories: Mapping[str, TrackerFactory]) -> list[Record]:
    sets = load_sets(data, ["crowd"])
    runs = run_targets(sets["crowd"], factories)
    return [{"name": f"Crowd, {name}"} | summarize_sets(name, sets, runs) for name in factories]


if __name__ == "__main__":
    specs = {text: parse_tracker(text.split()[0], text.split()[1:]) for text in sys.argv[2:]}
    arguments = Path(sys.argv[1]), {text: spec.create for text, spec in specs.items()}
    print(tables.format_changes(score_trackers(*arguments)), end="\n\n")
    print(tables.format_crowd_records(score_crowd(*arguments)))
