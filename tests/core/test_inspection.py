import dataclasses

import numpy as np
import pytest

import tgmcf


def iter_views(name, curved_path_sequence, **settings):
    (first, *frames), boxes = curved_path_sequence
    tracker = tgmcf.create(name, **settings)
    tracker.init(first, boxes[0])
    yield tracker.inspect()
    for frame in frames:
        tracker.update(frame)
        yield tracker.inspect()


@pytest.mark.parametrize("top", [1, 3])
def test_pipeline_satisfies_the_paper_equations(curved_path_sequence, top):
    scores, decisions = [], 0
    for view in list(iter_views("tgmcf", curved_path_sequence, top_values=top))[1:]:
        reliabilities = np.array([node.reliability for node in view.voters])
        weights = np.minimum(view.responses.max(axis=(1, 2)), reliabilities)
        np.testing.assert_allclose(view.weights, weights / weights.sum(), atol=1e-6)
        np.testing.assert_allclose(
            view.fused, np.tensordot(view.weights, view.responses, 1), atol=1e-6
        )
        scores.append(np.sort(view.responses.reshape(len(weights), -1))[:, -top:].mean(axis=1))
        if view.decision:
            edges = np.mean(scores[-4:], axis=0)
            np.testing.assert_allclose(view.decision.edge_scores, edges, atol=1e-6)
            child = view.nodes[-1]
            assert child.reliability == pytest.approx(
                np.minimum(edges, reliabilities).max(), abs=1e-6
            )
            assert child.parent_id == view.decision.parent_id
            decisions += 1
    assert decisions == 9
    assert [node.id for node in view.nodes] == [3, 4, 5, 6, 7, 8, 9]


def test_inspect_does_not_change_the_track(name, curved_path_sequence, run_tracker):
    boxes = [view.estimate.box for view in iter_views(name, curved_path_sequence)]
    np.testing.assert_array_equal(
        boxes, run_tracker(name, curved_path_sequence[0], curved_path_sequence[1][0])[:, :4]
    )


def test_view_is_read_only_and_outlives_its_step(name, curved_path_sequence):
    steps = iter_views(name, curved_path_sequence)
    view = next(steps)
    arrays = [view.patch, view.features, view.responses, view.fused, view.nodes[0].thumbnail]
    copies = [array.copy() for array in arrays]
    list(steps)
    assert all(map(np.array_equal, arrays, copies, strict=False))
    assert not any(array.flags.writeable for array in arrays)
    with pytest.raises(dataclasses.FrozenInstanceError):
        view.frame_index = 1


def test_root_response_to_its_training_frame_peaks_at_the_center(name, curved_path_sequence):
    fused = next(iter_views(name, curved_path_sequence)).fused
    assert np.unravel_index(fused.argmax(), fused.shape) == (len(fused) // 2, fused.shape[1] // 2)
