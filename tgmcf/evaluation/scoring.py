"""Score a target's runs by the rule of its benchmark."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from tgmcf.errors import InputError
from tgmcf.evaluation import metrics
from tgmcf.evaluation.benchmarks.base import Target
from tgmcf.evaluation.runs import EvaluationProtocol
from tgmcf.types import FloatArray


def score_runs(
    target: Target, runs: Sequence[ArrayLike], protocol: EvaluationProtocol
) -> metrics.Score:
    """Pool the frames of a protocol's runs, each given as 1-based boxes, into one score."""
    if target.is_withheld:
        raise InputError(f"The ground truth of {target.name} is withheld, so it cannot be scored.")
    benchmark, start_rows = target.benchmark, target.get_start_rows(protocol)
    benchmark.validate_protocol(protocol)
    if len(runs) != len(start_rows):
        raise InputError(
            f"{protocol.name.upper()} on {target.name} has {len(start_rows)} run(s), "
            f"not {len(runs)}."
        )
    frame_scores = [
        benchmark.score_frames(align_boxes(target, start, boxes), target, start)
        for start, boxes in zip(start_rows, runs, strict=True)
    ]
    ious, errors, normalized_errors = np.hstack(frame_scores)
    if not (is_annotated := ious >= 0).any():
        raise InputError(f"{target.name} has no frame with a target to score.")
    return metrics.Score(
        metrics.success_curve(ious),
        metrics.precision_curve(errors),
        acle=float(np.nanmean(errors[is_annotated])),
        aor=float(ious[is_annotated].mean()),
        norm_curve=metrics.precision_curve(normalized_errors, metrics.NORMALIZED_THRESHOLDS),
        weight=len(ious) if benchmark.pools_frames else 1,
    )


def align_boxes(target: Target, start: int, run: ArrayLike) -> FloatArray:
    """Return a run's boxes as the benchmark's toolkit scores them, one per ground-truth row."""
    boxes: FloatArray = np.asarray(run, dtype=np.float64)
    ground_truth = target.truth[start:]
    if boxes.shape[1:] == (4,):
        boxes = target.benchmark.repair_boxes(boxes, target, start)
    if boxes.shape != ground_truth.shape:
        raise InputError(
            f"The run on {target.name} from frame {target.first_frame + start} has "
            f"{len(boxes)} boxes, but needs {len(ground_truth)} of four numbers each."
        )
    return np.vstack([ground_truth[:1], boxes[1:]])
