"""The lessons' main claims are robust to half a pixel of jitter in the initial box."""

import dataclasses
import runpy
from pathlib import Path

import numpy as np
import pytest

from tests.teaching.claims import measure_displacement, measure_fusion_offset
from tgmcf import Box
from tgmcf.teaching import (
    ONE_FILTER,
    animations,
    load_clip,
    record_run,
    synthetic_clips,
    templates,
)


@pytest.fixture(scope="module")
def jittered_clips():
    clip = load_clip()
    offsets = np.random.default_rng(0).uniform(-0.5, 0.5, (20, 4))
    return [dataclasses.replace(clip, box=Box(*(clip.box + offset))) for offset in offsets]


def assert_robust(evaluate_claims, jittered_clips):
    """The target is 95%. The bound of 16 in 20 allows for sampling error."""
    results = [evaluate_claims(clip) for clip in jittered_clips]
    counts = {claim: sum(each[claim] for each in results) for claim in results[0]}
    assert min(counts.values()) >= 16, counts


def test_signpost_occlusion_claims(jittered_clips):
    def evaluate_claims(clip):
        tree, drifting = record_run(clip), record_run(clip, **ONE_FILTER, learning_rate=0.1)
        unfiltered, lowest = record_run(clip, threshold=0), tree.views[tree.lowest_peak_frame]
        rejected = [view.frame_index for view in tree.decisions if not view.decision.accepted]
        return {
            "the tree tracks the man": measure_displacement(tree) > 350,
            "at η = 0.1 too": measure_displacement(record_run(clip, learning_rate=0.1)) > 350,
            "one filter drifts": measure_displacement(drifting) < 250,
            "and its peak rises": drifting.peaks[45:60].mean() > drifting.peaks[5:25].max(),
            "beyond 1": drifting.peaks.max() > 1.01,
            "η = 1 drifts": measure_displacement(record_run(clip, **ONE_FILTER, learning_rate=1))
            < 150,
            "the lowest peak is at the sign": 29 <= tree.lowest_peak_frame <= 38,
            "its frameset is rejected": 36 in rejected,
            "or has no descendant": templates.compute_frame_weights(
                unfiltered, max(unfiltered.nodes)
            )[34]
            == 0,
            "peaks decide there": (lowest.peaks < [n.reliability for n in lowest.voters]).all(),
        }

    assert_robust(evaluate_claims, jittered_clips)


def test_learning_rate_tradeoff_claims(jittered_clips):
    def evaluate_claims(clip):
        occlusion, rotation = (
            synthetic_clips.make_occlusion_clip(clip),
            synthetic_clips.make_rotation_clip(clip),
        )

        def measure_error(test_clip, rate):
            return measure_displacement(record_run(test_clip, **ONE_FILTER, learning_rate=rate))

        return {
            "a low rate ignores the occluder": measure_error(occlusion, 0) < 10,
            "a high rate follows the occluder": measure_error(occlusion, 0.2) > 25,
            "a low rate fails under rotation": measure_error(rotation, 0) > 15,
            "a high rate tracks the rotation": measure_error(rotation, 0.2) < 10,
        }

    assert_robust(evaluate_claims, jittered_clips)


def test_separation_claims(jittered_clips):
    def evaluate_claims(clip):
        run = record_run(
            synthetic_clips.make_separation_clip(clip, 13, 29), threshold=0, learning_rate=0.3
        )
        peaks = run.views[29].peaks

        def measure_offset(use_reliability):
            return abs(
                measure_fusion_offset(
                    animations.animate_fusion(run, [True] * 7, use_reliability), 29
                )
            )

        return {
            "the occluder's nodes have higher peaks": peaks[3:].mean() > peaks[:3].mean(),
            "the box follows the man": run.boxes[29, 0] < clip.box.x - 7,
            "only by reliability": measure_offset(True) < 0.1 and measure_offset(False) > 10,
        }

    assert_robust(evaluate_claims, jittered_clips)


def test_failure_detection_claims(jittered_clips, build):
    cells = build.read_source(build.SOURCES[8]).cells
    source = next(cell.source for cell in cells if "class MosseFilter" in cell.source)
    preamble = "from numpy.fft import fft2\nimport numpy as np\nfrom tgmcf.teaching import *\n"
    stubs = "compute_terms = compute_response = lambda *_: None\n"
    Path("lesson.py").write_text(preamble + stubs + source.split("tgmcf.check_part")[0])
    filter_class = runpy.run_path("lesson.py")["MosseFilter"]

    def evaluate_claims(clip):
        run = record_run(
            synthetic_clips.make_drift_clip(clip, 13, 25), filter=filter_class(0.3), threshold=0
        )
        last = run.views[-1]
        return {
            "the box follows the occluder": measure_displacement(run) > 70,
            "the peak recovers": run.peaks[-1] > 0.55,
            "but stays below 0.8": run.peaks[13:].max() < 0.8 < run.peaks[:13].min(),
            "the reliability does not": max(node.reliability for node in last.voters) < 0.35,
        }

    assert_robust(evaluate_claims, jittered_clips)
