import numpy as np
import pytest

from tgmcf import Settings
from tgmcf.tree import child_reliabilities, choose_eviction, choose_parent, edge_scores


def test_eqs_3_to_7_on_a_tree_worked_by_hand():
    # Three nodes score two frames. The third matches best, but is itself the least reliable.
    scores = edge_scores([np.array([0.3, 0.5, 0.9]), np.array([0.5, 0.7, 0.7])])
    np.testing.assert_allclose(scores, [0.4, 0.6, 0.8], atol=1e-12)
    reliabilities = child_reliabilities(scores, np.array([1.0, 0.5, 0.45]))
    np.testing.assert_allclose(reliabilities, [0.4, 0.5, 0.45], atol=1e-12)
    assert choose_parent(reliabilities, scores) == 1


@pytest.mark.parametrize(("ties", "expected"), [("oldest", 0), ("edge", 1), ("newest", 2)])
def test_ties_between_parents(ties, expected):
    reliabilities, scores = np.array([0.4, 0.4, 0.4, 0.3]), np.array([0.5, 0.7, 0.6, 0.9])
    assert choose_parent(reliabilities, scores, ties) == expected


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [34, 36, 38, 40]),
        ({"keep_root": True}, [0, 36, 38, 40]),
        ({"node_spacing": 8}, [16, 24, 32, 40]),
        ({"node_spacing": 8, "keep_root": True}, [0, 24, 32, 40]),
        ({"max_nodes": 1, "node_spacing": 8, "keep_root": True}, [40]),
    ],
)
def test_eviction_retains_the_expected_nodes(settings, expected):
    settings, frames = Settings(**{"max_nodes": 4} | settings), [0]
    for frame in range(2, 41, 2):
        frames.append(frame)
        if (evicted_index := choose_eviction(frames, settings)) is not None:
            frames.pop(evicted_index)
    assert frames == expected
