"""Templates as weighted sums of past frames, which they are because Eq. 8 is linear."""

import numpy as np

from tgmcf.teaching.recording import Recording
from tgmcf.types import FloatArray, Image


def compute_frame_weights(run: Recording, node_id: int) -> FloatArray:
    """Return the weight of each frame in a recorded node's template."""
    weights = {0: np.eye(1, len(run.views))[0]}
    for node in run.nodes.values():
        if node.parent_id is not None and node.id <= node_id:
            frames = get_training_frames(run, node.parent_id, node.frame_index)
            weights[node.id] = apply_moving_average(
                weights[node.parent_id], frames, run.settings.learning_rate
            )
    return weights[node_id]


def get_training_frames(run: Recording, parent_id: int, last_frame: int) -> list[int]:
    """Return the training frames, in order, of a node whose frameset ends at `last_frame`."""
    replayed = run.nodes[parent_id].frames if run.settings.replay_parent else ()
    return [*replayed, *run.get_frameset(last_frame)]


def apply_moving_average(weights: FloatArray, frames: list[int], rate: float) -> FloatArray:
    """Apply Eq. 8 to the per-frame `weights`, once for each of `frames`.

    >>> apply_moving_average(np.array([1.0, 0, 0]), [1, 2], 0.5)
    array([0.25, 0.25, 0.5 ])
    """
    for frame in frames:
        weights = (1 - rate) * weights
        weights[frame] += rate
    return weights


def compute_template(run: Recording, weights: FloatArray) -> FloatArray:
    """Return the weighted sum of the samples, `(channels, rows, columns)`."""
    return np.tensordot(weights.astype(np.float32), run.samples, 1)


def compute_mean_patch(run: Recording, weights: FloatArray) -> Image:
    """Return the weighted sum of the patches: the template in pixel space."""
    return np.tensordot(weights.astype(np.float32), run.patches, 1).round().astype(np.uint8)
