"""Supervised accuracy, failures and expected average overlap (EAO), by each averaging rule."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from vot.region import Region, calculate_overlaps

from tgmcf.types import FloatArray
from vot_integration.datasets.sequences import Sequence
from vot_integration.measures import UNKNOWN_IMAGE_SIZE, compute_mean
from vot_integration.measures.runs import Run, RunTrace, read_frame_times
from vot_integration.trajectories import FAILED, INITIALIZED, get_code

BURN_IN = 10
SENSITIVITY = 30
UNTAGGED = "empty"
_TRACKED = -1


class SequenceResult(NamedTuple):
    """The runs on one sequence. The arrays have shape `(run_count, frame_count)`.

    Attributes:
        sequence: The tracked sequence.
        codes: The toolkit's code, or -1 where the tracker returned a region.
        overlaps: IoU with the ground truth; NaN where either region is a code.
        seconds: The time of every timed frame.
    """

    sequence: Sequence
    codes: NDArray[np.int_]
    overlaps: FloatArray
    seconds: list[float]


class SequenceScore(NamedTuple):
    """One sequence's accuracy and failures, both averaged over its runs."""

    accuracy: float
    failures: float
    frames: int
    runs: int

    @property
    def sort_key(self) -> tuple[float, ...]:
        """Sorts the best first."""
        return self.failures, -self.accuracy


class TagScore(NamedTuple):
    """Accuracy and failures in the frames that have one tag, across all sequences."""

    accuracy: float
    failures: float
    frames: int


@dataclass(frozen=True)
class Scores:
    """One tracker's measures. NaN marks one that the data cannot give.

    Attributes:
        accuracy: Plain mean of the sequences' accuracies.
        weighted_accuracy: Their mean weighted by length: the toolkit's A.
        pooled_accuracy: Mean overlap of all scored frames.
        failures: Total over the sequences, each averaged over its runs.
        weighted_failures: Failures per sequence, weighted by length: the toolkit's R.
        eao: The mean of `eao_curve` over the stack's range of lengths.
        fps: Timed frames divided by their time, which includes image decoding.
        eao_curve: Expected average overlap by number of frames since the initialization.
    """

    accuracy: float
    weighted_accuracy: float
    pooled_accuracy: float
    failures: float
    weighted_failures: float
    eao: float
    fps: float
    sequences: dict[str, SequenceScore] = field(repr=False)
    tags: dict[str, TagScore] = field(repr=False)
    eao_curve: FloatArray = field(repr=False)

    @property
    def sort_key(self) -> tuple[float, ...]:
        """Sorts the best first."""
        return self.failures, -self.accuracy

    @property
    def failures_per_sequence(self) -> float:
        """The paper's robustness: total failures divided by the number of sequences."""
        return self.failures / len(self.sequences)

    @property
    def robustness(self) -> float:
        """The toolkit's probability of tracking `SENSITIVITY` frames without a failure."""
        mean_length = compute_mean(score.frames for score in self.sequences.values())
        return math.exp(-SENSITIVITY * self.weighted_failures / mean_length)


class SupervisedScorer:
    """Accumulates one tracker's runs of a supervised experiment."""

    def __init__(self, eao_range: tuple[int, int] | None) -> None:
        self._eao_range = eao_range
        self._results: list[SequenceResult] = []

    def add_sequence(self, sequence: Sequence, runs: list[Run]) -> dict[str, RunTrace]:
        """Score one sequence, and return its first run's trace. Raise `InputError` if invalid."""
        regions = [run.read_regions() for run in runs]
        self._results.append(result := evaluate_runs(sequence, regions, read_frame_times(runs)))
        failure_indices = np.flatnonzero(result.codes[0] == FAILED).tolist()
        return {sequence.name: RunTrace(runs[0], result.overlaps[0], failure_indices)}

    def compute_scores(self) -> Scores:
        return aggregate_results(self._results, self._eao_range)


def evaluate_runs(
    sequence: Sequence, runs: list[list[Region]], seconds: list[float]
) -> SequenceResult:
    """Compare runs with the ground truth, using the toolkit's IoU."""
    size = sequence.size or UNKNOWN_IMAGE_SIZE
    codes = np.array([_get_codes(regions) for regions in runs])
    overlaps = np.array(
        [calculate_overlaps(regions, sequence.ground_truth, size) for regions in runs]
    )
    overlaps[(codes != _TRACKED) | (_get_codes(sequence.ground_truth) != _TRACKED)] = np.nan
    return SequenceResult(sequence, codes, overlaps, seconds)


def aggregate_results(results: list[SequenceResult], eao_range: tuple[int, int] | None) -> Scores:
    """Average one tracker's results over runs and sequences."""
    sequences = {result.sequence.name: _score_sequence(result) for result in results}
    accuracies, failures, lengths, _ = zip(*sequences.values(), strict=True)
    tag_names = {UNTAGGED}.union(*(result.sequence.tags for result in results))
    tags = {tag: _score_tag(results, tag) for tag in sorted(tag_names)}
    curve = compute_eao_curve(results)
    return Scores(
        accuracy=compute_mean(accuracies),
        weighted_accuracy=compute_mean(accuracies, lengths),
        pooled_accuracy=_score_tag(results, None).accuracy,
        failures=sum(failures),
        weighted_failures=compute_mean(failures, lengths),
        eao=compute_mean(curve[eao_range[0] : eao_range[1] + 1]) if eao_range else math.nan,
        fps=1 / compute_mean(value for result in results for value in result.seconds),
        sequences=sequences,
        tags={tag: tag_score for tag, tag_score in tags.items() if tag_score.frames},
        eao_curve=curve,
    )


def compute_eao_curve(results: list[SequenceResult]) -> FloatArray:
    """Return the expected average overlap after 0, 1, 2... frames, by the Python toolkit's rule.

    Runs are split into segments, each from an initialization to a failure or the last frame. A
    failed segment counts at every length, padded with zeros; any other only up to its length.
    """
    segments = []
    for result in results:
        for codes, overlaps in zip(result.codes, np.nan_to_num(result.overlaps), strict=True):
            failure_indices = np.flatnonzero(codes == FAILED)
            for index, start in enumerate(np.flatnonzero(codes == INITIALIZED)):
                failed = index < len(failure_indices)
                segments.append(
                    (overlaps[start : failure_indices[index] if failed else None], failed)
                )

    length = max(len(segment) for segment, _ in segments)
    totals, counts = np.zeros(length), np.zeros(length)
    for segment, failed in segments:
        sums = np.cumsum(np.pad(segment, (0, length - len(segment))) if failed else segment)
        totals[: len(sums)] += sums
        counts[: len(sums)] += 1
    return totals / counts / np.maximum(np.arange(length), 1)


def _get_codes(regions: list[Region]) -> NDArray[np.int_]:
    return np.array([_TRACKED if code is None else code for code in map(get_code, regions)])


def _mask_burn_in(codes: NDArray[np.int_], overlaps: FloatArray) -> FloatArray:
    scored = overlaps.copy()
    for run, start in np.argwhere(codes == INITIALIZED):
        scored[run, start : start + BURN_IN] = np.nan
    return scored


def _score_sequence(result: SequenceResult) -> SequenceScore:
    run_count, frame_count = result.codes.shape
    # As in the toolkit, a run that has no frame after the burn-in has an accuracy of 0.
    run_accuracies = np.nan_to_num(
        [compute_mean(run) for run in _mask_burn_in(result.codes, result.overlaps)]
    )
    return SequenceScore(
        compute_mean(run_accuracies),
        int((result.codes == FAILED).sum()) / run_count,
        frame_count,
        run_count,
    )


def _score_tag(results: list[SequenceResult], tag: str | None) -> TagScore:
    """Score the frames with a tag, or all for None. As in MATLAB, burn-in follows the selection."""
    frame_overlaps, failures = [], 0.0
    for result in results:
        selected = _select_frames(result.sequence, tag)
        codes = result.codes[:, selected]
        scored = _mask_burn_in(codes, result.overlaps[:, selected])
        with np.errstate(invalid="ignore"):  # A frame that no run scores becomes NaN.
            frame_overlaps += (np.nansum(scored, axis=0) / (~np.isnan(scored)).sum(axis=0)).tolist()
        failures += int((codes == FAILED).sum()) / len(codes)
    return TagScore(compute_mean(frame_overlaps), failures, len(frame_overlaps))


def _select_frames(sequence: Sequence, tag: str | None) -> NDArray[np.bool_]:
    no_frames = np.zeros(sequence.frame_count, dtype=bool)
    if tag is None:
        return ~no_frames
    if tag == UNTAGGED:
        tagged = [frames for name, frames in sequence.tags.items() if name != UNTAGGED]
        return ~np.logical_or.reduce([no_frames, *tagged])
    return sequence.tags.get(tag, no_frames)
