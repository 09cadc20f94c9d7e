"""Score several trackers on the targets for which all of them have results."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from tgmcf.errors import InputError
from tgmcf.evaluation.benchmarks.base import Benchmark, Target
from tgmcf.evaluation.datasets import Dataset
from tgmcf.evaluation.metrics import Score, mean_score
from tgmcf.evaluation.provenance import get_origin_sort_key
from tgmcf.evaluation.reports import PlotSelection
from tgmcf.evaluation.result_files import find_result_files
from tgmcf.evaluation.results import Result, ResultFormat, TrackerResults
from tgmcf.evaluation.runs import EvaluationProtocol


class _MixedBenchmark(Benchmark):
    scoring_note = (
        "Frames without a target are excluded, except in OTB's targets. Targets have equal weight."
    )


@dataclass
class Comparison:
    """The results of several trackers under one protocol.

    Attributes:
        trackers: Those with at least one valid result.
        targets: The selected targets whose ground truth is readable, by name.
        errors: One message for each file that could not be used.
        unreadable_names: The selected targets whose ground truth is missing or invalid.
    """

    protocol: EvaluationProtocol
    trackers: list[TrackerResults]
    targets: dict[str, Target] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    unreadable_names: list[str] = field(default_factory=list)

    @cached_property
    def common_names(self) -> list[str]:
        """The targets for which every tracker has a result."""
        return [name for name in self.targets if all(name in t.results for t in self.trackers)]

    @cached_property
    def benchmark(self) -> Benchmark:
        """The benchmark whose metrics are reported. OTB's targets may be among custom ones."""
        benchmarks = {target.benchmark for target in self.targets.values()}
        return benchmarks.pop() if len(benchmarks) == 1 else _MixedBenchmark()

    @cached_property
    def has_one_machine(self) -> bool:
        """Whether all stored speeds are known to come from one machine, and so are comparable."""
        results = (result for tracker in self.trackers for result in tracker.results.values())
        machines = {machine for result in results for machine in result.machines}
        return len(machines) == 1 and "" not in machines

    def scores(self, names: Iterable[str] | None = None) -> dict[str, Score]:
        """Return each tracker's mean over these targets or the common ones, the best first."""
        names = self.common_names if names is None else list(names)
        means = {t.label: mean_score(t.results[n].score for n in names) for t in self.trackers}
        key = self.benchmark.ranking_metrics[0].key
        return dict(sorted(means.items(), key=lambda item: -getattr(item[1], key)))

    def select_trackers(self, primary: str | None, others: Iterable[str] = ()) -> PlotSelection:
        """Choose the primary tracker and those drawn with it, unless they are named."""
        if not self.common_names:
            lines = ["The trackers have no target in common.", *self.errors, *self.list_notes()]
            raise InputError("\n".join(lines))
        ranked = self.rank_trackers()
        tracker_counts = Counter(tracker.files.argument_index for tracker in ranked)
        first = min(ranked, key=lambda t: (t.files.argument_index, get_origin_sort_key(t.record)))

        def is_published(tracker: TrackerResults) -> bool:
            return not tracker.record and tracker_counts[tracker.files.argument_index] > 1

        ranked.sort(key=lambda tracker: (tracker is not first, is_published(tracker)))
        return PlotSelection.choose([tracker.label for tracker in ranked], primary, others)

    def get_results(self, label: str) -> dict[str, Result]:
        return next((tracker.results for tracker in self.trackers if tracker.label == label), {})

    def rank_trackers(self) -> list[TrackerResults]:
        labels = list(self.scores())
        return sorted(self.trackers, key=lambda tracker: labels.index(tracker.label))

    def list_notes(self) -> list[str]:
        """Describe the missing results, and the deviations from the benchmark's protocol."""
        notes = [target.warning for target in self.targets.values() if target.warning]
        for tracker in self.trackers:
            if tracker.has_mixed_code:
                notes.append(f"The results of {tracker.label} come from different code.")
            counts = sorted({len(result.repetitions) for result in tracker.results.values()})
            if counts[-1] > 1:
                count = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]
                notes.append(f"{tracker.label} has {count} repetitions, which are averaged.")
            if missing := [name for name in self.targets if name not in tracker.results]:
                notes.append(f"{tracker.label} lacks {len(missing)}: {', '.join(missing)}.")
            notes += [
                f"{tracker.label} tracked {name} from frame 1; it is scored from frame "
                f"{result.start + 1}."
                for name, result in tracker.results.items()
                if result.untrimmed_track
            ]
        return notes


def compare_results(
    dataset: Dataset,
    locations: Sequence[str | Path],
    protocol: EvaluationProtocol,
    mat: ResultFormat,
    requested: Iterable[str] = (),
    mixed_code: bool = False,
) -> Comparison:
    """Read and score the results in `locations` on the requested targets or sets; default all."""
    trackers = [TrackerResults(files) for files in find_result_files(dataset, locations)]
    targets, errors = {}, []
    for name in (names := dataset.select(requested)):
        try:
            targets[name] = dataset[name]
        except (InputError, OSError) as error:
            errors.append(str(error))
            continue
        for tracker in trackers:
            try:
                if name in tracker.files.paths:
                    tracker.read_result(targets[name], protocol, mat, mixed_code)
            except (InputError, OSError) as error:
                errors.append(str(error))
    errors += [
        f"{tracker.label} has no usable {protocol.name.upper()} result for these sequences."
        for tracker in trackers
        if not tracker.results
    ]
    if not (trackers := [tracker for tracker in trackers if tracker.results]):
        raise InputError("\n".join(errors))
    return Comparison(protocol, trackers, targets, errors, [n for n in names if n not in targets])
