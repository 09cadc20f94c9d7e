"""Score multistart, unsupervised, long-term and VOTS experiments with the toolkit's analyses.

The analyses receive our validated sequences and runs, so they need no images and use no cache.
"""

import io
import math
import warnings
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from attributee import AttributeException
from vot import ToolkitException
from vot.analysis import Analysis, Axes, SeparableAnalysis, analysis_registry
from vot.dataset import BasedSequence, SequenceData
from vot.dataset.proxy import IgnoreSpecialObjects
from vot.experiment.multirun import UnsupervisedExperiment
from vot.experiment.multistart import MultiStartExperiment
from vot.region import Region, calculate_overlaps
from vot.tracker import Trajectory
from vot.utilities.data import Grid

from tgmcf.errors import InputError
from tgmcf.evaluation.metrics import find_failure_frames
from tgmcf.types import FloatArray
from vot_integration import stacks
from vot_integration.datasets.layout import IGNORE_OBJECT_ID
from vot_integration.datasets.sequences import Sequence
from vot_integration.measures import UNKNOWN_IMAGE_SIZE, compute_mean
from vot_integration.measures.runs import Run, RunTrace, read_frame_times
from vot_integration.stacks import ExperimentConfig, Protocol
from vot_integration.toolkit.proxies import OptionalIgnoreSequence
from vot_integration.trajectories import UNKNOWN, get_code


class _AnalysisSpec(NamedTuple):
    """One of the toolkit's analyses.

    Attributes:
        type: Its name in a stack file.
        outputs: Our names for its leading results. A name that ends in `_curve` is a curve.
        defaults: Its parameters if the stack does not list it.
        is_per_target: Whether it is also computed for each target alone.
    """

    type: str
    outputs: tuple[str, ...]
    defaults: dict[str, Any] | None = None
    is_per_target: bool = True


# VOTS test stacks list no analyses. These are the parameters of its validation stacks.
_VOTS_DEFAULTS = {"burnin": 0, "ignore_unknown": False}
_ANALYSES = {
    Protocol.MULTISTART: [
        _AnalysisSpec("multistart_eao_score", ("eao",), is_per_target=False),
        _AnalysisSpec("multistart_average_ar", ("accuracy", "robustness")),
        _AnalysisSpec("multistart_eao_curve", ("eao_curve",), is_per_target=False),
    ],
    Protocol.UNSUPERVISED: [
        _AnalysisSpec("average_accuracy", ("average_overlap",), {"burnin": 1}),
        _AnalysisSpec("average_success_plot", ("success_curve",), {"burnin": 1}, False),
    ],
    Protocol.LONG_TERM: [
        _AnalysisSpec("average_tpr", ("precision", "recall", "f_score")),
        _AnalysisSpec("pr_curve", ("precision_recall_curve",), is_per_target=False),
        _AnalysisSpec("f_curve", ("f_score_curve",), is_per_target=False),
    ],
    Protocol.VOTS: [
        _AnalysisSpec("average_accuracy", ("quality",), _VOTS_DEFAULTS | {"weighted": False}),
        _AnalysisSpec("longterm_ar", ("accuracy", "robustness")),
        _AnalysisSpec("average_quality_auxiliary", ("nre", "dre", "adq")),
        _AnalysisSpec("average_success_plot", ("success_curve",), _VOTS_DEFAULTS, False),
    ],
    Protocol.SEGMENTATION: [
        _AnalysisSpec("vos_mean_jf", ("j_and_f",), is_per_target=False),
        _AnalysisSpec("vos_mean_j", ("j",)),
        _AnalysisSpec("vos_mean_f", ("f",), is_per_target=False),
    ],
}
_RANKING_ORDER = (
    *("eao", "f_score", "quality", "average_overlap", "j_and_f", "j"),
    *("robustness", "accuracy"),
)


@dataclass(frozen=True)
class AnalysisScores:
    """One tracker's results from the toolkit's analyses.

    Attributes:
        measures: The scalar results by name; NaN where the data cannot give one.
        curves: The curves by name, as the toolkit returns them.
        sequences: The scores on each target alone, by sequence name or `sequence/object`.
        fps: Timed frames divided by their time, which includes image decoding.
    """

    measures: dict[str, float]
    curves: dict[str, FloatArray] = field(default_factory=dict, repr=False)
    sequences: dict[str, AnalysisScores] = field(default_factory=dict, repr=False)
    fps: float = math.nan

    @property
    def ranking_measure(self) -> str | None:
        """The name of the protocol's primary measure; None if the ground truth is withheld."""
        return next((name for name in _RANKING_ORDER if name in self.measures), None)

    @property
    def sort_key(self) -> tuple[float, ...]:
        """Sorts the best first. Unscored targets precede those, the least often absent first."""
        values = [-self.measures[name] for name in _RANKING_ORDER if name in self.measures]
        return *(np.nan_to_num(values).tolist() or [-math.inf]), self.measures.get(
            "reported_absent", 0
        )


def get_target_name(sequence: Sequence, object_id: str) -> str:
    return sequence.name if len(sequence.target_ids) == 1 else f"{sequence.name}/{object_id}"


class AnalysisScorer:
    """Accumulates one tracker's runs. Only one sequence's trajectories are in memory at a time."""

    def __init__(self, config: ExperimentConfig) -> None:
        self._protocol = protocol = stacks.get_protocol(config) or Protocol.UNSUPERVISED
        self._anchor_name = stacks.get_anchor_name(config)
        self._analyses = _create_analyses(config, _ANALYSES[protocol])
        # The analyses assert the experiment's type, and read results only through these methods.
        if protocol is Protocol.MULTISTART:
            self._experiment = MultiStartExperiment("", None, anchor=self._anchor_name)
            self._experiment.results = self._open_results
        else:
            self._experiment = UnsupervisedExperiment("", None, multiobject=True)
            self._experiment.gather = self._gather_trajectories
        self._runs: dict[str, list[Run]] = {}
        self._loaded: tuple[str, dict[Run, Trajectory]] = "", {}
        self._partial_results: dict[tuple[str, Any], Any] = {}
        self._views: list[Any] = []
        self._targets: dict[str, AnalysisScores] = {}
        self._seconds: list[float] = []

    def add_sequence(self, sequence: Sequence, runs: list[Run]) -> dict[str, RunTrace]:
        """Score one sequence, and return each target's trace. Raise `InputError` if invalid."""
        self._runs[sequence.name] = runs
        trajectories = self._load_trajectories(sequence.name)
        self._seconds += read_frame_times(runs)
        whole_view = _create_view(sequence, sequence.target_ids, self._get_values(sequence))
        if not sequence.is_ground_truth_withheld:
            self._views.append(whole_view)
            for _, analysis in self._analyses:
                self._precompute(analysis, whole_view)

        traces = {}
        for object_id in sequence.target_ids:
            is_only_target = len(sequence.target_ids) == 1
            view = whole_view if is_only_target else _create_view(sequence, [object_id], {})
            is_scored = not sequence.is_ground_truth_withheld
            measures = self._compute_outputs([view], is_target=True) if is_scored else {}
            # The first of the longest runs: the first repetition, or the outermost anchor.
            object_runs = [run for run in runs if run.object_id == object_id]
            run = max(object_runs, key=lambda each: len(each.frame_indices))
            regions = trajectories[run].regions()
            if self._protocol is Protocol.VOTS:
                measures["reported_absent"] = compute_mean(
                    region.is_empty() for region in regions if get_code(region) is None
                )
            name = get_target_name(sequence, object_id)
            self._targets[name] = AnalysisScores(measures)
            traces[name] = self._build_trace(sequence, run, regions)
        return traces

    def compute_scores(self) -> AnalysisScores:
        """Aggregate the sequences that were added."""
        outputs = self._compute_outputs(self._views, is_target=False) if self._views else {}
        curves = {key: np.array(outputs.pop(key)) for key in list(outputs) if "_curve" in key}
        if self._protocol is Protocol.VOTS:
            outputs["reported_absent"] = compute_mean(
                target.measures["reported_absent"] for target in self._targets.values()
            )
        return AnalysisScores(outputs, curves, self._targets, 1 / compute_mean(self._seconds))

    def _get_values(self, sequence: Sequence) -> dict[str, list[float]]:
        return sequence.values if self._protocol is Protocol.MULTISTART else {}

    def _compute_outputs(self, views: list[Any], is_target: bool) -> dict[str, Any]:
        outputs: dict[str, Any] = {}
        for spec, analysis in self._analyses:
            if spec.is_per_target or not is_target:
                try:
                    results = self._run_analysis(analysis, views)[0, 0]
                except ZeroDivisionError:  # No run tracked a single frame.
                    results = [[] if "_curve" in name else 0.0 for name in spec.outputs]
                for name, value in zip(spec.outputs, results, strict=False):
                    is_curve = "_curve" in name
                    outputs[name] = (
                        value if is_curve else math.nan if value is None else float(value)
                    )
        return outputs

    def _precompute(self, analysis: Analysis, view: Any) -> None:
        """Cache the per-sequence results while the sequence's trajectories are loaded."""
        for dependency in analysis.dependencies():
            self._precompute(dependency, view)
        if analysis.axes is Axes.BOTH and not analysis.dependencies():
            self._run_analysis(analysis, [view])

    def _run_analysis(self, analysis: Analysis, views: list[Any]) -> Grid:
        """Evaluate an analysis and its dependencies, as the toolkit's processor does."""
        key = analysis.identifier, tuple(views)
        if key in self._partial_results:
            return self._partial_results[key]
        inputs = [self._run_analysis(dependency, views) for dependency in analysis.dependencies()]
        try:
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                if isinstance(analysis, SeparableAnalysis) and analysis.axes is Axes.BOTH:
                    # The processor passes such an analysis its only dependency without a list.
                    parts = [
                        self._run_analysis(analysis, [view])
                        if len(views) > 1 and not inputs
                        else analysis.compute(self._experiment, [None], [view], *inputs or [[]])
                        for view in views
                    ]
                    result = analysis.join([None], views, parts)
                else:
                    result = analysis.compute(self._experiment, [None], views, inputs)
        except ToolkitException as error:
            raise InputError(
                f"The toolkit's analysis {analysis.title!r} failed: {error}"
            ) from error
        self._partial_results[key] = result
        return result

    def _build_trace(self, sequence: Sequence, run: Run, regions: list[Region]) -> RunTrace:
        ground_truth = [sequence.objects[run.object_id][index] for index in run.frame_indices]
        ignore_masks = sequence.objects.get(IGNORE_OBJECT_ID)
        ignore_masks = ignore_masks and [ignore_masks[index] for index in run.frame_indices]
        size = sequence.size or UNKNOWN_IMAGE_SIZE
        run_overlaps = np.array(calculate_overlaps(regions, ground_truth, size, ignore_masks))
        run_overlaps[[get_code(region) is not None for region in regions]] = np.nan
        run_overlaps[[get_code(region) == UNKNOWN for region in ground_truth]] = np.nan
        if sequence.is_ground_truth_withheld:
            run_overlaps[:] = np.nan
        if self._protocol is Protocol.MULTISTART:
            failure_rows = self._find_multistart_failure(sequence, run)
        else:
            is_absent = [region.is_empty() for region in ground_truth]
            failure_rows = find_failure_frames(np.where(is_absent, np.nan, run_overlaps))
        overlaps = np.full(sequence.frame_count, np.nan)
        overlaps[run.frame_indices] = run_overlaps
        return RunTrace(run, overlaps, [run.frame_indices[row] for row in failure_rows])

    def _find_multistart_failure(self, sequence: Sequence, run: Run) -> list[int]:
        """Return the row in which the toolkit's robustness analysis ends the run, if it does."""
        if sequence.is_ground_truth_withheld:
            return []
        anchors = [0.0] * sequence.frame_count
        anchors[run.frame_indices[0]] = run.frame_indices.step
        view = _create_view(sequence, [run.object_id], {self._anchor_name: anchors})
        average = next(each for spec, each in self._analyses if "robustness" in spec.outputs)
        *_, tracked_count, _ = self._run_analysis(average.analysis, [view])[0, 0]
        return [tracked_count] if tracked_count < len(run.frame_indices) else []

    def _load_trajectories(self, sequence_name: str) -> dict[Run, Trajectory]:
        if self._loaded[0] != sequence_name:
            runs = self._runs[sequence_name]
            self._loaded = sequence_name, {run: _read_trajectory(run) for run in runs}
        return self._loaded[1]

    def _gather_trajectories(
        self, _: Any, view: Any, objects: list[str] | None = None
    ) -> list[Trajectory]:
        trajectories, object_ids = self._load_trajectories(view.name), objects or view.objects()
        return [each for run, each in trajectories.items() if run.object_id in object_ids]

    def _open_results(self, _: Any, view: Any) -> Any:
        """Return the runs as the text files that the multistart analyses parse."""
        files = {
            f"{run.path.stem}.txt": trajectory
            for run, trajectory in self._load_trajectories(view.name).items()
        }
        return SimpleNamespace(
            exists=files.__contains__,
            read=lambda name: io.StringIO("\n".join(map(str, files[name]))),
            find=lambda _: [],
        )


def _create_analyses(
    config: ExperimentConfig, specs: list[_AnalysisSpec]
) -> list[tuple[_AnalysisSpec, Analysis]]:
    """Instantiate the analyses with the stack's parameters. EAO needs the stack's range."""
    configured, eao_range = stacks.get_analyses(config), stacks.get_eao_range(config)
    if eao_range:
        configured.setdefault("multistart_eao_curve", {"high": eao_range[1]})
    analyses = []
    for spec in specs:
        if "_eao_" not in spec.type or spec.type in configured:
            parameters = configured.get(spec.type, spec.defaults or {})
            try:
                analyses.append((spec, analysis_registry.get(spec.type, **parameters)))
            except AttributeException as error:
                raise InputError(f"The stack's analysis {spec.type} is invalid: {error}") from error
    return analyses


def _create_view(sequence: Sequence, object_ids: list[str], values: dict[str, list[float]]) -> Any:
    """Return the annotations of the given objects as one of the toolkit's sequences."""
    keys = [*object_ids, IGNORE_OBJECT_ID]
    objects = {key: sequence.objects[key] for key in keys if key in sequence.objects}
    data = SequenceData({}, objects, sequence.tags, values, sequence.frame_count)
    width, height = sequence.size or UNKNOWN_IMAGE_SIZE
    source = BasedSequence(sequence.name, lambda _: data, {"width": width, "height": height})
    return OptionalIgnoreSequence(IgnoreSpecialObjects(source))


def _read_trajectory(run: Run) -> Trajectory:
    trajectory = Trajectory(len(run.frame_indices))
    confidences = run.read_property("confidence") if run.protocol is Protocol.LONG_TERM else None
    for row, region in enumerate(run.read_regions()):
        confidence = math.nan if confidences is None else confidences[row]
        trajectory.set(row, region, None if math.isnan(confidence) else {"confidence": confidence})
    return trajectory
