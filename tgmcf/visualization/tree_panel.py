"""The nodes that were fused in a frame, oldest first, with the tree's edges as arcs beside them."""

import cv2
import numpy as np

from tgmcf.inspection import Decision, NodeView, StepView
from tgmcf.types import FloatArray, Image
from tgmcf.visualization import canvas
from tgmcf.visualization.canvas import Color, Point, draw_text

WIDTH, HEIGHT = 384, 540
_MAX_ROW_COUNT, _ROW_HEIGHT, _FIRST_ROW_Y = 7, 54, 64
_THUMBNAIL_SIZE = (48, 48)
# Left edges of the columns.
_DOT_X, _THUMBNAIL_X, _NAME_X, _RELIABILITY_X, _WEIGHT_X = 52, 62, 118, 214, 300
_BAR_WIDTH = 70
_OMITTED_Y, _LEGEND_Y, _DECISION_Y = 52, 456, 478
_SMALL_FONT_SCALE, _DASH_LENGTH = 0.38, 5


def draw_tree_panel(view: StepView, decision: Decision | None, start_index: int = 0) -> Image:
    """Return the panel for one step.

    Args:
        decision: The latest decision on a frameset, which may be from an earlier frame.
        start_index: The source's index of the frame in which the tracker was initialized.
    """
    panel = canvas.create_blank_image(WIDTH, HEIGHT)
    voters, weights = view.voters[-_MAX_ROW_COUNT:], round_weights(view.weights)
    draw_text(panel, "Tree of filters: the nodes of this frame", (16, 24), scale=0.5)
    draw_text(panel, "reliability", (_RELIABILITY_X, 44), canvas.BLUE)
    draw_text(panel, "weight", (_WEIGHT_X, 44), canvas.YELLOW)
    if hidden_count := len(view.voters) - len(voters):
        draw_text(panel, f"{sum(weights[:hidden_count]):.2f}", (_WEIGHT_X, _OMITTED_Y + 7))

    node_ys = {
        node.id: _get_row_top(row) + _THUMBNAIL_SIZE[1] // 2 for row, node in enumerate(voters)
    }
    orphans = [n for n in voters if n.parent_id is not None and n.ancestor_id not in node_ys]
    if orphans or hidden_count:
        cv2.circle(panel, (_DOT_X, _OMITTED_Y), 4, canvas.MUTED, 1, cv2.LINE_AA)
        omitted_text = f"{hidden_count} older nodes" if hidden_count else "evicted nodes"
        draw_text(
            panel, omitted_text, (_THUMBNAIL_X, _OMITTED_Y + 4), canvas.MUTED, _SMALL_FONT_SCALE
        )
    for node in voters:
        if node.parent_id is not None:
            ancestor_y = (
                _OMITTED_Y
                if node.ancestor_id is None
                else node_ys.get(node.ancestor_id, _OMITTED_Y)
            )
            _draw_edge(panel, node_ys[node.id], ancestor_y, is_direct=node.parent_id in node_ys)
    for row, (node, weight) in enumerate(zip(voters, weights[hidden_count:], strict=True)):
        _draw_node(panel, node, _get_row_top(row), weight, start_index)
    _draw_legend(panel)
    if decision is not None:
        _draw_decision(panel, decision, start_index)
    return panel


def round_weights(weights: FloatArray) -> list[float]:
    """Round weights to two decimals so that they still sum to 1.

    >>> round_weights(np.array([0.334, 0.333, 0.333]))
    [0.34, 0.33, 0.33]
    """
    percents, remainders = np.divmod(100 * weights.astype(float), 1)
    percents[np.argsort(-remainders, kind="stable")[: 100 - int(percents.sum())]] += 1
    return (percents / 100).tolist()


def _get_row_top(row: int) -> int:
    return _FIRST_ROW_Y + row * _ROW_HEIGHT


def _draw_edge(panel: Image, child_y: int, ancestor_y: int, is_direct: bool) -> None:
    """Join a node to its parent or, dashed, to its nearest ancestor that is shown."""
    half = (child_y - ancestor_y) // 2
    angles = np.linspace(0, np.pi, 4 * half)
    arc = np.c_[_DOT_X - (12 + half / 6) * np.sin(angles), child_y - half * (1 - np.cos(angles))]
    arc_length = np.r_[0, np.hypot(*np.diff(arc, axis=0).T).cumsum()]
    dashes = np.split(
        (16 * arc).astype(np.int32), np.flatnonzero(np.diff(arc_length // _DASH_LENGTH)) + 1
    )
    lines, color = ([np.vstack(dashes)], canvas.TEXT) if is_direct else (dashes[::2], canvas.MUTED)
    cv2.polylines(panel, lines, False, color, 1, cv2.LINE_AA, shift=4)


def _draw_node(panel: Image, node: NodeView, top: int, weight: float, start_index: int) -> None:
    cv2.circle(
        panel, (_DOT_X, top + _THUMBNAIL_SIZE[1] // 2), 4, canvas.TEXT, cv2.FILLED, cv2.LINE_AA
    )
    canvas.paste_image(panel, node.thumbnail, (_THUMBNAIL_X, top), _THUMBNAIL_SIZE)
    name = "root" if node.parent_id is None else "correction" if node.given else f"node {node.id}"
    draw_text(panel, name, (_NAME_X, top + 20))
    frame = f"frame {start_index + node.frame_index}"
    draw_text(panel, frame, (_NAME_X, top + 38), canvas.MUTED, _SMALL_FONT_SCALE)
    _draw_bar(panel, node.reliability, (_RELIABILITY_X, top), canvas.BLUE)
    _draw_bar(panel, weight, (_WEIGHT_X, top), canvas.YELLOW)


def _draw_legend(panel: Image) -> None:
    cv2.line(panel, (16, _LEGEND_Y - 4), (36, _LEGEND_Y - 4), canvas.TEXT)
    draw_text(panel, "to its parent", (42, _LEGEND_Y), canvas.MUTED, _SMALL_FONT_SCALE)
    for left in range(140, 164, 9):
        cv2.line(panel, (left, _LEGEND_Y - 4), (left + 4, _LEGEND_Y - 4), canvas.MUTED)
    draw_text(
        panel,
        "to an ancestor, over evicted nodes",
        (168, _LEGEND_Y),
        canvas.MUTED,
        _SMALL_FONT_SCALE,
    )


def _draw_decision(panel: Image, decision: Decision, start_index: int) -> None:
    outcome, color = ("accepted", canvas.GREEN) if decision.accepted else ("rejected", canvas.RED)
    top = _DECISION_Y
    cv2.line(panel, (16, top - 9), (WIDTH - 14, top - 9), canvas.GRID)
    canvas.paste_image(panel, decision.thumbnail, (_THUMBNAIL_X, top), _THUMBNAIL_SIZE)
    draw_text(panel, "last candidate", (_NAME_X, top + 20), scale=0.4)
    frame = f"frame {start_index + decision.frames[-1]}"
    draw_text(panel, frame, (_NAME_X, top + 38), canvas.MUTED, _SMALL_FONT_SCALE)
    _draw_bar(panel, decision.reliability, (_RELIABILITY_X, top), color)
    draw_text(panel, "was", (_WEIGHT_X, top + 20), color)
    draw_text(panel, outcome, (_WEIGHT_X, top + 38), color)


def _draw_bar(panel: Image, value: float, position: Point, color: Color) -> None:
    left, top = position
    draw_text(panel, f"{value:.2f}", (left, top + 20))
    bar = panel[top + 29 : top + 37, left : left + _BAR_WIDTH]
    bar[:] = canvas.GRID
    bar[:, : round(max(value, 0) * _BAR_WIDTH)] = color
