"""Long-term precision, recall and F-score on the wide set's sequences with an absent target."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import cv2
import numpy as np

from benchmarks import Record
from tgmcf.adapters.specification import TrackerSpec, parse_tracker
from tgmcf.io.images import list_images, read_image
from tgmcf.io.textfiles import read_boxes
from tgmcf.types import FloatArray

# Each tracker's name and settings. Model files are relative to TGMCF_PEER_MODELS.
TRACKERS = {
    "tgmcf-net": ("tgmcf-net", []),
    "tgmcf-plus": ("tgmcf-plus", []),
    "OpenCV Nano": (
        "cv2:TrackerNano_create",
        ["backbone=nanotrack_backbone_sim.onnx", "neckhead=nanotrack_head_sim.onnx"],
    ),
    "OpenCV Vit": ("cv2:TrackerVit_create", ["net=object_tracking_vittrack_2023sep_int8bq.onnx"]),
}
COLUMNS = {"f_score": "F-score", "precision": "Precision", "recall": "Recall"}


def measure(data: Path) -> Iterator[Record]:
    """Run each tracker once from the ground-truth box, and score it as `vot analysis` does."""
    return (measure_tracker(data, label) for label in TRACKERS)


def measure_tracker(data: Path, label: str) -> Record:
    from vot_integration.scoring import score_workspace  # The table does not need the extra.

    cv2.setNumThreads(1)
    spec = parse_tracker(*TRACKERS[label], directory=os.environ.get("TGMCF_PEER_MODELS", ""))
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory)
        (root / "config.yaml").write_text("stack: vot2022/longterm\n")
        for path in sorted(data.glob("wide/*/groundtruth_rect.txt")):
            ground_truth = read_boxes(path) - [1, 1, 0, 0]  # OTB's layout is 1-based.
            if np.isnan(ground_truth).any():
                _write_run(root, path.parent, ground_truth, spec)
        scores = score_workspace(root).scores["tracker"]
    return {
        "name": f"Long-term, {label}",
        **{key: round(scores.measures[key], 4) for key in COLUMNS},
        "f_scores": {
            name: round(each.measures["f_score"], 4) for name, each in scores.sequences.items()
        },
    }


def format_table(records: Mapping[str, Record]) -> str:
    """Return the Markdown table of the records that `measure` yields, given by name."""
    rows = [["Tracker", *COLUMNS.values()], ["---"] * (len(COLUMNS) + 1)]
    for label in TRACKERS:
        record = records[f"Long-term, {label}"]
        title = f"`{label}`" if label.startswith("tgmcf") else label
        rows.append([title, *(f"{record[key]:.3f}" for key in COLUMNS)])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)


def _write_run(root: Path, source: Path, ground_truth: FloatArray, spec: TrackerSpec) -> None:
    """Track one sequence, and write its annotations and results in the toolkit's layout."""
    frames, tracker = map(read_image, list_images(source / "img")), spec.create()
    first_frame = next(frames)
    estimates = [tracker.init(first_frame, ground_truth[0]), *map(tracker.update, frames)]
    height, width = first_frame.shape[:2]
    run = f"results/tracker/longterm/{source.name}/{source.name}_001"
    files = {
        f"sequences/{source.name}/sequence": [f"width={width}", f"height={height}"],
        f"sequences/{source.name}/groundtruth.txt": [",".join(map(str, b)) for b in ground_truth],
        f"{run}.txt": ["1", *(",".join(map(str, each.box)) for each in estimates[1:])],
        f"{run}_confidence.value": [f"{each.confidence:.4f}" for each in estimates],
    }
    for name, lines in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("".join(f"{line}\n" for line in lines))
