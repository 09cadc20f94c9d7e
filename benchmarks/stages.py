"""Where a frame's time goes: the stages of `update` on the first frames of each OTB target."""

import pkgutil
import re
import time
import timeit
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any
from unittest import mock

import cv2
import numpy as np

import tgmcf
from benchmarks import ROOT, Record, build_record
from benchmarks.timing import time_updates
from otb_wrapper.boxes import from_otb
from otb_wrapper.dataset import load_targets
from tgmcf.features.hog import convert_to_gray, fhog
from tgmcf.filters.fourier import fft, inverse_fft
from tgmcf.types import Frame

FRAMES = 100
GUIDE = ROOT / "docs/extending.md"
STAGES = {
    "tgmcf.localization.extract_patch": "crop",
    "tgmcf.features.reduced.ReducedFeatures.extract": "features",
    "tgmcf.components.scale_estimator.ScaleEstimator.estimate_pose": "size",
}


def measure(data: Path) -> Iterator[Record]:
    spent: dict[str, Counter[str]] = {name: Counter() for name in ("tgmcf", "tgmcf-plus")}
    updates, added = 0, {"Mosse": 0.0, "QuickMosse": 0.0}
    cv2.setNumThreads(1)
    for target in load_targets(data / "otb"):
        frames, box = list(islice(target.frames(), FRAMES)), from_otb(target.truth[0])
        updates += len(frames) - 1
        for name, seconds in spent.items():
            tracker = tgmcf.create(name)
            tracker.warm_up()
            seconds["all"] += sum(time_updates(tracker, frames, box))
            tracker.init(frames[0], box)
            with ExitStack() as stack:
                for path, stage in STAGES.items():
                    timed = _timed(pkgutil.resolve_name(path), seconds, stage)
                    stack.enter_context(mock.patch(path, timed))
                for frame in frames[1:]:
                    tracker.update(frame)
            if tracker.settings.filter == "kernel":
                seconds["features"] += _hog_seconds(tracker) * (len(frames) - 1)
            seconds["transforms"] += _transform_seconds(tracker) * (len(frames) - 1)
        for name in added:
            added[name] += _added_to_own_parts(name, frames, box)
    for name, seconds in spent.items():
        for stage, total in seconds.items():
            yield build_record(f"A frame of {name}: {stage}", 1e6 * total / updates, "µs")
    for name, total in added.items():
        what = f"What the loop adds to the NumPy parts of extending.md, {name}"
        yield build_record(what, 1e6 * total / updates, "µs", most=100)


def _added_to_own_parts(filter_name: str, frames: list[Frame], box: Any) -> float:
    guide: dict[str, Any] = {}
    exec(
        "".join(re.findall(r"```python\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL)[:2]), guide
    )
    seconds: Counter[str] = Counter()
    for part in guide["Mosse"], guide["QuickMosse"], guide["ColourAndEdges"]:
        for name in vars(part).keys() & {"transform", "respond", "train", "recentre", "extract"}:
            setattr(part, name, _timed(getattr(part, name), seconds, "parts"))
    tracker = tgmcf.create("tgmcf", filter=guide[filter_name](), features=guide["ColourAndEdges"]())
    tracker.init(frames[0], box)
    seconds.clear()
    for frame in frames[1:]:
        _timed(tracker.update, seconds, "all")(frame)
    return seconds["all"] - seconds["parts"]


def _timed(function: Callable[..., Any], seconds: Counter[str], stage: str) -> Callable[..., Any]:
    def run(*arguments: Any) -> Any:
        start = time.perf_counter()
        result = function(*arguments)
        seconds[stage] += time.perf_counter() - start
        return result

    return run


def _best(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=5, repeat=5)) / 5


def _hog_seconds(tracker: Any) -> float:
    patch = tracker.inspect().patch.copy()
    return _best(lambda: fhog(convert_to_gray(patch), True))


def _transform_seconds(tracker: Any) -> float:
    """Transforms run inside compiled code, so a frame's share of them is repeated out here."""
    view, settings = tracker.inspect(), tracker.settings
    features = np.ascontiguousarray(view.features.transpose(2, 0, 1))
    columns, responses = features.shape[2], view.responses.copy()

    def forward_and_back(maps: Any) -> tuple[float, float]:
        spectra = fft(maps)
        return _best(lambda: fft(maps)), _best(lambda: inverse_fft(spectra, columns))

    sample, sample_back = forward_and_back(features)
    nodes, nodes_back = forward_and_back(responses)
    if settings.filter == "constrained":
        return sample + nodes_back + (sample + sample_back) / settings.frames_per_node
    return (
        sample
        + nodes
        + 2 * nodes_back
        + sum(forward_and_back(responses[:1])) / settings.frames_per_node
    )
