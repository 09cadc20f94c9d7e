import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tgmcf
from tgmcf.evaluation.metrics import center_error
from tgmcf.synthetic import generate_frames


def test_known_path_is_tracked(name, run_tracker, curved_path_sequence):
    frames, boxes = curved_path_sequence
    track = run_tracker(name, frames, boxes[0])
    assert center_error(track[:, :4], boxes).max() < (4 if name == "kcf" else 2)
    assert not track[:, 5].any()


@pytest.mark.parametrize("name", ["kcf", "tgmcf"])
def test_kcf_and_tgmcf_keep_the_box_size(name, run_tracker, curved_path_sequence):
    assert (
        run_tracker(name, curved_path_sequence[0], curved_path_sequence[1][0])[:, 2:4] == 40
    ).all()


@pytest.mark.parametrize("change", [(4, 0, 0, 0), (0, -4, 0, 0), (2, 2, -4, -4), (-2, -2, 4, 4)])
def test_small_initial_error_stays_small(name, run_tracker, curved_path_sequence, change):
    frames, boxes = curved_path_sequence
    assert center_error(run_tracker(name, frames, boxes[0] + change)[-1, :4], boxes[-1]) < 8


def test_init_resets_all_state(name, run_tracker, curved_path_sequence):
    frames, boxes = curved_path_sequence
    tracker = tgmcf.create(name)
    other = generate_frames([(20, 20, 70, 30)] * 9, size=(200, 150), hidden=range(5, 9), seed=1)
    tracker.init(other[0], (20, 20, 70, 30))
    for frame in other:
        tracker.update(frame)
    tracker.init(frames[0], boxes[0])
    repeated = [tracker.update(frame).box for frame in frames[1:]]
    np.testing.assert_array_equal(repeated, run_tracker(name, frames, boxes[0])[1:, :4])


def test_concurrent_trackers_are_independent(name, run_tracker, curved_path_sequence):
    frames, boxes = curved_path_sequence
    with ThreadPoolExecutor(4) as pool:
        tracks = list(pool.map(lambda _: run_tracker(name, frames, boxes[0]), range(4)))
    np.testing.assert_array_equal(tracks, [run_tracker(name, frames, boxes[0])] * 4)


@pytest.mark.parametrize("seed", range(3))
def test_removed_target_is_lost_within_five_frames_and_never_before(name, run_tracker, seed):
    boxes = [(110 + i if i < 30 else -500, 80, 40, 40) for i in range(35)]
    lost = run_tracker(name, generate_frames(boxes, seed=seed), boxes[0])[:, 5]
    assert not lost[:30].any()
    assert lost[30:].any()


def test_occluded_frameset_is_rejected():
    boxes = [(110 + i, 80, 40, 40) for i in range(25)]
    frames, tracker = generate_frames(boxes, hidden=range(17, 25)), tgmcf.create("tgmcf")
    tracker.init(frames[0], boxes[0])
    accepted = {}
    for frame in frames[1:]:
        tracker.update(frame)
        if (view := tracker.inspect()).decision:
            accepted[view.frame_index] = view.decision.accepted
    assert accepted == {4: True, 8: True, 12: True, 16: True, 20: False, 24: False}
    assert [node.frame_index for node in view.nodes] == [0, 4, 8, 12, 16]


@pytest.mark.parametrize("seed", range(6))
def test_plus_tracks_a_doubling_and_halving_of_scale(run_tracker, seed):
    sides = np.concatenate([np.linspace(40, 80, 70), np.linspace(80, 40, 70)])
    boxes = np.column_stack([160 - sides / 2, 120 - sides / 2, sides, sides])
    track = run_tracker("tgmcf-plus", generate_frames(boxes, seed=seed), boxes[0])
    np.testing.assert_allclose(track[:, 2:4], boxes[:, 2:], rtol=0.15)


def test_evicted_nodes_are_freed(name, curved_path_sequence):
    frames, boxes = curved_path_sequence
    tracker = tgmcf.create(name, max_nodes=2, frames_per_node=2, node_spacing=0, keep_root=False)
    tracker.init(frames[0], boxes[0])
    root = weakref.ref(tracker._pipeline.tree.nodes[0].frameset.samples[0])
    for frame in frames[1:12]:
        tracker.update(frame)
    gc.collect()
    assert root() is None
