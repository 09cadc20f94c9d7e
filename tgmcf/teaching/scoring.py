"""The lessons' small benchmark: OTB where it is present, synthetic clips otherwise."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

import tgmcf
from otb_wrapper.boxes import from_otb, to_otb
from otb_wrapper.dataset import Target, load_targets
from otb_wrapper.metrics import Score, mean_score, score
from otb_wrapper.protocols import plan_runs
from tgmcf.data import measurements
from tgmcf.evaluation.layouts import OTB_GROUND_TRUTH_FILE
from tgmcf.evaluation.runs import Track, track_runs
from tgmcf.teaching.chooser import Choice, saved_choice
from tgmcf.teaching.clips import MIN_FRAME_COUNT, Clip, find_otb_dataset, load_clip, parse_path
from tgmcf.teaching.images import encode_image
from tgmcf.teaching.recording import ONE_FILTER, record_run
from tgmcf.teaching.synthetic_clips import make_annotated_clips
from tgmcf.types import Box, FloatArray
from tgmcf.visualization.canvas import convert_to_displayable

TRACKERS = {
    "kcf": partial(tgmcf.create, "kcf"),
    "one filter": partial(tgmcf.create, "tgmcf", **ONE_FILTER),
    "tgmcf": partial(tgmcf.create, "tgmcf"),
    "tgmcf-plus": partial(tgmcf.create, "tgmcf-plus"),
}
COMPARISONS = ("tgmcf", "one filter"), ("tgmcf", "kcf"), ("tgmcf-plus", "tgmcf")
_PREFERRED_TARGETS = ("Coke", "Tiger2", "Jogging-1")
_MAX_TARGET_COUNT = 3
_REAL_FRAME_COUNT = 200


@dataclass(frozen=True, eq=False)
class Results:
    """`tracks[tracker][target]` holds the runs of each tracker on each target."""

    targets: Sequence[Target]
    protocol: str
    tracks: Mapping[Any, Mapping[str, list[Track]]]

    def compute_score(self, tracker: Any, target: Target | None = None) -> Score:
        """Return a tracker's score on one target, or its mean over all."""
        runs = self.tracks[tracker]
        return mean_score(
            score(each, [track.boxes for track in runs[each.name]], self.protocol)
            for each in ([target] if target else self.targets)
        )

    def get_boxes(self, tracker: Any, target: Target, run: int = 0) -> FloatArray:
        """Return the 0-based boxes of one run."""
        return from_otb(self.tracks[tracker][target.name][run].boxes)


def get_measured_gains(tracker: str, baseline: str, group: str = "") -> dict[str, float]:
    """Return the measured gain in points of AUC on each target of "otb", "wide" or both."""
    records, groups = measurements(), [group] if group else ["otb", "wide"]
    tracker_scores, baseline_scores = records[tracker], records[baseline]
    return {
        target: 100 * (auc - baseline_scores[key][target])
        for key in groups
        for target, auc in tracker_scores[key].items()
    }


def get_ground_truth(target: Target) -> FloatArray:
    """Return the 0-based ground truth, from the start frame of one-pass evaluation."""
    return from_otb(target.truth[target.get_start_rows()[0] :])


def load_target_clip(target: Target, frames: int = 400) -> Clip:
    """Return the first `frames` frames of one-pass evaluation."""
    stream = islice(target.frames(target.get_start_rows()[0]), frames)
    return Clip(
        target.name,
        [convert_to_displayable(frame) for frame in stream],
        Box(*get_ground_truth(target)[0]),
    )


def run_trackers(
    targets: Sequence[Target], trackers: Mapping[Any, Any], protocol: str = "ope"
) -> Results:
    """Run each of `trackers`, a mapping from names to factories, on every target."""
    tracks: dict[Any, dict[str, list[Track]]] = {name: {} for name in trackers}
    for target in targets:
        tracker_runs = track_runs(target.frames, trackers.values(), plan_runs(target, protocol))
        for name, runs in zip(trackers, tracker_runs, strict=True):
            tracks[name][target.name] = runs
    return Results(targets, protocol, tracks)


def load_benchmark_targets(clip: Clip) -> list[Target]:
    """Return the OTB targets of `find_otb_targets`, or else synthetic ones, and print which."""
    if targets := find_otb_targets(clip):
        print(f"Ground truth: your OTB sequences {', '.join(each.name for each in targets)}.")
        return targets
    targets = load_targets(_write_synthetic_dataset().name)
    names = ", ".join(target.name for target in targets)
    print(f"Ground truth: synthetic clips ({names}), since no OTB sequence was found.")
    return targets


def load_real_clips(clip: Clip) -> list[tuple[Clip, FloatArray]]:
    """Return real video with a reference box for each frame, and print which.

    That is the start of each OTB target with its ground truth, or else the bundled clip with the
    track of `tgmcf`, which the tests verify.
    """
    if targets := find_otb_targets(clip):
        clips = [load_target_clip(target, _REAL_FRAME_COUNT) for target in targets]
        names = ", ".join(target.name for target in targets)
        print(f"Real video: up to {_REAL_FRAME_COUNT} frames of {names}, with OTB's ground truth.")
        pairs = zip(clips, targets, strict=True)
        return [(each, get_ground_truth(target)[: len(each)]) for each, target in pairs]
    bundled = load_clip()
    print("Real video: the bundled clip, with the track of tgmcf in place of ground truth.")
    return [(bundled, record_run(bundled).boxes)]


def find_otb_targets(clip: Clip) -> list[Target]:
    """Return up to three OTB targets of the saved choice, starting with `clip` if it is one."""
    try:
        choice = saved_choice()
    except tgmcf.InputError:  # The chooser has reported it.
        choice = Choice()
    directories = [parse_path(text) for text in (choice.video, choice.data_directory) if text]
    targets: dict[str, Target] = {}
    for dataset in filter(None, map(find_otb_dataset, directories)):
        preferred = [name for name in (clip.name, *_PREFERRED_TARGETS) if name in dataset.names]
        for name in preferred + dataset.names:
            if (
                len(targets) < _MAX_TARGET_COUNT
                and name not in targets
                and dataset[name].image_count
            ):
                targets[name] = dataset[name]
    return list(targets.values())


@cache
def _write_synthetic_dataset() -> tempfile.TemporaryDirectory[str]:
    """Write synthetic clips in OTB's layout. The cache keeps the directory until Python exits."""
    bundled = load_clip(frames=MIN_FRAME_COUNT)
    left, width, height = 60, 440, 290
    box = bundled.box._replace(x=bundled.box.x - left)
    scene = Clip(bundled.name, [bundled.frames[0][:height, left : left + width].copy()], box)
    root = tempfile.TemporaryDirectory(prefix="tgmcf-lesson-")
    for name, (clip, ground_truth) in make_annotated_clips(scene).items():
        directory = Path(root.name, name, "img")
        directory.mkdir(parents=True)
        np.savetxt(directory.with_name(OTB_GROUND_TRUTH_FILE), to_otb(ground_truth), "%.3f", ",")
        for number, frame in enumerate(clip.frames, start=1):
            (directory / f"{number:04}.jpg").write_bytes(encode_image(frame))
    return root
