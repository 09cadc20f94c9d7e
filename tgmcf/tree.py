"""The tree of filters: parent selection and eviction (Eqs. 3 and 5–7)."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from tgmcf.settings import bounded, parameter_class
from tgmcf.types import FloatArray, Image


@parameter_class
class TreeSettings:
    """Algorithm 1. The paper gives N, M and θ.

    Attributes:
        max_nodes: N, the number of active nodes. Higher keeps more appearances, and is slower.
        frames_per_node: M, the frames in a frameset. Higher adapts later, and is faster.
        threshold: θ, the reliability that a new node needs. 0 accepts every node.
        top_values: x in Eq. 4, in cells. Higher lowers the edge scores.
        ties: Which node wins a tie in Eq. 6: the oldest, the highest edge score, or the newest.
        replay_parent: Whether a node is also trained on its parent's frames.
        sub_cell: Whether to refine the peak's position by parabolic interpolation.
        node_spacing: The minimum interval between retained nodes, in frames. Higher spreads the
            nodes over a longer history.
        keep_root: Whether the root and the latest correction are exempt from eviction.
    """

    max_nodes: int = bounded(7, 1, 64)
    frames_per_node: int = bounded(4, 1, 1000)
    threshold: float = bounded(0.27, 0, 1)
    top_values: int = bounded(1, 1, 64)
    ties: Literal["oldest", "edge", "newest"] = "oldest"
    replay_parent: bool = True
    sub_cell: bool = True
    node_spacing: int = bounded(0, 0, 100_000)
    keep_root: bool = False


def edge_scores(frame_scores: Sequence[FloatArray]) -> FloatArray:
    """Average each node's score over the frames of a frameset (Eq. 3).

    Args:
        frame_scores: One `(nodes,)` array per frame, from Eq. 4.

    Returns:
        `(nodes,)` edge scores.

    Examples:
        >>> edge_scores([np.array([0.5, 0.25]), np.array([1.0, 0.25])])
        array([0.75, 0.25])
    """
    return sum(frame_scores[1:], frame_scores[0]) / len(frame_scores)


def child_reliabilities(scores: FloatArray, parent_reliabilities: FloatArray) -> FloatArray:
    """Compute the reliability that a new node would have under each parent (Eqs. 5 and 7).

    Args:
        scores: `(nodes,)` edge scores.
        parent_reliabilities: `(nodes,)`.

    Returns:
        `(nodes,)` reliabilities.

    Examples:
        >>> child_reliabilities(np.array([0.9, 0.3]), np.array([0.4, 1.0]))
        array([0.4, 0.3])
    """
    return np.minimum(scores, parent_reliabilities)


def choose_parent(reliabilities: FloatArray, scores: FloatArray, ties: str = "oldest") -> int:
    """Select the node under which a new one is most reliable (Eq. 6).

    Args:
        reliabilities: `(nodes,)`, from Eq. 7, oldest first. Its minimum makes ties common.
        scores: `(nodes,)` edge scores.
        ties: "oldest", "newest", or "edge" for the highest edge score.

    Returns:
        The parent's index.

    Examples:
        >>> choose_parent(np.array([0.4, 0.4, 0.3]), np.array([0.5, 0.6, 0.3]), "edge")
        1
    """
    indices = range(len(scores))
    priorities = {"edge": scores.tolist(), "newest": indices, "oldest": indices[::-1]}[ties]
    return max(zip(reliabilities.tolist(), priorities, indices, strict=True))[2]


def choose_eviction(
    frame_indices: Sequence[int], settings: TreeSettings, uncertain_frame_count: int = 0
) -> int | None:
    """Select the node to evict after one was added (step vi). The paper evicts the oldest.

    A node that is less than `node_spacing` frames newer than its predecessor is kept only until
    the next one is added.

    Args:
        frame_indices: The last frame of each node, oldest first, including the new node.
        settings: The tree's settings.
        uncertain_frame_count: Nodes from this many latest frames are evicted before any other, so
            that a long drift cannot displace the reliable ones.

    Returns:
        The node's index, or None if all nodes stay.
    """
    count = len(frame_indices)
    certain_count = bisect.bisect(frame_indices, frame_indices[-1] - uncertain_frame_count)
    is_too_close = count > 2 and frame_indices[-2] - frame_indices[-3] < settings.node_spacing
    if is_too_close and certain_count != count - 1:
        return count - 2
    if count <= settings.max_nodes:
        return None
    if certain_count < count - 1:
        return certain_count
    return 1 if settings.keep_root and count > 2 else 0


def _select_alternate_eviction(correction_index: int, count: int, max_nodes: int) -> int | None:
    """Return the index to evict instead of the latest correction's."""
    if correction_index > 1:
        return correction_index - 1
    if count <= max_nodes:
        return None
    return 2 if count > 3 else correction_index


class Frameset(NamedTuple):
    """The frames that train one node: their indices, samples, and the nodes' scores (Eq. 4)."""

    frames: tuple[int, ...] = ()
    samples: tuple[Any, ...] = ()
    scores: tuple[FloatArray, ...] = ()

    def add_frame(self, index: int, sample: Any, scores: FloatArray) -> Frameset:
        """Return the frameset with one more frame."""
        return Frameset((*self.frames, index), (*self.samples, sample), (*self.scores, scores))


class Node(NamedTuple):
    """A model and its origin; see `NodeView`. Parents are ids, so that evicted nodes are freed."""

    id: int
    parent_id: int | None
    edge_score: float
    reliability: float
    model: Any
    frameset: Frameset
    patch: Image
    ancestor_id: int | None = None
    given: bool = False


class Tree:
    """The active nodes, oldest first, and the id of the next one. It is immutable."""

    def __init__(self, nodes: Sequence[Node], next_id: int) -> None:
        """Gather the nodes' models and reliabilities, which every frame needs."""
        self.nodes, self.next_id = tuple(nodes), next_id
        self.models = tuple(node.model for node in nodes)
        self.reliabilities = np.array([node.reliability for node in nodes], np.float32)

    def add_node(
        self, node: Node, settings: TreeSettings, uncertain_frame_count: int = 0
    ) -> tuple[Tree, int | None]:
        """Return the tree with `node`, and the id of the node that was evicted for it, if any."""
        nodes = [*self.nodes, node]
        frame_indices = [each.frameset.frames[-1] for each in nodes]
        index = choose_eviction(frame_indices, settings, uncertain_frame_count)
        last_given = max((i for i, each in enumerate(nodes) if each.given), default=None)
        if index and index == last_given and settings.keep_root:
            index = _select_alternate_eviction(index, len(nodes), settings.max_nodes)
        if index is None:
            return Tree(nodes, node.id + 1), None
        evicted = nodes.pop(index)
        for i, each in enumerate(nodes):
            if each.ancestor_id == evicted.id:
                nodes[i] = each._replace(ancestor_id=evicted.ancestor_id)
        return Tree(nodes, node.id + 1), evicted.id

    def cap_reliabilities(self, scores: FloatArray) -> Tree:
        """Limit each self-trained node's reliability to its score on a ground-truth box."""
        nodes = [
            node if node.given else node._replace(reliability=min(node.reliability, score))
            for node, score in zip(self.nodes, scores.clip(0).tolist(), strict=True)
        ]
        return Tree(nodes, self.next_id)

    def truncate_at_frame(self, frame_index: int) -> Tree:
        """Return the tree of the nodes trained up to that frame, or else of the oldest node."""
        nodes = [node for node in self.nodes if node.frameset.frames[-1] <= frame_index]
        return Tree(nodes or self.nodes[:1], self.next_id)


@dataclass(frozen=True)
class TreeUpdate:
    """Whether a complete frameset became a node, and why (steps v and vi of Algorithm 1).

    Attributes:
        frames: The frameset's frame indices.
        edge_scores: `(nodes,)`, Eq. 3 from each node that was evaluated to the frameset.
        reliabilities: `(nodes,)`, Eq. 7: the frameset's reliability under each of them.
        parent_id: The best of them (Eq. 6).
        reliability: The frameset's reliability under that parent.
        accepted: Whether the reliability reached the threshold.
        evicted_id: The node that was evicted for the new one, if any.
    """

    frames: tuple[int, ...]
    edge_scores: FloatArray
    reliabilities: FloatArray
    parent_id: int
    reliability: float
    accepted: bool
    evicted_id: int | None
