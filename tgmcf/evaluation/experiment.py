"""Run a tracker on a dataset into a directory of result files, resuming earlier work."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tgmcf.adapters.specification import TrackerSpec
from tgmcf.errors import InputError
from tgmcf.evaluation.benchmarks.base import Target
from tgmcf.evaluation.datasets import Dataset
from tgmcf.evaluation.parallel import TaskError, run_tasks
from tgmcf.evaluation.provenance import CODE_KEYS, RunMetadata, find_difference, get_machine_id
from tgmcf.evaluation.result_files import get_repetition_directory
from tgmcf.evaluation.results import (
    ResultFile,
    ResultFormat,
    compute_input_digest,
    validate_result_data,
)
from tgmcf.evaluation.runs import EvaluationProtocol, Run, Track
from tgmcf.evaluation.tracking import track_specs
from tgmcf.io.files import atomic_path


class Outcome(NamedTuple):
    """A target's status: tracked now, reused from an earlier command, or failed."""

    name: str
    is_reused: bool = False
    error: TaskError | None = None


@dataclass(frozen=True)
class Experiment:
    """One repetition of one tracker under one protocol.

    Attributes:
        identity: The tracker's metadata, from `build_metadata`.
        get_file_stem: Spells a target's name in file names.
    """

    tracker: TrackerSpec
    identity: RunMetadata
    protocol: EvaluationProtocol
    output_directory: Path
    mat: ResultFormat
    get_file_stem: Callable[[str], str] = str
    repetition: int = 0

    def run(
        self,
        dataset: Dataset,
        names: Sequence[str],
        jobs: int = 1,
        scheduler: str | None = None,
        force: bool = False,
    ) -> Iterator[Outcome]:
        """Track the named targets that have no result yet, or with `force` all of them.

        Raises:
            InputError: The directory has files of this label from another tracker or protocol
                that are not to be replaced, at the start or after a concurrent command's write.
        """
        identity = self.identity | {"protocol": self.protocol.name}
        write_times = self._get_write_times(dataset.names)
        replaced = set(names) if force else set()
        existing = {n: self._read_existing(n, identity) for n in write_times if n not in replaced}
        self.output_directory.mkdir(parents=True, exist_ok=True)

        pending = []
        for name in names:
            try:
                target = dataset[name]
                target.benchmark.validate_protocol(self.protocol)
                if name in existing:
                    self._validate_existing(existing[name], target)
                    yield Outcome(name, is_reused=True)
                else:
                    pending.append(target)
            except (InputError, OSError) as error:
                yield Outcome(name, error=TaskError(str(error)))

        # With the longest first, the workers finish at about the same time.
        pending.sort(key=lambda target: -len(target.truth) if jobs > 1 or scheduler else 0)
        arguments = self.tracker, self.protocol, self.repetition
        tasks = [partial(_track_target, target, *arguments) for target in pending]
        for index, result in run_tasks(tasks, jobs, scheduler):
            target = pending[index]
            if isinstance(result, TaskError):
                yield Outcome(target.name, error=result)
                continue
            # A concurrent command may have written to the directory.
            for name, time in self._get_write_times(dataset.names).items() - write_times.items():
                self._read_existing(name, identity)
                write_times[name] = time
                replaced.discard(name)
            runs, tracks, record = result
            content = self.mat.encode_result(target, runs, tracks, identity | record)
            try:
                with atomic_path(self.get_path(target.name), target.name in replaced) as path:
                    path.write_bytes(content)
            except FileExistsError:
                self._validate_existing(self._read_existing(target.name, identity), target)
                yield Outcome(target.name, is_reused=True)
            else:
                yield Outcome(target.name)

    def get_path(self, name: str) -> Path:
        directory = get_repetition_directory(self.output_directory, self.repetition)
        return directory / f"{self.get_file_stem(name)}_{self.tracker.label}.mat"

    def _get_write_times(self, names: Sequence[str]) -> dict[str, int]:
        paths = {name: self.get_path(name) for name in names}
        return {name: path.stat().st_mtime_ns for name, path in paths.items() if path.exists()}

    def _read_existing(self, name: str, identity: RunMetadata) -> ResultFile | None:
        """Return a file that this tracker made, without its tracks; None if it is corrupt."""
        try:
            content = self.mat.read_result(self.get_path(name))
        except InputError:
            return None
        record = content.record
        if not record or (cause := find_difference(record, identity, ("protocol", *CODE_KEYS))):
            origin = f"with {cause}" if record else "by another program"
            raise InputError(
                f"{self.get_path(name)} was made {origin}. "
                f"Choose another --out or --label, or track {name} again with --force."
            )
        return content._replace(tracks=[])

    def _validate_existing(self, content: ResultFile | None, target: Target) -> None:
        if content is None:
            path = self.get_path(target.name)
            raise InputError(f"{path} is corrupt. Delete it, or replace it with --force.")
        if target.images:  # Unlike a report, a run raises if images are missing.
            validate_result_data(content, target)


def _track_target(
    target: Target, tracker: TrackerSpec, protocol: EvaluationProtocol, repetition: int
) -> tuple[list[Run], list[Track], RunMetadata]:
    record = target.image_fingerprint.to_record()
    record |= {"input": compute_input_digest(target, protocol), "machine": get_machine_id()}
    runs = target.benchmark.plan_runs(target, protocol)
    [tracks] = track_specs(target, [tracker], runs, repetition)
    return runs, tracks, record
