"""The trackers that the docs compare: ours, OpenCV's, published ones, and variants of ours."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import tgmcf
from benchmarks import Record, accuracy, build_record, calibration, tables, vot
from benchmarks.accuracy import TrackerFactory
from benchmarks.network_alone import NetworkAlone
from otb_wrapper.comparison import compare
from otb_wrapper.dataset import Dataset, load_targets
from otb_wrapper.tracking import evaluate
from tgmcf.adapters.opencv import OpenCvTracker
from tgmcf.adapters.specification import parse_tracker
from tgmcf.evaluation.sweep import PAPER_VARIATIONS, parse_points
from tgmcf.presets import get_min_contrast
from tgmcf.teaching import ONE_FILTER

# OpenCV's KCF and MOSSE stop learning once they lose a target, which inflates their speed.
FRAMES_BEFORE_FAILURE = 100


def build_preset_factory(name: str, **settings: Any) -> TrackerFactory:
    return parse_tracker(name, [f"{key}={value}" for key, value in settings.items()]).create


class BaselineTracker(OpenCvTracker):
    """OpenCV raises an error for some boxes at the image border. That counts as lost."""

    def init(self, frame: Any, box: Any) -> None:
        self._is_initialized = False
        with suppress(cv2.error):
            super().init(frame, box)
            self._is_initialized = True

    def update(self, frame: Any) -> Any:
        with suppress(cv2.error):
            return super().update(frame) if self._is_initialized else None
        return None


def build_opencv_factory(class_name: str, **models: str) -> TrackerFactory:
    return partial(BaselineTracker, class_name, models, os.environ.get("TGMCF_PEER_MODELS", ""))


BASELINE_FACTORIES = {
    "OpenCV MOSSE": build_opencv_factory("legacy.TrackerMOSSE"),
    "OpenCV KCF": build_opencv_factory("TrackerKCF"),
    "OpenCV CSRT": build_opencv_factory("TrackerCSRT"),
    "OpenCV Nano": build_opencv_factory(
        "TrackerNano", backbone="nanotrack_backbone_sim.onnx", neckhead="nanotrack_head_sim.onnx"
    ),
    "OpenCV Vit": build_opencv_factory(
        "TrackerVit", net="object_tracking_vittrack_2023sep_int8bq.onnx"
    ),
}


def score_presets(data: Path) -> Iterator[Record]:
    """The lost flags and the calibration are from confidence models fitted on other videos."""
    sets = accuracy.load_sets(data, accuracy.ALL_SETS)
    crowd_set, targets = {"crowd": sets.pop("crowd")}, [*chain(*sets.values())]
    crowd_start, targets = len(targets), targets + crowd_set["crowd"]
    runs = accuracy.run_targets(targets, accuracy.PRESET_FACTORIES)
    supervised = accuracy.score_supervised(data, accuracy.PRESET_FACTORIES)
    folds = calibration.split_videos(targets)
    for name, samples in calibration.collect_samples(targets, runs).items():
        is_real = ~samples.is_simulated
        min_contrast = get_min_contrast(tgmcf.PRESETS[name])
        confidences = calibration.predict_held_out(samples, folds, min_contrast)[is_real]
        ious, is_crowd = samples.ious[is_real], samples.target_indices[is_real] >= crowd_start
        lost = confidences < tgmcf.PRESETS[name].lost_below
        yield {
            "name": name,
            **accuracy.summarize_sets(name, sets, runs[:crowd_start]),
            **accuracy.summarize_flags(ious[~is_crowd], lost[~is_crowd]),
            **calibration.summarize_calibration(confidences, ious),
            **supervised[name],
        }
        yield {
            "name": f"Crowd, {name}",
            **accuracy.summarize_sets(name, crowd_set, runs[crowd_start:]),
            **accuracy.summarize_flags(ious[is_crowd], lost[is_crowd]),
        }


def score_baselines(data: Path) -> list[Record]:
    return accuracy.score_trackers(data, BASELINE_FACTORIES | {"The network alone": NetworkAlone})


def score_crowd_baselines(data: Path) -> list[Record]:
    factories = {name: BASELINE_FACTORIES[name] for name in tables.CROWD_BASELINE_NAMES}
    return accuracy.score_crowd(data, factories)


def measure_speed(data: Path) -> Iterator[Record]:
    """Time one pass of all trackers over OTB and the wide set, in a single process."""
    factories = accuracy.PRESET_FACTORIES | BASELINE_FACTORIES
    runs = [
        {name: run for name, [run] in accuracy.run_one_pass(target, factories, 1).items()}
        for target in chain(*accuracy.load_sets(data, tables.SET_NAMES).values())
    ]

    def compute_fps(name: str, frames: int | None = None) -> float:
        return 1 / np.hstack([each[name].seconds[:frames] for each in runs]).mean()

    yield from ({"name": f"Speed of {name}", "fps": round(compute_fps(name))} for name in factories)
    for name, baseline, frames, target in (
        ("tgmcf", "OpenCV MOSSE", FRAMES_BEFORE_FAILURE, 2),
        ("tgmcf", "OpenCV KCF", FRAMES_BEFORE_FAILURE, 5),
        ("tgmcf-plus", "OpenCV CSRT", None, 15),
        ("tgmcf-plus", "OpenCV Nano", None, 15),
        ("tgmcf-net", "OpenCV Nano", None, 2),
    ):
        speed = compute_fps(name, frames) / compute_fps(baseline, frames)
        yield build_record(f"Speed of {name} against {baseline}", speed, "times", least=target)
    for name in ("kcf", "tgmcf", "tgmcf-plus"):
        # kcf's cost follows the target's size, so each frame is compared within its own target.
        relative = np.hstack([each[name].seconds / np.median(each[name].seconds) for each in runs])
        percentile = np.percentile(relative, 99)
        yield build_record(
            f"99th-percentile frame of {name} against the median", percentile, "times", most=4
        )


def score_published(data: Path) -> Iterator[Record]:
    """Score the result files of other trackers' authors."""
    comparison = compare(Dataset(data / "otb"), [data / "published/otb"])
    for label, score in comparison.scores().items():
        results = comparison.get_results(label)
        aucs = {name: round(results[name].score.auc, 4) for name in comparison.common_names}
        record = {"name": label, "otb": aucs, "precision": round(score.precision, 4)}
        yield record | vot.score_published(data, label)


def score_paper_variants(data: Path) -> Iterator[Record]:
    """Other interpretations of the paper, and its sweep of one setting at a time on Tiger2."""
    paper = partial(build_preset_factory, "tgmcf")
    factories = {
        "one filter": paper(**ONE_FILTER),
        "η = 0.01": paper(learning_rate=0.01),
        "η = 0.04": paper(learning_rate=0.04),
        "Eq. 8 blends the coefficients too": paper(blend_coefficients=True),
        "Eq. 8 without the parent's frames": paper(replay_parent=False),
        "x = 4 in Eq. 4": paper(top_values=4),
        "Ties to the higher edge score": paper(ties="edge"),
    }
    yield from accuracy.score_trackers(data, factories)
    [tiger], ious = load_targets(data / "otb", ["Tiger2"]), {}
    for point in parse_points("tgmcf", (), PAPER_VARIATIONS):
        iou = evaluate(tiger, point.tracker.create).aor
        ious.setdefault(point.setting, {})[point.value] = round(iou, 4)
    yield {"name": "Sweep on Tiger2", "overlaps": ious}


def score_ablations(data: Path) -> list[Record]:
    plus = partial(build_preset_factory, "tgmcf-plus")
    # A single node's reliability can only fall, so it does best without the uncertain state.
    one_node = partial(plus, max_nodes=1, even_trust=0.001)
    factories = {
        "All components": plus(),
        **{f"One node, μ = {pull}": one_node(parent_pull=pull) for pull in (1, 2, 4)},
        "No association": plus(**{"association.enabled": False}),
        "No re-detection": plus(**{"redetection.enabled": False}),
        "No uncertain state": plus(recovery=False),
        "No color model": plus(colour_weight=0),
        "No momentum": plus(momentum=0),
        "No rotation": plus(rotation=False),
        "Fixed size": plus(size="fixed"),
    }
    return accuracy.score_trackers(data, factories)
