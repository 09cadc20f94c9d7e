"""Compute the AUC of trackers on targets, and store each value so that a search can resume."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from tgmcf.adapters.specification import TrackerSpec
from tgmcf.errors import InputError
from tgmcf.evaluation.benchmarks.base import Target
from tgmcf.evaluation.fingerprints import compute_digest
from tgmcf.evaluation.parallel import TaskError
from tgmcf.evaluation.provenance import RunMetadata, compute_file_digests, find_named_files
from tgmcf.evaluation.runs import EvaluationProtocol
from tgmcf.evaluation.tracking import score_batches, split_into_batches
from tgmcf.types import FloatArray

type Request = tuple[TrackerSpec, Sequence[int]]
"""A tracker, and the indices of the targets on which to score it."""


class Evaluator:
    """Scores trackers through a cache whose keys cover code, weights, settings and data.

    Attributes:
        errors: The message of each failed evaluation, by target index and tracker.
        tracked_count: The number of (tracker, target) pairs that were not in the cache.
        on_progress: Called with the number of pairs that have just been tracked.
    """

    def __init__(
        self,
        targets: Sequence[Target],
        protocol: EvaluationProtocol,
        metadata: RunMetadata,
        cache_path: Path,
        jobs: int = 1,
        scheduler: str | None = None,
    ) -> None:
        self.targets, self.protocol = targets, protocol
        self._jobs, self._scheduler = jobs, scheduler
        self.errors: dict[tuple[int, str], str] = {}
        self.tracked_count = 0
        self.on_progress: Callable[[int], object] = lambda count: None
        self._code_digest = compute_digest((protocol.name, metadata | {"settings": None}))
        self._target_digests = list(map(_compute_target_digest, targets))
        self._spec_digests: dict[str, str] = {}
        self._database = sqlite3.connect(cache_path)
        try:
            self._database.execute("CREATE TABLE IF NOT EXISTS auc (key TEXT PRIMARY KEY, value)")
            self._aucs = dict(self._database.execute("SELECT key, value FROM auc"))
        except sqlite3.DatabaseError as error:
            self.close()
            raise InputError(f"Cannot read {cache_path}: {error}. Delete it.") from error

    def close(self) -> None:
        self._database.close()

    def compute_aucs(self, requests: Iterable[Request]) -> list[FloatArray]:
        """Return the AUC on each target of each request, with NaN where the tracker failed."""
        requests = list(requests)
        missing: dict[int, dict[str, TrackerSpec]] = {}
        for spec, indices in requests:
            for index in indices:
                is_failed = (index, repr(spec)) in self.errors
                if not is_failed and self._build_key(spec, index) not in self._aucs:
                    missing.setdefault(index, {})[repr(spec)] = spec
        pending = [(self.targets[index], [*specs.values()]) for index, specs in missing.items()]
        batches = split_into_batches(pending, self.protocol, self._jobs)
        for batch, scores in score_batches(batches, self.protocol, self._jobs, self._scheduler):
            index, specs = self.targets.index(batch[0]), batch[1]
            if not isinstance(scores, TaskError):
                keys = (self._build_key(spec, index) for spec in specs)
                aucs = {key: score.auc for key, score in zip(keys, scores, strict=True)}
                with self._database:
                    self._database.executemany("REPLACE INTO auc VALUES (?, ?)", aucs.items())
                self._aucs |= aucs
            elif scores.is_retryable:  # Skipping the trial would make the search irreproducible.
                raise InputError(f"{batch[0].name}: {scores.message} Run again to resume.")
            else:
                self.errors |= {(index, repr(spec)): scores.message for spec in specs}
            self.tracked_count += len(specs)
            self.on_progress(len(specs))
        return [
            np.array([self._aucs.get(self._build_key(spec, index), np.nan) for index in indices])
            for spec, indices in requests
        ]

    def _build_key(self, spec: TrackerSpec, index: int) -> str:
        if repr(spec) not in self._spec_digests:
            files = compute_file_digests(find_named_files(spec), spec.directory)
            identity = self._code_digest, sorted(spec.settings.items()), files
            self._spec_digests[repr(spec)] = compute_digest(identity)
        return self._spec_digests[repr(spec)] + self._target_digests[index]


def _compute_target_digest(target: Target) -> str:
    annotations = target.truth.tolist(), target.is_absent.tolist(), target.origin
    return compute_digest((target.benchmark.title, annotations, target.image_fingerprint.checksums))
