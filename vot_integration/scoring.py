"""Score the trackers of a workspace from their result files, without any cache.

scored = score_workspace("workspace")
scored.scores["tgmcf"].accuracy, scored.scores["tgmcf"].failures_per_sequence
"""

import dataclasses
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import joblib

from tgmcf.adapters.specification import TrackerSpec
from tgmcf.errors import InputError
from tgmcf.evaluation.parallel import create_process_pool
from tgmcf.evaluation.provenance import (
    RunMetadata,
    compute_file_digests,
    compute_tracker_digest,
    find_difference,
    get_origin_sort_key,
)
from tgmcf.evaluation.reports import PlotSelection
from tgmcf.io.images import is_hidden_file
from vot_integration import provenance, stacks
from vot_integration.datasets.sequences import Sequence, read_dataset
from vot_integration.measures.analyses import AnalysisScorer
from vot_integration.measures.runs import RunTrace, find_runs
from vot_integration.measures.supervised import SupervisedScorer
from vot_integration.measures.transforms import transform_sequences
from vot_integration.stacks import ExperimentConfig, Protocol
from vot_integration.workspaces import registry
from vot_integration.workspaces.workspace import Workspace

_MISSING_PREFIX = "No results for"
# Starting a process takes about as long as scoring this many supervised frames.
_FRAMES_PER_PROCESS = 100_000
# The toolkit's analyses compute each IoU several times.
_ANALYSIS_COST_RATIO = 5
_CRASH_LOG = re.compile(r"(.+)_\d{4}-\d\d-\d\dT[^_]+\.log")


@dataclass(frozen=True)
class ScoredWorkspace:
    """The scores of one experiment. Trackers are named after their result directories.

    Attributes:
        title: The stack's title and the experiment's name.
        experiment: The experiment's name.
        config: Its entry in the stack.
        sequences: The scored sequences.
        scores: For each tracker with complete results, `Scores` if the experiment is supervised,
            and otherwise `AnalysisScores`.
        problems: For each other tracker, messages on missing, corrupt or inconsistent results.
        records: The metadata of the trackers that ran in our server.
        traces: For each scored tracker, the run that timelines show, by target name.
        notes: Further messages for the reader.
    """

    title: str
    experiment: str
    config: ExperimentConfig = field(repr=False)
    sequences: list[Sequence] = field(repr=False)
    scores: dict[str, Any] = field(default_factory=dict)
    problems: dict[str, list[str]] = field(default_factory=dict)
    records: dict[str, RunMetadata] = field(default_factory=dict)
    traces: dict[str, dict[str, RunTrace]] = field(default_factory=dict, repr=False)
    notes: list[str] = field(default_factory=list)

    @property
    def protocol(self) -> Protocol | None:
        return stacks.get_protocol(self.config)

    @property
    def eao_range(self) -> tuple[int, int] | None:
        """The run lengths over which EAO is averaged, if the stack has such a range."""
        return stacks.get_eao_range(self.config)

    @property
    def settings(self) -> dict[str, dict[str, Any]]:
        return {name: record["settings"] for name, record in self.records.items()}

    def rank_trackers(self) -> list[tuple[str, Any]]:
        """Return the names and scores, the best first by the protocol's primary measure."""
        return sorted(self.scores.items(), key=lambda item: item[1].sort_key)

    def select_trackers(
        self, primary_tracker: str | None = None, others: Collection[str] = ()
    ) -> PlotSelection:
        """Choose the trackers to plot. By default prefer custom ones, then ours, then the best."""
        preferred = sorted(
            dict(self.rank_trackers()), key=lambda name: get_origin_sort_key(self.records.get(name))
        )
        return PlotSelection.choose(preferred, primary_tracker, others)


def list_experiments(root: Path | str) -> list[str]:
    """Return the names of a workspace's experiments that can be scored, `baseline` first."""
    experiments = stacks.get_experiments(Workspace.open(Path(root)).load_stack())
    names = [name for name, config in experiments.items() if stacks.get_protocol(config)]
    if not names:
        raise InputError(
            f"The stack of {root} has no supervised, multistart or unsupervised experiment. "
            "For other types, use `vot analysis`."
        )
    return sorted(names, key=lambda name: name != "baseline")


def score_workspace(
    root: Path | str,
    trackers: Collection[str] = (),
    *,
    experiment: str | None = None,
    only: Collection[str] = (),
    mixed_code: bool = False,
) -> ScoredWorkspace:
    """Score one experiment in the measures of its protocol.

    Args:
        root: The workspace. For VOT2015, `sequences/` and `results/` are sufficient.
        trackers: Names of directories under `results/`; all by default.
        experiment: Its name; by default `baseline`, or else the stack's first.
        only: Names of sequences; all by default.
        mixed_code: Accept runs from different code as one tracker's.

    Returns:
        The scores, and the reasons why any tracker was not scored.

    Raises:
        InputError: The workspace, or a named tracker, experiment or sequence, is invalid.
    """
    workspace, names = Workspace.open(Path(root)), list_experiments(root)
    stack, experiment = workspace.load_stack(), experiment or names[0]
    if experiment not in names:
        raise InputError(f"Cannot score the experiment {experiment!r}. Choose {', '.join(names)}.")
    stacks.validate_stack(stack, f"of {root}")
    config = stacks.get_experiments(stack)[experiment]

    directories = workspace.list_result_directories()
    crash_logs = _find_crash_logs(workspace, directories)
    if unknown := [name for name in trackers if name not in {*directories, *crash_logs}]:
        raise InputError(f"{workspace.results} has no results of {', '.join(unknown)}.")
    selected = list(trackers) or sorted({*directories, *crash_logs})
    evaluated = {
        name: directories[name] / experiment
        for name in selected
        if name not in crash_logs and _has_files(directories[name] / experiment)
    }
    sequences = read_dataset(workspace.dataset, only)
    if evaluated:
        sequences = transform_sequences(sequences, config, workspace.root)
    scored = ScoredWorkspace(
        f"{stack.get('title', 'VOT')}, {experiment}", experiment, config, sequences
    )
    for name in selected:
        if name in crash_logs:
            scored.problems[name] = [
                _describe_missing(sequences),
                f"It crashed before its first result. Read {crash_logs[name]}, then delete it.",
            ]
        elif name not in evaluated:
            scored.notes.append(f"{name} has not been run in {directories[name] / experiment}.")
    _score_in_parallel(scored, list(evaluated.items()), mixed_code)
    _compare_with_registry(scored, workspace)
    return scored


def _score_in_parallel(
    scored: ScoredWorkspace, directories: list[tuple[str, Path]], mixed_code: bool
) -> None:
    """Give each process one batch of trackers, so that it receives the sequences only once."""
    cost = len(directories) * sum(sequence.frame_count for sequence in scored.sequences)
    cost *= 1 if scored.protocol is Protocol.SUPERVISED else _ANALYSIS_COST_RATIO
    job_count = min(cost // _FRAMES_PER_PROCESS, len(directories), joblib.cpu_count()) or 1
    bounds = [len(directories) * job // job_count for job in range(job_count + 1)]
    batches = (directories[start:stop] for start, stop in pairwise(bounds))
    for partial in create_process_pool(job_count)(
        joblib.delayed(_score_batch)(scored, batch, mixed_code) for batch in batches
    ):
        for attribute in ("scores", "problems", "records", "traces"):
            getattr(scored, attribute).update(getattr(partial, attribute))
        scored.notes.extend(partial.notes)


def _score_batch(
    template: ScoredWorkspace, directories: list[tuple[str, Path]], mixed_code: bool
) -> ScoredWorkspace:
    partial = dataclasses.replace(template, scores={}, problems={}, records={}, traces={}, notes=[])
    for name, directory in directories:
        _score_tracker(partial, name, directory, mixed_code)
    return partial


def _score_tracker(scored: ScoredWorkspace, name: str, directory: Path, mixed_code: bool) -> None:
    is_supervised = scored.protocol is Protocol.SUPERVISED
    scorer = SupervisedScorer(scored.eao_range) if is_supervised else AnalysisScorer(scored.config)
    traces: dict[str, RunTrace] = {}
    missing, problems = [], []
    for sequence in scored.sequences:
        try:
            if runs := find_runs(directory / sequence.name, sequence, scored.config):
                traces |= scorer.add_sequence(sequence, runs)
            else:
                missing.append(sequence)
        except InputError as error:
            problems.append(f"{sequence.name}: {error}")
    if missing:
        problems.insert(0, _describe_missing(missing))
    try:
        sequence_names = {sequence.name for sequence in scored.sequences}
        records = {
            path: record
            for path, record in provenance.read_records(directory).items()
            if path.parent.name in sequence_names
        }
        provenance.validate_data(records, scored.sequences)
        provenance.validate_consistency(records, mixed_code)
        if records:
            scored.records[name] = next(iter(records.values()))
        if provenance.has_mixed_code(records):
            scored.notes.append(f"The results of {name} come from different code.")
    except InputError as error:
        problems.append(str(error))

    if problems:
        scored.problems[name] = problems
    else:
        scored.scores[name] = scorer.compute_scores()
        scored.traces[name] = traces


def _compare_with_registry(scored: ScoredWorkspace, workspace: Workspace) -> None:
    with suppress(InputError):  # Scoring does not require a valid trackers.ini.
        trackers = registry.load_trackers(workspace) if scored.records or scored.problems else {}
        for name in sorted(trackers.keys() & scored.problems.keys()):
            if scored.problems[name][0].startswith(_MISSING_PREFIX):
                scored.problems[name][0] += (
                    " Run `vot evaluate`; if it fails, `tgmcf vot check` shows the error."
                )
        for name in sorted(trackers.keys() & scored.records.keys()):
            if spec := registry.parse_server_command(trackers[name]):
                # Not `build_metadata(spec)`: a report must not import a module from a workspace.
                record, current = scored.records[name], {"settings": spec.settings}
                if difference := find_difference({"settings": record["settings"]}, current):
                    scored.notes.append(
                        f"The results of {name} do not match its current settings ({difference}). "
                        "Register the new settings with `tgmcf vot init --set`."
                    )
                elif changed := _find_changed_code(record, spec):
                    scored.notes.append(
                        f"The results of {name} do not match its current {changed}. The toolkit "
                        f"reruns it only if you remove {workspace.results / name}."
                    )


def _find_changed_code(record: RunMetadata, spec: TrackerSpec) -> str:
    """Name the code, or a recorded file below the tracker's directory, if it has changed."""
    if record.get("code") != compute_tracker_digest(spec):
        return "code"
    recorded = record.get("files", {})
    current = compute_file_digests((Path(spec.directory, key) for key in recorded), spec.directory)
    return next((f"file {key}" for key in current if current[key] != recorded.get(key)), "")


def _find_crash_logs(workspace: Workspace, directories: dict[str, Path]) -> dict[str, Path]:
    """Return the logs of trackers that crashed on their first sequence, and so have no results."""
    with_results = {name.split("@")[0] for name, path in directories.items() if _has_files(path)}
    return {
        match[1]: log
        for log in sorted((workspace.root / "logs").glob("*.log"))
        if (match := _CRASH_LOG.fullmatch(log.name)) and match[1] not in with_results
    }


def _has_files(directory: Path) -> bool:
    return any(path.is_file() and not is_hidden_file(path) for path in directory.glob("*/**/*"))


def _describe_missing(sequences: list[Sequence]) -> str:
    names = ", ".join(sequence.name for sequence in sequences)
    return f"{_MISSING_PREFIX} {len(sequences)} sequence(s): {names}."
