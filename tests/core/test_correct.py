import pickle

import cv2
import numpy as np
import pytest

import tgmcf
from tgmcf.evaluation.metrics import overlap
from tgmcf.synthetic import generate_frames

BOXES = [(60 + 2 * step, 80 + step, 40, 40) for step in range(70)]
# A brightness flicker makes consecutive frames distinguishable.
FRAMES = [cv2.add(frame, (step % 2,) * 3) for step, frame in enumerate(generate_frames(BOXES))]


def make_drifted_tracker(name, frames=30, **settings):
    """Return a tracker that has tracked a background region."""
    tracker = tgmcf.create(name, **settings)
    tracker.init(FRAMES[0], (220, 20, 30, 50))
    for frame in FRAMES[1:frames]:
        tracker.update(frame)
    return tracker


@pytest.mark.parametrize("name", tgmcf.PRESETS)
@pytest.mark.parametrize("index", [29, 30], ids=["last", "next"])
def test_correction_is_tracked_with_reliability_one(name, index):
    tracker = make_drifted_tracker(name)
    before = tracker.inspect().nodes
    assert tracker.correct(FRAMES[index], BOXES[index]) == (BOXES[index], 1, False)
    view = tracker.inspect()
    *kept, new = view.nodes
    assert (view.frame_index, new.frames, new.reliability, new.given) == (index, (index,), 1, True)
    assert len({node.id for node in before} - {node.id for node in kept}) <= 1
    assert all(node.reliability < 0.4 for node in kept if not node.given)

    tracker = pickle.loads(pickle.dumps(tracker))
    later = [tracker.update(frame) for frame in FRAMES[index + 1 :]]
    assert overlap([each.box for each in later], BOXES[index + 1 :]).min() > 0.6
    assert not any(each.lost for each in later)


@pytest.mark.parametrize("frames", [3, 30])
def test_plus_keeps_its_root_and_the_latest_correction(frames):
    tracker = make_drifted_tracker("tgmcf-plus", frames, max_nodes=3)
    tracker.correct(FRAMES[frames], BOXES[frames])
    for frame in FRAMES[frames + 1 :]:
        tracker.update(frame)
        nodes = tracker.inspect().nodes
        assert [node.frames for node in nodes if node.given] == [(0,), (frames,)]
        assert len(nodes) <= 3


@pytest.mark.parametrize("seed", range(6))
def test_ancestor_id_is_the_nearest_active_ancestor(seed):
    rng, parents = np.random.default_rng(seed), {0: None}
    tracker = tgmcf.create(["tgmcf", "tgmcf-plus"][seed % 2], max_nodes=int(rng.integers(1, 6)))
    tracker.init(FRAMES[0], BOXES[0])
    for frame, box in zip(FRAMES[1:], BOXES[1:], strict=True):
        tracker.correct(frame, box) if rng.random() < 0.1 else tracker.update(frame)
        nodes = tracker.inspect().nodes
        parents |= {node.id: node.parent_id for node in nodes}
        for node in nodes:
            ancestor_id = node.parent_id
            while ancestor_id is not None and ancestor_id not in [each.id for each in nodes]:
                ancestor_id = parents[ancestor_id]
            assert node.ancestor_id == ancestor_id


def test_rejected_correction_leaves_the_state_unchanged():
    one, other = make_drifted_tracker("tgmcf-plus"), make_drifted_tracker("tgmcf-plus")
    for frame, box in [(FRAMES[30], (900, 1, 9, 9)), (FRAMES[30][:99], BOXES[30])]:
        with pytest.raises(tgmcf.InputError):
            one.correct(frame, box)
    assert one.update(FRAMES[30]) == other.update(FRAMES[30])
    with pytest.raises(tgmcf.InputError, match="before init"):
        tgmcf.create("kcf").correct(FRAMES[0], BOXES[0])


def test_opencv_interface_returns_a_flag_and_an_integer_box():
    frames = generate_frames(BOXES[:30], hidden=range(20, 30))
    tracker = tgmcf.create_opencv("tgmcf-plus")
    assert tracker.init(frames[0], BOXES[0])
    outputs = [tracker.update(frame) for frame in frames[1:]]
    ok, box = outputs[15]
    assert ok is True and outputs[-1][0] is False
    assert [type(side) for side in box] == [int] * 4 and box == pytest.approx(BOXES[16], abs=2)
    cv2.rectangle(frames[0].copy(), box, (0, 255, 0))


def test_examples_of_the_api_page_run(python_blocks):
    names = {}
    for block in python_blocks("api.md"):
        exec(block, names)
    assert names["ok"] and abs(names["x"] - names["DEMO_BOX"].x) < 9

    jump_boxes = [(20, 20, 30, 30)] * 20 + [(270, 190, 30, 30)] * 9
    *_, last = names["follow"](
        iter(generate_frames(jump_boxes)), jump_boxes[0], lambda frame: jump_boxes[-1]
    )
    assert overlap(last.box, jump_boxes[-1]) > 0.8
