"""tgmcf-net. These need the model files; see CONTRIBUTING.md."""

import os
import pickle

import cv2
import numpy as np
import pytest

import tgmcf
from tgmcf import models
from tgmcf.adapters.specification import parse_tracker
from tgmcf.components.siamese.nanotrack import NanoTrack, NanoTrackParameters
from tgmcf.data import DEMO_BOX, DEMO_CLIP
from tgmcf.evaluation.metrics import overlap
from tgmcf.evaluation.provenance import build_metadata, find_difference
from tgmcf.intensity import IntensityMapping
from tgmcf.intermediates import FrameContext
from tgmcf.io.sources import open_source
from tgmcf.synthetic import generate_frames, generate_texture
from tgmcf.visualization import canvas
from tgmcf.visualization.renderer import Renderer
from tgmcf.window import Pose

parametrize_seed = pytest.mark.parametrize("seed", range(3))


def draw_ellipse_frame(box, seed):
    """Return a frame with a textured ellipse in `box`, on a smooth background."""
    frame, (x, y, width, height) = generate_texture(320, 240, 80, seed, (120, 130, 110)), box
    mask = np.zeros((240, 320), np.uint8)
    cv2.ellipse(mask, ((x + width / 2, y + height / 2), (width, height), 0), 1, cv2.FILLED)
    frame[mask > 0] = generate_texture(320, 240, 6, 7 + seed + int(7 * width), (40, 60, 200))[
        mask > 0
    ]
    return frame


def collect_views(frames, box):
    tracker = tgmcf.create("tgmcf-net")
    tracker.init(frames[0], box)
    return [(tracker.update(frame), tracker.inspect())[1] for frame in frames[1:]]


def test_template_session_matches_opencv_on_the_unmodified_file():
    name, pixels = (
        "nanotrack_backbone.onnx",
        np.random.default_rng(0).uniform(0, 255, (1, 3, 127, 127)),
    )
    content = models.read_model_file(name, os.environ["TGMCF_MODELS"])
    other = cv2.dnn.readNetFromONNX(np.frombuffer(content, np.uint8))
    other.setInput(np.float32(pixels))
    [actual] = models.get_sessions().template.run(None, {"input": np.float32(pixels)})
    np.testing.assert_allclose(actual, other.forward(), atol=1e-2)


@pytest.mark.parametrize("move", [(0, 0), (22, -9), (-17, 25)])
def test_best_candidate_is_at_a_known_shift(move):
    first, moved = (130, 90, 50, 60), (130 + move[0], 90 + move[1], 50, 60)
    pose = Pose.from_box(tgmcf.Box(*first))
    frames = [
        FrameContext(0, draw_ellipse_frame(box, 0), IntensityMapping(), pose)
        for box in (first, moved)
    ]
    candidates = NanoTrack(NanoTrackParameters(), frames[0], pose).run_inference(frames[1], pose)
    best = candidates.scores.argmax()
    assert overlap(Pose(*candidates.centers[:, best], *candidates.sizes[:, best]).box, moved) > 0.8


@parametrize_seed
def test_network_tracks_a_deformation_that_the_tree_does_not(run_tracker, seed):
    widths = np.linspace(30, 100, 24)
    boxes = np.column_stack([160 - widths / 2, 55 + widths / 2, widths, 130 - widths])
    frames = [draw_ellipse_frame(box, seed) for box in boxes]
    final_boxes = [
        run_tracker(name, frames, boxes[0])[-1, :4] for name in ("tgmcf-net", "tgmcf-plus")
    ]
    with_network, without = overlap(final_boxes, boxes[-1])
    assert without < 0.5 < with_network


def test_inference_rate_is_low_while_confident_and_high_while_uncertain():
    boxes = [(100 + i, 90, 40, 40) for i in range(60)]
    frames = generate_frames(boxes[:50]) + [draw_ellipse_frame(box, 0) for box in boxes[50:]]
    has_inference = [bool(view.network) for view in collect_views(frames, boxes[0])]
    assert 5 <= sum(has_inference[:49]) <= 20 and sum(has_inference[49:]) >= 7


def test_template_is_updated_only_from_reliable_frames():
    boxes = [(100 + i, 90, 40, 40) for i in range(60)]
    tracker, templates = tgmcf.create("tgmcf-net"), []
    first, *frames = generate_frames(boxes[:40]) + [np.zeros((240, 320, 3), np.uint8)] * 20
    tracker.init(first, boxes[0])
    network = tracker._pipeline.siamese_fusion._network
    for frame in frames:
        tracker.update(frame)
        templates.append(network._template)
    assert abs(templates[38] - network._initial_template).max() > 0.01
    assert np.array_equal(templates[38], templates[-1])
    for _ in range(99):
        network.update_template(network._initial_template + 1)
    np.testing.assert_allclose(network._template - network._initial_template, 0.2, atol=1e-3)


def test_demo_target_is_tracked_and_the_network_box_is_drawn():
    frames = list(open_source(DEMO_CLIP))
    views, renderer = collect_views(frames, DEMO_BOX), Renderer("tgmcf-net")
    tree_only = tgmcf.create("tgmcf")
    tree_only.init(frames[0], DEMO_BOX)
    *_, last = map(tree_only.update, frames[1:])
    assert overlap(views[-1].estimate.box, last.box) > 0.4
    for index, view in enumerate(views[:11], 1):
        image = renderer.draw(index, frames[index], {0: view.estimate}, (0, view))[:432, :768]
        assert ((image == canvas.BLUE).all(axis=2).sum() > 100) == bool(view.network)


def test_pickle_has_no_weights_and_continues_identically(curved_path_sequence):
    (first, *frames), boxes = curved_path_sequence
    tracker = tgmcf.create("tgmcf-net")
    tracker.init(first, boxes[0])
    tracker.update(frames[0])
    pickled = pickle.dumps(tracker)
    assert b"onnx" not in pickled
    assert list(map(pickle.loads(pickled).update, frames)) == list(map(tracker.update, frames))


def test_unpickling_without_the_model_raises_an_error(curved_path_sequence, monkeypatch, tmp_path):
    tracker = tgmcf.create("tgmcf-net")
    tracker.init(curved_path_sequence[0][0], curved_path_sequence[1][0])
    monkeypatch.setenv("TGMCF_MODELS", str(tmp_path))
    with pytest.raises(tgmcf.InputError, match="cannot be read"):
        pickle.loads(pickle.dumps(tracker))


def test_results_record_the_model():
    record = build_metadata(parse_tracker("tgmcf-net"))
    assert record["model"]["nanotrack_head.onnx"].startswith("75357903be3f")
    assert "model" in find_difference(record, record | {"model": {}})
