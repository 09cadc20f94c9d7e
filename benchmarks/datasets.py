"""Opening large benchmarks, on generated stand-ins whose images are empty; and fingerprints."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import Record, build_record
from otb_wrapper.dataset import load_targets
from tgmcf.evaluation.fingerprints import ImageFingerprint

# Each layout's sequences and frames, and where it keeps a sequence's images and boxes.
LAYOUTS = {
    "LaSOT": (40, 2500, "bird/bird-{0}/img", "bird/bird-{0}/groundtruth.txt"),
    "GOT-10k": (1000, 100, "GOT-10k_Train_{0:06}", "GOT-10k_Train_{0:06}/groundtruth.txt"),
    "UAV123": (125, 800, "data_seq/UAV123/kite{0}", "anno/UAV123/kite{0}.txt"),
    "TC128": (125, 800, "Kite{0}/img", "Kite{0}/Kite{0}_gt.txt"),
}


def measure(data: Path) -> Iterator[Record]:
    for name in LAYOUTS:
        with tempfile.TemporaryDirectory() as root:
            write_layout(Path(root, "train"), name)
            start_time = time.perf_counter()
            frames = sum(len(target.images) for target in load_targets(root))
            yield build_record(
                f"Opening {frames:,} frames of {name}", time.perf_counter() - start_time, "s"
            )
    images = [image for target in load_targets(data / "wide") for image in target.images]
    ImageFingerprint(images).to_record()  # Fills the page cache.
    start_time = time.perf_counter()
    ImageFingerprint(images).to_record()
    seconds, size = time.perf_counter() - start_time, sum(image.stat().st_size for image in images)
    yield build_record("The fingerprint of 1 GB of cached images", seconds / size * 1e9, "s")


def write_layout(root: Path, name: str) -> None:
    sequences, frames, *patterns = LAYOUTS[name]
    boxes = np.random.default_rng(0).integers(20, 300, (frames, 4))
    for number in range(1, sequences + 1):
        images, ground_truth_path = (root / pattern.format(number) for pattern in patterns)
        images.mkdir(parents=True)
        for frame in range(1, frames + 1):
            (images / f"{frame:08}.jpg").touch()
        ground_truth_path.parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(ground_truth_path, boxes, "%d", ",")
        side_files = {
            "LaSOT": dict.fromkeys(("full_occlusion.txt", "out_of_view.txt"), "0\n" * frames),
            "GOT-10k": {"cover.label": "8\n" * frames, "meta_info.ini": "resolution: (1920, 1080)"},
            "TC128": {f"Kite{number}_frames.txt": f"1,{frames}"},
        }
        for file, text in side_files.get(name, {}).items():
            ground_truth_path.with_name(file).write_text(text)
