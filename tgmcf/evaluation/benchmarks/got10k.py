"""GOT-10k: `val/GOT-10k_Val_000001/`, with images, `groundtruth.txt` and label files."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tgmcf.errors import InputError
from tgmcf.evaluation.benchmarks import base
from tgmcf.evaluation.benchmarks.base import Benchmark, Files, Source, Target
from tgmcf.evaluation.boxes import from_one_based, to_one_based
from tgmcf.evaluation.metrics import AOR, OP, Metric, compare_boxes
from tgmcf.evaluation.runs import ONE_PASS, EvaluationProtocol, Track
from tgmcf.io.textfiles import read_rows, read_text
from tgmcf.types import FloatArray


class Got10k(Benchmark):
    title = "GOT-10k"
    scoring_note = (
        "First frames and those without the target are excluded. Frames have equal weight."
    )
    ranking_metrics = (
        AOR._replace(title="AO"),
        OP._replace(title="SR 0.5"),
        Metric("op75", "SR 0.75", "fraction with IoU above 0.75"),
    )
    pools_frames = True

    def identify_split(self, directory: Path) -> Path | None:
        return directory.parent if re.fullmatch(r"GOT-10k_\w+_\d+", directory.name) else None

    def read_target(self, source: Source) -> Target:
        target = super().read_target(source)
        target = replace(target, truth=to_one_based(target.truth), origin=0)
        if len(target.truth) == 1:
            padding = np.full((max(target.image_count - 1, 0), 4), np.nan)
            return replace(target, truth=np.vstack([target.truth, padding]), is_withheld=True)
        if "Test" in source.name:
            return target
        meta_path = source.ground_truth_path.with_name("meta_info.ini")
        if not (size := re.search(r"resolution: *\((\d+), *(\d+)\)", read_text(meta_path))):
            raise InputError(f"{meta_path} has no line such as 'resolution: (1920, 1080)'.")
        cover_path = meta_path.with_name("cover.label")
        cover = [row.text for row in read_rows(cover_path)]
        if len(cover) != len(target.truth) or not all(map(str.isdecimal, cover)):
            raise InputError(f"{cover_path}: expected {len(target.truth)} integers, one per line.")
        is_covered = np.array(cover, dtype=int) == 0
        return replace(target, absence_flags=is_covered, image_size=(int(size[1]), int(size[2])))

    def validate_protocol(self, protocol: EvaluationProtocol) -> None:
        if protocol.name != ONE_PASS.name:
            raise InputError(f"GOT-10k supports only the protocol ope, not {protocol.name}.")

    def repair_boxes(self, boxes: FloatArray, target: Target, start: int) -> FloatArray:
        return boxes

    def score_frames(self, boxes: FloatArray, target: Target, start: int) -> FloatArray:
        size = np.array(target.image_size or (np.inf, np.inf))

        def clip_boxes(rows: FloatArray) -> FloatArray:
            corners = from_one_based(rows)[:, :2].clip(0, size)
            return np.hstack([corners, rows[:, 2:].clip(0, size - corners)])

        scores = compare_boxes(clip_boxes(boxes[1:]), clip_boxes(target.truth[start + 1 :]))
        return scores[:, ~target.is_absent[start + 1 :]]

    def build_toolkit_files(self, toolkit: str, target: Target, tracks: Sequence[Track]) -> Files:
        if toolkit == "pytracking":
            return super().build_toolkit_files(toolkit, target, tracks)
        return self.build_submission("", target, tracks)

    def build_submission(self, label: str, target: Target, tracks: Sequence[Track]) -> Files:
        stem = f"{target.name}/{target.name}"
        for number, track in enumerate(tracks, 1):
            yield f"{stem}_{number:03}.txt", base.format_boxes(target, track)
        yield f"{stem}_time.txt", base.format_durations(tracks)
