"""LaSOT: `bird-2/img/` with `groundtruth.txt` and two flag files, or its toolkit's `annos/`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tgmcf.evaluation.attributes import read_attribute_flags
from tgmcf.evaluation.benchmarks.base import Files, MatlabBenchmark, Source, Target, format_boxes
from tgmcf.evaluation.boxes import fill_gaps
from tgmcf.evaluation.layouts import list_text_files
from tgmcf.evaluation.metrics import ACLE, AOR, AUC, NORMALIZED_PRECISION, OP, PRECISION
from tgmcf.evaluation.runs import Track
from tgmcf.io.textfiles import read_flags
from tgmcf.types import FloatArray

_ATTRIBUTES = "IV POC DEF MB CM ROT BC VC SV FOC FM OV LR ARC"
_FLAG_FILES = ("full_occlusion.txt", "out_of_view.txt")


class Lasot(MatlabBenchmark):
    title = "LaSOT"
    scoring_note = (
        "As in LaSOT's toolkit, a frame without the target is a miss. Targets have equal weight."
    )
    ranking_metrics = (AUC, PRECISION, NORMALIZED_PRECISION, OP, ACLE, AOR)

    def identify_split(self, directory: Path) -> Path | None:
        is_match = any((directory / name).exists() for name in ("absent/", "nlp.txt", *_FLAG_FILES))
        return Path() if is_match else None

    def find_sequences(self, directory: Path) -> Iterator[Source]:
        if (directory / "absent").is_dir():
            yield from (Source(path.stem, path, None) for path in list_text_files(directory))
        else:
            yield from super().find_sequences(directory)

    def read_target(self, source: Source) -> Target:
        target, path = super().read_target(source), source.ground_truth_path
        names = _FLAG_FILES if source.directory else [f"absent/{path.name}"]
        flags = [
            read_flags(path.parent / name, len(target.truth), allow_short=False) for name in names
        ]
        attributes = read_attribute_flags(path.parent / "att" / path.name, _ATTRIBUTES)
        return replace(target, absence_flags=np.any(flags, axis=0), attributes=attributes)

    def repair_boxes(self, boxes: FloatArray, target: Target, start: int) -> FloatArray:
        boxes = boxes[: len(target.truth) - start]  # Some sequences were shortened after release.
        return fill_gaps(np.where(np.isnan(boxes).any(axis=-1, keepdims=True), np.nan, boxes))

    def score_frames(self, boxes: FloatArray, target: Target, start: int) -> FloatArray:
        is_absent = np.broadcast_to(target.absence_flags, len(target.truth))[start:]
        scores = super().score_frames(boxes, target, start)
        return np.where(is_absent, np.c_[[-1, np.inf, np.inf]], scores)

    def build_submission(self, label: str, target: Target, tracks: Sequence[Track]) -> Files:
        directory = f"tracking_results/{label}_tracking_result"
        yield f"{directory}/{target.name}.txt", format_boxes(target, tracks[0])
