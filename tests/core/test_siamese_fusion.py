"""The fusion's decisions, with a fake network that needs no model files."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.distance import cosine

import tgmcf
from tgmcf import presets, tracker
from tgmcf.components.association import AssociationParameters, Associator
from tgmcf.components.motion_model import MotionModel, MotionParameters
from tgmcf.components.siamese.fusion import SiameseFusion
from tgmcf.components.siamese.nanotrack import CENTER_INDEX, Candidates, compute_similarities
from tgmcf.components.siamese.parameters import SiameseParameters
from tgmcf.components.siamese.ranking import select_detection
from tgmcf.components.tracks import Tracks
from tgmcf.evaluation.metrics import overlap
from tgmcf.intermediates import FrameContext, PoseSource
from tgmcf.synthetic import generate_frames, generate_texture
from tgmcf.window import Pose

TREE_POSE, DISTANT_POSE = Pose(100, 100, 40, 40), Pose(200, 100, 40, 40)


class FakeNetwork:
    """Every candidate is `pose`, with `score`."""

    def __init__(self, pose=TREE_POSE, score=0.99):
        self.pose, self.score, self.template_update_count = pose, score, 0

    def run_inference(self, frame, pose):
        centers, sizes = np.tile(
            np.reshape(np.float64(self.pose[:4]), (2, 2, 1)), 2 * CENTER_INDEX + 1
        )
        scores = np.full(centers.shape[1], self.score)
        return Candidates(centers, sizes, scores, scores, None, np.ones_like(scores))

    def update_template(self, appearance):
        self.template_update_count += 1


def run_fusion(
    network, is_certain, frame_count=12, source=PoseSource.PEAK, fusion=None, **parameters
):
    """Return the results of frames in which the tree stays at `TREE_POSE`."""
    fusion = fusion or SiameseFusion(
        SiameseParameters(**parameters), network, None, None, TREE_POSE
    )
    frame = FrameContext(0, np.zeros((240, 320, 3)), None, TREE_POSE)
    is_hidden = source is PoseSource.PREDICTED
    selection = SimpleNamespace(
        localization=SimpleNamespace(
            source=source, is_measured=not is_hidden, is_rolled_back=False
        ),
        state=SimpleNamespace(
            is_weak=not is_certain, is_response_flat=False, mean_score=2 if is_certain else 0.3
        ),
        is_occluded=is_hidden,
        tracks=None,
    )
    return [fusion.fuse_estimate(frame, TREE_POSE, selection) for _ in range(frame_count)]


def test_overlapping_boxes_are_interpolated_by_their_disagreement():
    *_, result = run_fusion(FakeNetwork(TREE_POSE._replace(x=110)), True, frame_count=200)
    weight = 1 - (30 / 50) ** 2.3
    assert result.box == pytest.approx((80 + 10 * weight, 80, 40, 40))


def test_certain_tree_wins_a_divergence():
    results = run_fusion(FakeNetwork(DISTANT_POSE), True)
    assert {(result.box, result.relocation) for result in results} == {(TREE_POSE.box, None)}


def test_certain_network_wins_against_a_tree_of_moderate_score():
    *_, result = run_fusion(FakeNetwork(DISTANT_POSE, 0.9999), True, frame_count=3)
    assert result.box == DISTANT_POSE.box


@pytest.mark.parametrize("score", [0.8, 0.99])
def test_network_wins_without_relocation_below_a_certain_score(score):
    results = run_fusion(FakeNetwork(DISTANT_POSE, score), False)
    assert {(result.box, result.relocation) for result in results} == {(DISTANT_POSE.box, None)}


def test_certain_network_relocates_the_tree_in_the_sixth_diverged_frame():
    results = run_fusion(
        FakeNetwork(DISTANT_POSE, 0.9999), False, frame_count=6, min_inference_rate=1
    )
    assert [result.relocation for result in results] == [None] * 5 + [DISTANT_POSE]


def test_unreliable_detection_does_not_move_the_box_of_a_hidden_target():
    results = run_fusion(FakeNetwork(DISTANT_POSE, 0.8), False, source=PoseSource.PREDICTED)
    assert {result.box for result in results} == {TREE_POSE.box}


@pytest.mark.parametrize(("score", "expected"), [(0.99, 5), (0.8, 40)])
def test_inference_count_in_forty_steady_frames(score, expected):
    results = run_fusion(FakeNetwork(score=score), True, frame_count=120)[80:]
    assert sum(result.network_output is not None for result in results) == expected


def test_prediction_errors_raise_the_inference_rate():
    class JitteringNetwork(FakeNetwork):
        def run_inference(self, frame, pose):
            self.pose = self.pose._replace(x=207 - self.pose.x)
            return super().run_inference(frame, pose)

    results = run_fusion(JitteringNetwork(), True, frame_count=80)[40:]
    assert sum(result.network_output is not None for result in results) == 20


@pytest.mark.parametrize(
    ("pose", "score", "is_updated"),
    [(TREE_POSE, 0.99, True), (TREE_POSE, 0.92, False), (DISTANT_POSE, 0.99, False)],
)
def test_template_update_needs_a_reliable_score_and_agreement(pose, score, is_updated):
    network = FakeNetwork(pose, score)
    run_fusion(network, False, frame_count=40, divergence_frames=99)
    # The first inference is judged by the agreement before it, which is 1.
    assert (network.template_update_count > 1) == is_updated


@pytest.mark.parametrize(
    ("similarity", "distractor_x", "expected_x"),
    [(0.8, None, 104), (0.9, None, 95), (0.8, 108, 95)],
)
def test_appearance_and_distractor_tracks_decide_between_equal_scores(
    similarity, distractor_x, expected_x
):
    candidates = FakeNetwork().run_inference(None, None)
    candidates.scores[:], candidates.similarities[:] = 0, 0.8
    for index, x in (CENTER_INDEX - 1, 95), (CENTER_INDEX + 1, 104):
        candidates.centers[0, index], candidates.scores[index] = x, 0.99
    candidates.similarities[CENTER_INDEX - 1] = similarity
    model = MotionModel(MotionParameters())
    associator, distractors = Associator(AssociationParameters(), None, model), ()
    if distractor_x:
        distractors = associator.add_distractor((), TREE_POSE._replace(x=distractor_x - 1))
    tracks = Tracks(None, model.make_initial_state(TREE_POSE.position), distractors)
    detection = select_detection(SiameseParameters(), associator, candidates, TREE_POSE, tracks)
    assert detection.pose.x == expected_x


@pytest.mark.parametrize("seed", range(3))
def test_similarity_is_the_cosine_of_the_row_descriptors(seed):
    features = np.random.default_rng(seed).normal(size=(6, 16, 16))
    similarities = compute_similarities(features[:, 4:12, 4:12], features).reshape(15, 15)
    one, other = (
        features[:, r : r + 4, c : c + 2].sum(axis=2).ravel() for r, c in ((6, 7), (2, 9))
    )
    assert similarities[7, 7] == pytest.approx(1)
    assert similarities[3, 9] == pytest.approx(1 - cosine(one, other))


@pytest.mark.parametrize("seed", range(3))
def test_pose_iou_equals_the_box_iou(seed):
    for pair in np.random.default_rng(seed).uniform(1, 30, (50, 2, 4)):
        one, other = (Pose(*values) for values in pair)
        assert one.compute_iou(other) == pytest.approx(overlap(one.box, other.box))


def track_jump(monkeypatch, **settings):
    """Return the views of a run in which the target jumps beyond the tree's search window."""
    network = FakeNetwork(score=0.9999)
    monkeypatch.setattr(tracker, "get_sessions", lambda: None)
    monkeypatch.setattr(presets, "NanoTrack", lambda *_: network)
    boxes = [(20, 100, 40, 40)] * 5 + [(240, 100 + index, 40, 40) for index in range(25)]
    frames = generate_frames(boxes)
    fused = tgmcf.create("tgmcf-net", colour_weight=0, recovery=False, **settings)
    fused.init(frames[0], boxes[0])
    views = []
    for frame, box in zip(frames[1:], boxes[1:], strict=True):
        network.pose = Pose.from_box(tgmcf.Box(*box))
        fused.update(frame)
        views.append(fused.inspect())
    return views


def test_relocation_moves_the_search_window_without_adding_to_the_velocity(monkeypatch):
    centers = [Pose.from_box(view.window).x for view in track_jump(monkeypatch, hold_still=False)]
    relocated = [x for x in centers if x > 150]
    assert len(relocated) > 10 and relocated == pytest.approx([260] * len(relocated), abs=3)


def test_network_runs_while_the_lost_tree_is_held_on_a_static_background(monkeypatch):
    assert Pose.from_box(track_jump(monkeypatch)[-1].window)[:2] == pytest.approx((260, 144), abs=4)


class SightedNetwork(FakeNetwork):
    """Reports `pose` if that is in the search crop, and else the crop's center at a low score."""

    def run_inference(self, frame, pose):
        offset = pose.position - self.pose.position
        is_visible = max(abs(offset.real), abs(offset.imag)) < 1.5 * pose.size
        detected = (self.pose, self.score) if is_visible else (pose, 0.5)
        return FakeNetwork(*detected).run_inference(frame, pose)


def track_with_network(monkeypatch, network, frames, poses, **settings):
    """Return the last view of a run in which the network sees the target at `poses`."""
    monkeypatch.setattr(tracker, "get_sessions", lambda: None)
    monkeypatch.setattr(presets, "NanoTrack", lambda *_: network)
    fused = tgmcf.create("tgmcf-net", **settings)
    fused.init(frames[0], poses[0].box)
    for frame, network.pose in zip(frames[1:], poses[1:], strict=True):
        fused.update(frame)
    return fused.inspect()


@pytest.mark.parametrize(
    ("color", "score", "is_found"),
    [
        ((40, 40, 220), 0.99999, True),
        ((220, 40, 40), 0.99999, False),
        ((40, 40, 220), 0.999, False),
    ],
    ids=["target", "other color", "lower score"],
)
def test_network_redetects_a_target_beyond_its_crop(monkeypatch, color, score, is_found):
    """The margin disables the tree's own re-detection. An object returns in `color`."""
    background, frames = generate_texture(400, 240, 10, 0, (120, 130, 110)) // 2, []
    poses = [Pose(60 + index, 120, 40, 40) for index in range(10)]
    poses += [Pose(900, 120, 40, 40)] * 20 + [Pose(230, 120, 40, 40)] * 60
    stripes = np.arange(40).reshape(-1, 1, 1) % 10 < 7
    for index, pose in enumerate(poses):
        frames.append(background.copy())
        if pose.x < 400:
            sprite = stripes * (color if index >= 10 else (40, 40, 220))
            frames[-1][100:140, pose.x - 20 : pose.x + 20] = sprite
    network = SightedNetwork(score=score)
    view = track_with_network(
        monkeypatch, network, frames, poses, redetection={"score_margin": 100}
    )
    assert (overlap(view.estimate.box, poses[-1].box) > 0.7) == is_found


@pytest.mark.parametrize(("rate", "low", "high"), [(0, -1, 1), (0.25, 2, 16)])
def test_tree_learns_the_offset_to_a_certain_network(monkeypatch, rate, low, high):
    boxes = [tgmcf.Box(60 + index, 100, 40, 40) for index in range(40)]
    poses = [Pose.from_box(box) for box in boxes]
    poses[1:] = [pose._replace(y=pose.y + 16) for pose in poses[1:]]
    network, frames = FakeNetwork(score=0.9999), generate_frames(boxes)
    view = track_with_network(
        monkeypatch, network, frames, poses, siamese={"correction_rate": rate}
    )
    assert low < Pose.from_box(view.window).y - 120 < high


@pytest.mark.parametrize(("score", "expected"), [(0.8, False), (0.99, True)])
def test_reliable_score_confirms_the_tree(score, expected):
    fusion = SiameseFusion(SiameseParameters(), FakeNetwork(score=score), None, None, TREE_POSE)
    run_fusion(None, True, fusion=fusion)
    assert fusion.confirms_tree == expected
